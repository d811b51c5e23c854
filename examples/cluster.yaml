# Three servers and two clients, with TLS, ACLs and gossip encryption. A NomadJob uses it with
# `connectionRef: {name: nomad}`. Client pods are privileged; see docs/reference/cluster.md.
apiVersion: nomad-operator.dev/v1alpha1
kind: NomadCluster
metadata:
  name: nomad
spec:
  version: 1.11.3
  clients:
    replicas: 2
    config: |
      plugin "raw_exec" {
        config { enabled = true }
      }
