---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nomadacltokens.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadACLToken
    plural: nomadacltokens
    shortNames:
    - ntoken
    singular: nomadacltoken
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.name
      name: Secret
      type: string
    - jsonPath: .status.expirationTime
      name: Expires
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
          A Nomad ACL token that the operator keeps in a Secret and rotates. It needs a
          connection with a management token.
        properties:
          spec:
            description: What the token may do, how long it lives, and where it is put.
            properties:
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: >-
                      Its namespace, if that is not this resource's. The connection must grant the
                      use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Delete
                description: What happens to the token and its Secret when this resource is deleted.
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before a new revision is applied.
                items:
                  properties:
                    kind:
                      description: Kind of the resource. The default is NomadJob.
                      maxLength: 63
                      minLength: 1
                      type: string
                    name:
                      description: Name of the resource.
                      maxLength: 253
                      minLength: 1
                      type: string
                    sameVariables:
                      description: "For a NomadJob that depends on a NomadJob: a new revision also waits until that job is Ready with the same values of these HCL variables. Both jobspecs must declare them."
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 64
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
              driftPolicy:
                default: Correct
                description: >-
                  What to do about a change made outside Git. `Correct` puts it back. `Warn`
                  reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what would change.
                type: boolean
              global:
                default: false
                description: It works in every region. A change replaces the token.
                type: boolean
              overlap:
                description: How long a token outlives its replacement. The default is 10m.
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
              policies:
                description: The names in Nomad of its ACL policies. Each must exist.
                items:
                  maxLength: 128
                  minLength: 1
                  type: string
                maxItems: 256
                type: array
              roles:
                description: The names in Nomad of its ACL roles. Each must exist.
                items:
                  maxLength: 128
                  minLength: 1
                  type: string
                maxItems: 256
                type: array
              rotateEvery:
                description: Replaces the token this often. The retry annotation replaces it at once.
                maxLength: 32
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
              secret:
                description: The Secret, in this namespace, that the operator makes for it.
                properties:
                  key:
                    description: The key that holds the token. The default is `token`.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                  name:
                    description: Its name. The default is the resource's name. It cannot be changed.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default is this operator's.
                    type: string
                  name:
                    description: Name of the resource that owns the object now.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace. The default is this resource's.
                    type: string
                required:
                - name
                type: object
              ttl:
                description: >-
                  How long a token lasts. It is replaced when a third is left, and when this
                  changes. Without it, it never expires.
                maxLength: 32
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
              type:
                default: Client
                description: >-
                  A `Client` token has its policies and roles, and a `Management` token may do
                  anything.
                enum:
                - Client
                - Management
                type: string
            type: object
            x-kubernetes-validations:
            - message: a Client token needs policies or roles, and a Management token takes neither
              rule: >-
                (has(self.policies) && size(self.policies) > 0 || has(self.roles) &&
                size(self.roles) > 0) == (self.type == 'Client')
            - message: ttl and rotateEvery must be above zero; leave one out to turn it off
              rule: >-
                (!has(self.ttl) || self.ttl.matches('[1-9]')) && (!has(self.rotateEvery) ||
                self.rotateEvery.matches('[1-9]'))
            - message: >-
                secret.name cannot be changed, because the Secret is what the token is known
                by; make a new resource
              rule: "(has(self.secret) && has(self.secret.name) ? self.secret.name : '') == (has(oldSelf.secret) && has(oldSelf.secret.name) ? oldSelf.secret.name : '')"
          status:
            default:
              observedGeneration: -1
            description: The token that is in the Secret.
            properties:
              accessorID:
                description: The token's public ID.
                type: string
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
              expirationTime:
                description: When it stops working, if it has a `ttl`.
                type: string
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
              lastRotationTime:
                description: When it was made.
                type: string
              name:
                description: The Secret, as `NAMESPACE/NAME`.
                type: string
              observedGeneration:
                description: >-
                  The `metadata.generation` that this status describes; -1 until the operator has
                  seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list is cut short.
                    items:
                      type: string
                    type: array
                required:
                - changes
                type: object
              revision:
                description: Names what was last applied.
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: NomadACLToken
        type: object
    served: true
    storage: true
    subresources:
      status: {}
