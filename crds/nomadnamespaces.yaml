---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nomadnamespaces.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadNamespace
    plural: nomadnamespaces
    shortNames:
    - nns
    singular: nomadnamespace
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
      name: Nomad-Name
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
        description: A Nomad namespace.
        properties:
          spec:
            default: {}
            description: The namespace's settings. One that is absent is cleared in Nomad.
            properties:
              adoptionPolicy:
                default: IfIdentical
                description: >-
                  What to do if it exists in Nomad and has no owner. `IfIdentical` adopts it only
                  if it already matches, `Always` overwrites it, and `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
              capabilities:
                description: What its jobs may use.
                properties:
                  disabledNetworkModes:
                    description: Network modes that are not allowed. Nomad 1.7 does not have it.
                    items:
                      type: string
                    type: array
                  disabledTaskDrivers:
                    description: Task drivers that are not allowed.
                    items:
                      type: string
                    type: array
                  enabledNetworkModes:
                    description: The only network modes that are allowed. Nomad 1.7 does not have it.
                    items:
                      type: string
                    type: array
                  enabledTaskDrivers:
                    description: The only task drivers that are allowed.
                    items:
                      type: string
                    type: array
                type: object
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
                default: Orphan
                description: >-
                  What happens to the namespace when this resource is deleted. `Delete` waits
                  until it is empty.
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
              description:
                description: What it is for.
                maxLength: 256
                type: string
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
              meta:
                additionalProperties:
                  type: string
                description: Metadata.
                type: object
              name:
                description: Its name in Nomad. The default is the resource's name. It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9-]+$
                type: string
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
            type: object
            x-kubernetes-validations:
            - message: >-
                name cannot be changed, because Nomad cannot rename an object; make a new
                resource
              rule: "has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name : !has(oldSelf.name)"
          status:
            default:
              observedGeneration: -1
            description: The object as the operator last saw it.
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
              name:
                description: Its name or path in Nomad.
                type: string
              nomadNamespace:
                description: Its Nomad namespace, if it is a variable.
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
        title: NomadNamespace
        type: object
    served: true
    storage: true
    subresources:
      status: {}
