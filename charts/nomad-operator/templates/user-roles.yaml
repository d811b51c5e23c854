{{- $name := include "nomad-operator.fullname" . -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .Values.watchNamespaces) -}}
{{- /* Only ClusterRoles aggregate. With listed namespaces these are Roles, for an administrator to bind. */}}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}-view
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "nomad-operator.labels" $ | nindent 4 }}
    {{- if not $namespace }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    {{- end }}
rules:
  - apiGroups: [nomad-operator.dev]
    resources:
      {{- include "nomad-operator.plurals" $ | splitList "," | toYaml | nindent 6 }}
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}-edit
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "nomad-operator.labels" $ | nindent 4 }}
    {{- if not $namespace }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    {{- end }}
rules:
  # Only what a tenant may use. A NomadConnection holds grants, and has the operator send
  # Secrets to an address of its author's choice. A NomadCluster runs any pod, privileged too.
  # Other kinds affect a whole Nomad cluster.
  - apiGroups: [nomad-operator.dev]
    resources: [nomadjobs, nomadvariables]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- end }}
