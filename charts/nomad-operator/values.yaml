image:
  # No image is published: build the Dockerfile, and name yours here.
  repository: nomad-operator
  # Empty means the chart's appVersion. To pin a digest, write TAG@sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
# Like [{name: registry-login}].
imagePullSecrets: []

# One replica leads and the others stand by. More than one also gets a PodDisruptionBudget.
replicaCount: 2

# Names this installation in its claims and its Lease. Give each installation that shares a Nomad its own.
installationId: default

# The Kubernetes namespaces to work in, which must exist. Empty means all of them.
# With a list, the chart makes Roles alone.
watchNamespaces: []

crds:
  # The CRDs are upgraded with the release, and stay when it is uninstalled.
  # Turn this off if another release or an administrator installs them.
  install: true

rbac:
  # Lets the operator run NomadClusters: it may then create pods, Services and Secrets wherever it watches.
  # Without this a NomadCluster is PermissionDenied, and the other kinds work as before.
  nomadClusters: true
  # Lets the operator write the Secrets of NomadACLTokens, and so any Secret wherever it watches.
  aclTokens: false

# The Nomad of resources that have no connectionRef.
defaultConnection:
  # Like https://nomad.example.com:4646. Empty means that there is no default connection.
  address: ""
  # Where people reach Nomad's UI, for each job's status.url. Empty means the address above.
  uiAddress: ""
  region: ""
  # The Nomad namespace of jobs that name none. It is a default, not a limit.
  nomadNamespace: ""
  # The Kubernetes namespaces that may use the connection, with all that its token allows.
  # Empty means the release's own namespace, and ["*"] means all.
  namespaces: []
  # An existing Secret in the release's namespace, with the ACL token. Rotating it needs no restart.
  tokenSecret:
    name: ""
    key: token
  # Instead of a stored token, log in to Nomad as the operator's service account.
  login:
    # A JWT auth method in Nomad.
    authMethod: ""
    # The audience of the account's token, which that method must accept.
    audience: nomad-operator.dev/default
  tls:
    # An existing Secret in the release's namespace, with ca.crt. Empty means the public CA roots.
    secretName: ""
    # The name to expect in Nomad's certificate, like server.global.nomad.
    serverName: ""
    # Also present that Secret's tls.crt and tls.key, for mutual TLS.
    clientCertificate: false

# Namespaces whose NomadSnapshotSchedules may use the operator's own cloud identity, or ["*"] for all.
ambientCredentialsNamespaces: []
serviceAccount:
  # Such as eks.amazonaws.com/role-arn, which gives the operator that identity.
  annotations: {}

# How long a namespace must be free of edits before a clean-up, or a new revision that has dependsOn. 0s turns it off.
settleTime: 5s
# json or text.
logFormat: json
# More flags for `nomad-operator run`, like ["--concurrency=32"].
extraArgs: []
# More environment variables, like [{name: RUST_LOG, value: nomad_operator=debug}].
extraEnv: []

resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 512Mi

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Empty spreads the replicas over nodes where it can.
topologySpreadConstraints: []

# Replaces the name of the chart's objects, which otherwise comes from the release's.
fullnameOverride: ""

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  # For your Prometheus's serviceMonitorSelector.
  labels: {}

# The alerts in files/alerts.yaml. Needs the Prometheus Operator.
prometheusRule:
  enabled: false
  # For your Prometheus's ruleSelector.
  labels: {}

# A ConfigMap with files/dashboard.json, for Grafana's dashboard sidecar.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

networkPolicy:
  enabled: false
  # The peers that may read the metrics; by default, every pod. Nothing else is let in.
  metricsFrom:
    - namespaceSelector: {}
  # Egress rules, which must cover the Kubernetes API server, every Nomad and any snapshot bucket. DNS is added to
  # them, and with rbac.nomadClusters so are the servers of NomadClusters. Empty leaves egress open.
  egress: []
