---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nomadnodedrains.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadNodeDrain
    plural: nomadnodedrains
    shortNames:
    - ndrain
    singular: nomadnodedrain
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.matchedNodes
      name: Matched
      type: integer
    - jsonPath: .status.drainedNodes
      name: Drained
      type: integer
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
          Moves the work off Nomad client nodes, a few nodes at a time, and keeps them
          ineligible.
        properties:
          spec:
            description: Which nodes to empty, and how fast.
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
              cordonOnly:
                default: false
                description: Only makes the nodes ineligible, and moves nothing.
                type: boolean
              deadline:
                description: >-
                  How long each node may take. What still runs there is then stopped by force.
                  Without it nothing is.
                maxLength: 32
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
              deletionPolicy:
                default: Restore
                description: >-
                  What happens when this resource is deleted. `Restore` ends its drains, and
                  gives each node the eligibility that it was found with. `Orphan` leaves the nodes as
                  they are.
                enum:
                - Orphan
                - Restore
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
              ignoreSystemJobs:
                default: false
                description: Leaves system jobs running.
                type: boolean
              maxConcurrent:
                default: 1
                description: How many of the nodes may drain at once.
                format: int64
                maximum: 1000.0
                minimum: 1.0
                type: integer
              selector:
                description: "Chooses the nodes, once: a node that matches only later is not touched. A node must match every term, and any one value of a list."
                properties:
                  datacenters:
                    description: Datacenters.
                    items:
                      type: string
                    minItems: 1
                    type: array
                  filter:
                    description: >-
                      An expression in Nomad's filter syntax, such as `Attributes["kernel.name"] ==
                      "linux"`.
                    maxLength: 4096
                    pattern: \S
                    type: string
                  ids:
                    description: Whole node IDs.
                    items:
                      pattern: ^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$
                      type: string
                    minItems: 1
                    type: array
                  names:
                    description: Node names.
                    items:
                      type: string
                    minItems: 1
                    type: array
                  nodeClasses:
                    description: Node classes.
                    items:
                      type: string
                    minItems: 1
                    type: array
                  nodePools:
                    description: Node pools.
                    items:
                      type: string
                    minItems: 1
                    type: array
                type: object
                x-kubernetes-validations:
                - message: the selector is empty; give it a term
                  rule: >-
                    has(self.names) || has(self.ids) || has(self.datacenters) ||
                    has(self.nodeClasses) || has(self.nodePools) || has(self.filter)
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
            required:
            - selector
            type: object
            x-kubernetes-validations:
            - message: deadline must be above zero; leave it out to stop nothing by force
              rule: "!has(self.deadline) || self.deadline.matches('[1-9]')"
          status:
            default:
              observedGeneration: -1
            description: How far the drain has got.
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
              cutOff:
                description: The batch allocations that a deadline has stopped. The first 20 are listed.
                items:
                  type: string
                type: array
              drainedNodes:
                description: How many of them are empty, with their services healthy elsewhere, or are gone.
                format: int64
                minimum: 0.0
                type: integer
              draining:
                description: The nodes that are draining, or whose services are not healthy again yet.
                items:
                  type: string
                type: array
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
              matchedNodes:
                description: How many nodes the selector matched.
                format: int64
                minimum: 0.0
                type: integer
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
              selection:
                description: The nodes that were chosen, which outlives a lost claim.
                properties:
                  count:
                    description: How many nodes it matched.
                    format: int64
                    minimum: 0.0
                    type: integer
                  ids:
                    description: Their IDs. A list of several hundred is cut short.
                    items:
                      type: string
                    type: array
                  selector:
                    description: A digest of the selector.
                    type: string
                required:
                - count
                - selector
                type: object
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: NomadNodeDrain
        type: object
    served: true
    storage: true
    subresources:
      status: {}
