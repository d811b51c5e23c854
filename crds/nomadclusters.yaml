---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nomadclusters.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadCluster
    plural: nomadclusters
    shortNames:
    - ncluster
    singular: nomadcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.readyServers
      name: Servers
      type: integer
    - jsonPath: .status.readyClients
      name: Clients
      type: integer
    - jsonPath: .status.leader
      name: Leader
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Nomad servers, and optionally clients, as pods. It keeps a NomadConnection of
          its own name.
        properties:
          spec:
            description: A Nomad cluster that runs in this namespace.
            properties:
              acl:
                default:
                  enabled: true
                description: Access control.
                properties:
                  enabled:
                    default: true
                    description: Whether ACLs are on. It cannot be changed.
                    type: boolean
                type: object
              clientService:
                default:
                  type: ClusterIP
                description: The Service for `clients.ports`, if there are any.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations, such as those for a load balancer.
                    type: object
                  externalTrafficPolicy:
                    description: >-
                      As in a Service of the type `NodePort` or `LoadBalancer`. `Local` keeps the
                      caller's address.
                    enum:
                    - Cluster
                    - Local
                    type: string
                  type:
                    default: ClusterIP
                    description: The Service's type.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                type: object
              clients:
                default: {}
                description: The client nodes. Their pods are privileged and run as root.
                properties:
                  affinity:
                    description: >-
                      As in a pod. It replaces the default, which prefers a Kubernetes node of its
                      own for each pod.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  config:
                    description: More agent configuration, in HCL. It is read after the operator's own.
                    maxLength: 65536
                    type: string
                  docker:
                    description: A Docker engine beside each client. It needs Kubernetes 1.29 or later.
                    properties:
                      enabled:
                        description: Whether tasks can use the `docker` driver.
                        type: boolean
                      image:
                        description: >-
                          An image to use in place of the official `docker:dind`. It needs that image's
                          entrypoint script.
                        maxLength: 512
                        minLength: 1
                        type: string
                      preloadImages:
                        description: >-
                          Images that a client must have before it starts. It pulls those that are not on
                          its volume.
                        items:
                          maxLength: 512
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._:/@-]*$
                          type: string
                        maxItems: 256
                        type: array
                      registryMirrors:
                        description: The URLs of mirrors of Docker Hub.
                        items:
                          maxLength: 512
                          pattern: ^https?://[\]\[A-Za-z0-9.:_-]+/?$
                          type: string
                        maxItems: 16
                        type: array
                      resources:
                        description: The engine's requests and limits, as in a container.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                    - enabled
                    type: object
                  env:
                    description: Environment variables, as in a container.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  initContainers:
                    description: As in a pod.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: As in a pod.
                    type: object
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the pods.
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: Labels for the pods.
                    type: object
                  podSecurityContext:
                    description: >-
                      A pod's `securityContext`. It replaces the default, so `{}` lets OpenShift
                      choose the user.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  ports:
                    description: More ports, opened on the pods and on a Service.
                    items:
                      properties:
                        endPort:
                          description: The last port of the range. There may be 1,000 ports in all.
                          format: int64
                          maximum: 65535.0
                          minimum: 0.0
                          type: integer
                        name:
                          description: A name for the port. Each port of a range gets its number added.
                          pattern: ^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$
                          type: string
                        port:
                          description: The port, or the first of a range.
                          format: int64
                          maximum: 65535.0
                          minimum: 1.0
                          type: integer
                        protocol:
                          description: "`TCP`, which is the default, or `UDP`."
                          pattern: ^(TCP|UDP)$
                          type: string
                      required:
                      - port
                      type: object
                    maxItems: 256
                    type: array
                  priorityClassName:
                    description: As in a pod.
                    type: string
                  replicas:
                    description: How many. The default is 3 servers and no clients.
                    format: int64
                    maximum: 1000.0
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits, as in a container.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: The pods' service account. Without it, they get no token for the Kubernetes API.
                    maxLength: 253
                    minLength: 1
                    type: string
                  sidecars:
                    description: More containers beside Nomad's, as in a pod's `containers`.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  storage:
                    description: Each pod's volume.
                    properties:
                      size:
                        description: >-
                          The size; the default is `10Gi`. It can grow if the storage class allows that,
                          and cannot shrink.
                        maxLength: 24
                        pattern: ^[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])?$
                        type: string
                      storageClassName:
                        description: The storage class. It cannot be changed.
                        type: string
                    type: object
                  terminationGracePeriodSeconds:
                    description: As in a pod; the default is 120. A client's drain at an eviction must fit in it.
                    format: int64
                    minimum: 0.0
                    type: integer
                  tolerations:
                    description: As in a pod.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  topologySpreadConstraints:
                    description: As in a pod.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumeMounts:
                    description: Where to mount them, as in a container.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumes:
                    description: More volumes, as in a pod.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              consulConfig:
                description: A `consul` block, in HCL, for every agent. Without it Consul is off.
                maxLength: 32768
                type: string
              datacenter:
                default: dc1
                description: The datacenter of the servers and clients.
                pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
                type: string
              deletionPolicy:
                default: Retain
                description: >-
                  What happens when this resource is deleted. The pods go either way. `Retain`
                  keeps the volumes, Secrets and servers' Services, so that applying it again brings
                  the same cluster back.
                enum:
                - Retain
                - Delete
                type: string
              gossip:
                default: {}
                description: Gossip, which is always encrypted.
                properties:
                  rotateEvery:
                    description: How often to rotate the key, such as `720h`. By default it is never rotated.
                    pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                type: object
              grants:
                description: >-
                  The grants of the cluster's NomadConnection, which let other Kubernetes
                  namespaces use it.
                items:
                  properties:
                    kinds:
                      description: >-
                        The kinds that may use the connection. The default is NomadJob and
                        NomadVariable.
                      items:
                        type: string
                      type: array
                    namespaceSelector:
                      description: Selects the Kubernetes namespaces that get the grant, by their labels.
                      properties:
                        matchExpressions:
                          description: >-
                            matchExpressions is a list of label selector requirements. The requirements are
                            ANDed.
                          items:
                            description: >-
                              A label selector requirement is a selector that contains values, a key, and an
                              operator that relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector applies to.
                                type: string
                              operator:
                                description: >-
                                  operator represents a key's relationship to a set of values. Valid operators
                                  are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: >-
                                  values is an array of string values. If the operator is In or NotIn, the values
                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                  array must be empty. This array is replaced during a strategic merge patch.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: >-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                            "key", the operator is "In", and the values array contains only "value". The
                            requirements are ANDed.
                          type: object
                      type: object
                    namespaces:
                      description: The Kubernetes namespaces that get the grant, by exact name.
                      items:
                        type: string
                      type: array
                    nomadNamespaces:
                      description: The Nomad namespaces that they may reach. `*` stands for any run of characters.
                      items:
                        type: string
                      type: array
                  required:
                  - nomadNamespaces
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of namespaces and namespaceSelector
                    rule: has(self.namespaces) != has(self.namespaceSelector)
                maxItems: 256
                type: array
              image:
                description: >-
                  An image to use in place of `hashicorp/nomad:VERSION`. It needs `nomad`, `sh`,
                  `cat`, `rm` and `sleep` on its PATH.
                maxLength: 512
                minLength: 1
                type: string
              imagePullSecrets:
                description: Secrets for pulling the image.
                items:
                  properties:
                    name:
                      description: Name of the object, in this resource's namespace.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                type: array
              region:
                default: global
                description: The Nomad region. It cannot be changed.
                pattern: ^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$
                type: string
              servers:
                default: {}
                description: The servers.
                properties:
                  affinity:
                    description: >-
                      As in a pod. It replaces the default, which prefers a Kubernetes node of its
                      own for each pod.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  config:
                    description: More agent configuration, in HCL. It is read after the operator's own.
                    maxLength: 65536
                    type: string
                  env:
                    description: Environment variables, as in a container.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  initContainers:
                    description: As in a pod.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: As in a pod.
                    type: object
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the pods.
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: Labels for the pods.
                    type: object
                  podSecurityContext:
                    description: >-
                      A pod's `securityContext`. It replaces the default, so `{}` lets OpenShift
                      choose the user.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  ports:
                    description: More ports, opened on the pods and on a Service.
                    items:
                      properties:
                        endPort:
                          description: The last port of the range. There may be 1,000 ports in all.
                          format: int64
                          maximum: 65535.0
                          minimum: 0.0
                          type: integer
                        name:
                          description: A name for the port. Each port of a range gets its number added.
                          pattern: ^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$
                          type: string
                        port:
                          description: The port, or the first of a range.
                          format: int64
                          maximum: 65535.0
                          minimum: 1.0
                          type: integer
                        protocol:
                          description: "`TCP`, which is the default, or `UDP`."
                          pattern: ^(TCP|UDP)$
                          type: string
                      required:
                      - port
                      type: object
                    maxItems: 256
                    type: array
                  priorityClassName:
                    description: As in a pod.
                    type: string
                  replicas:
                    description: How many. The default is 3 servers and no clients.
                    format: int64
                    maximum: 1000.0
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits, as in a container.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: The pods' service account. Without it, they get no token for the Kubernetes API.
                    maxLength: 253
                    minLength: 1
                    type: string
                  sidecars:
                    description: More containers beside Nomad's, as in a pod's `containers`.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  storage:
                    description: Each pod's volume.
                    properties:
                      size:
                        description: >-
                          The size; the default is `10Gi`. It can grow if the storage class allows that,
                          and cannot shrink.
                        maxLength: 24
                        pattern: ^[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])?$
                        type: string
                      storageClassName:
                        description: The storage class. It cannot be changed.
                        type: string
                    type: object
                  terminationGracePeriodSeconds:
                    description: As in a pod; the default is 120. A client's drain at an eviction must fit in it.
                    format: int64
                    minimum: 0.0
                    type: integer
                  tolerations:
                    description: As in a pod.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  topologySpreadConstraints:
                    description: As in a pod.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumeMounts:
                    description: Where to mount them, as in a container.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumes:
                    description: More volumes, as in a pod.
                    items:
                      description: >-
                        A part of a pod's spec. Kubernetes' own schemas would make the CRD too large to
                        apply, and would drop the fields of a newer Kubernetes; the API server checks it
                        before any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "replicas must be 1, 3, 5, 7 or 9: an even number of servers survives no more failures than one fewer"
                  rule: "!has(self.replicas) || self.replicas in [1, 3, 5, 7, 9]"
              service:
                default:
                  port: 4646
                  type: ClusterIP
                description: The Service in front of the servers.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations, such as those for a load balancer.
                    type: object
                  externalTrafficPolicy:
                    description: >-
                      As in a Service of the type `NodePort` or `LoadBalancer`. `Local` keeps the
                      caller's address.
                    enum:
                    - Cluster
                    - Local
                    type: string
                  port:
                    default: 4646
                    description: The port of the HTTP API and the UI.
                    format: int64
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  type:
                    default: ClusterIP
                    description: The Service's type.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                type: object
              suspend:
                default: false
                description: Change nothing, and keep reporting. Certificates are not renewed meanwhile.
                type: boolean
              tls:
                default:
                  enabled: true
                  lifetime: 8760h
                description: TLS for HTTP and RPC.
                properties:
                  caSecretName:
                    description: A Secret with a CA's `tls.crt` and `tls.key`. Without it a CA is generated.
                    maxLength: 253
                    minLength: 1
                    type: string
                  enabled:
                    default: true
                    description: Whether TLS is on. It cannot be changed.
                    type: boolean
                  extraNames:
                    description: >-
                      More DNS names and IP addresses for the servers' certificate, such as a load
                      balancer's.
                    items:
                      maxLength: 253
                      pattern: ^[A-Za-z0-9*.:-]+$
                      type: string
                    maxItems: 64
                    type: array
                  lifetime:
                    default: 8760h
                    description: How long a certificate is valid. It is renewed when a third of that is left.
                    pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                type: object
              upgrade:
                default:
                  drainClients: false
                  snapshot: true
                  stepTimeout: 10m
                description: How a new version or configuration is rolled out.
                properties:
                  drainClients:
                    default: false
                    description: >-
                      Drain each client before its pod is replaced or evicted. Otherwise its tasks
                      end with the pod, and start again in the new one.
                    type: boolean
                  snapshot:
                    default: true
                    description: Store a verified snapshot in Secrets before any pod is replaced.
                    type: boolean
                  stepTimeout:
                    default: 10m
                    description: How long one member may take before the resource is Stalled.
                    pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                type: object
              version:
                description: The release of Nomad, such as `1.11.3`. Changing it upgrades the cluster.
                maxLength: 64
                pattern: ^v?[0-9]+\.[0-9]+\.[0-9]+(-[A-Za-z0-9.-]+)?$
                type: string
            type: object
            x-kubernetes-validations:
            - message: set version or image
              rule: has(self.version) || has(self.image)
          status:
            default:
              observedGeneration: -1
            description: The cluster as the operator last saw it.
            properties:
              address:
                description: "The URL of the HTTP API: the load balancer's if there is one, or else the one inside Kubernetes."
                type: string
              clients:
                description: Each client. A very long list is cut short.
                items:
                  properties:
                    message:
                      description: What is wrong with it.
                      type: string
                    name:
                      description: The name of the pod, and of the server or node in Nomad.
                      type: string
                    ready:
                      description: Whether it is healthy.
                      type: boolean
                    version:
                      description: The version that it runs.
                      type: string
                  required:
                  - name
                  - ready
                  type: object
                type: array
              conditions:
                description: "`Ready` is always present. `Reconciling`, `Stalled` and `Drifted` are present while true."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed. If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              holdings:
                description: >-
                  A copy of the operator's `nomad-operator.dev/holdings` annotation, which
                  `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: >-
                  The last value of the `reconcile.fluxcd.io/requestedAt` annotation that was
                  handled.
                type: string
              leader:
                description: The name of the server that leads.
                type: string
              observedGeneration:
                description: >-
                  The `metadata.generation` that this status describes; -1 until the operator has
                  seen it.
                format: int64
                type: integer
              readyClients:
                description: How many clients are ready.
                format: int64
                minimum: 0.0
                type: integer
              readyServers:
                description: How many servers are healthy voters.
                format: int64
                minimum: 0.0
                type: integer
              revision:
                description: Names what was last applied.
                type: string
              servers:
                description: Each server.
                items:
                  properties:
                    message:
                      description: What is wrong with it.
                      type: string
                    name:
                      description: The name of the pod, and of the server or node in Nomad.
                      type: string
                    ready:
                      description: Whether it is healthy.
                      type: boolean
                    version:
                      description: The version that it runs.
                      type: string
                  required:
                  - name
                  - ready
                  type: object
                type: array
              uiAddress:
                description: The URL of the UI.
                type: string
              upgrade:
                description: The upgrade or configuration change that is under way, or else the last one.
                properties:
                  fromVersion:
                    description: The version that ran when it began.
                    type: string
                  member:
                    description: The member that is being replaced.
                    type: string
                  phase:
                    description: "`Servers`, `Clients` or `Complete`."
                    type: string
                  snapshot:
                    description: The snapshot taken before it.
                    properties:
                      index:
                        description: Its Raft index.
                        format: int64
                        minimum: 0.0
                        type: integer
                      secrets:
                        description: >-
                          The label selector of the Secrets that hold it. Joined in the order of their
                          names, their `part` keys are the file.
                        type: string
                      sha256:
                        description: The SHA-256 of the file.
                        type: string
                    required:
                    - index
                    - secrets
                    - sha256
                    type: object
                  startedAt:
                    description: When it began.
                    format: date-time
                    type: string
                required:
                - phase
                - startedAt
                type: object
              version:
                description: The oldest version that a member runs.
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: NomadCluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
