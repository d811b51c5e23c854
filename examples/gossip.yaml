# Makes the key in the Secret `gossip` the cluster's only gossip key. Create the Secret first:
#   nomad-operator keygen | kubectl create secret generic gossip --from-file=key=/dev/stdin
apiVersion: nomad-operator.dev/v1alpha1
kind: NomadGossipKeyring
metadata:
  name: gossip
spec:
  keySecretRef:
    name: gossip
