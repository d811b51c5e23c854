# What a team's jobs need: a Nomad namespace, a node pool, a variable and an ACL policy. Change the
# Secret, and the variable follows. The connection needs a management token; see docs/reference/objects.md.
apiVersion: nomad-operator.dev/v1alpha1
kind: NomadNamespace
metadata:
  name: team-a
spec:
  description: Team A's services
  meta:
    owner: team-a
---
apiVersion: nomad-operator.dev/v1alpha1
kind: NomadNodePool
metadata:
  name: batch
spec:
  description: Nodes for batch work
---
apiVersion: v1
kind: Secret
metadata:
  name: web
stringData:
  password: change-me
---
apiVersion: nomad-operator.dev/v1alpha1
kind: NomadVariable
metadata:
  name: web
spec:
  nomadNamespace: team-a
  path: nomad/jobs/web # the tasks of the job `web` may read this path
  items:
    user: web
  itemsFrom:
    - secretRef: {name: web}
  dependsOn:
    - {kind: NomadNamespace, name: team-a}
---
apiVersion: nomad-operator.dev/v1alpha1
kind: NomadACLPolicy
metadata:
  name: team-a-read
spec:
  description: Read Team A's jobs
  rules: |
    namespace "team-a" {
      policy = "read"
    }
