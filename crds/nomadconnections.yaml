---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nomadconnections.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadConnection
    plural: nomadconnections
    shortNames:
    - nconn
    singular: nomadconnection
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .status.version
      name: Version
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
        description: An address and credentials for a Nomad region.
        properties:
          spec:
            description: How to reach a Nomad region, and who may use that access.
            properties:
              address:
                description: URL of Nomad's HTTP API, such as `https://nomad.example.com:4646`.
                maxLength: 2048
                pattern: ^[Hh][Tt][Tt][Pp][Ss]?://
                type: string
              fallbackAddresses:
                description: Other URLs of the same region, tried in order when one does not answer.
                items:
                  maxLength: 2048
                  pattern: ^[Hh][Tt][Tt][Pp][Ss]?://
                  type: string
                maxItems: 16
                type: array
              grants:
                description: >-
                  Lets resources in other Kubernetes namespaces use this connection. None may by
                  default.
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
              headersSecretRef:
                description: >-
                  A Secret in this namespace whose keys are HTTP headers to send with every
                  request, for a proxy in front of Nomad.
                properties:
                  name:
                    description: Name of the object, in this resource's namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              login:
                description: Gets a short-lived ACL token by logging in as a service account, instead.
                properties:
                  authMethod:
                    description: >-
                      A JWT auth method in Nomad that accepts the audience
                      `nomad-operator.dev/NAMESPACE/CONNECTION`.
                    maxLength: 128
                    pattern: ^[a-zA-Z0-9-]+$
                    type: string
                  serviceAccountName:
                    description: >-
                      A service account in this namespace, whose tokens the operator has been allowed
                      to request.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - authMethod
                - serviceAccountName
                type: object
              region:
                description: The Nomad region. The default is that of the agent at `address`.
                maxLength: 128
                minLength: 1
                type: string
              tls:
                description: TLS settings for an `https` address.
                properties:
                  secretName:
                    description: >-
                      A Secret in this namespace with `ca.crt`, and with `tls.crt` and `tls.key` for
                      mutual TLS. Without `ca.crt` the system's roots are used.
                    maxLength: 253
                    minLength: 1
                    type: string
                  serverName:
                    description: The name to expect in the server's certificate, such as `server.global.nomad`.
                    maxLength: 253
                    minLength: 1
                    type: string
                type: object
              tokenSecretRef:
                description: The Secret, in this namespace, that holds the ACL token.
                properties:
                  key:
                    description: The key that holds the token. The default is `token`.
                    type: string
                  name:
                    description: Name of the Secret.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              uiAddress:
                description: >-
                  Where people reach Nomad's UI, for each job's `status.url`. The default is
                  `address`.
                maxLength: 2048
                pattern: ^[Hh][Tt][Tt][Pp][Ss]?://[^\s@?#]+$
                type: string
            required:
            - address
            type: object
            x-kubernetes-validations:
            - message: set only one of login and tokenSecretRef
              rule: "!has(self.login) || !has(self.tokenSecretRef)"
          status:
            default:
              observedGeneration: -1
            description: What the operator last found at the address.
            properties:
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
                description: The RPC address of the region's leader.
                type: string
              observedGeneration:
                description: >-
                  The `metadata.generation` that this status describes; -1 until the operator has
                  seen it.
                format: int64
                type: integer
              revision:
                description: Names what was last applied.
                type: string
              version:
                description: Nomad's version, if the token may read it (`agent` read).
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: NomadConnection
        type: object
    served: true
    storage: true
    subresources:
      status: {}
