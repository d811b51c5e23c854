---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulerconfigs.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: SchedulerConfig
    plural: schedulerconfigs
    shortNames:
    - nsched
    singular: schedulerconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.schedulerAlgorithm
      name: Algorithm
      type: string
    - jsonPath: .spec.workers.numSchedulers
      name: Workers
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
          The scheduler configuration of a Nomad region, and its servers' scheduler
          workers. There may be one for each region.
        properties:
          spec:
            description: Scheduler settings. A field that is absent is left as Nomad has it.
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
                default: Orphan
                description: >-
                  What happens when this resource is deleted. `Orphan` leaves the settings.
                  `Restore` puts back the values found before the first write.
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
              memoryOversubscriptionEnabled:
                description: Lets a task use up to its `memory_max`.
                type: boolean
              pauseEvalBroker:
                description: Stops all scheduling.
                type: boolean
              preemption:
                description: Which types of job may evict allocations of a lower priority.
                properties:
                  batch:
                    description: Batch jobs.
                    type: boolean
                  service:
                    description: Service jobs.
                    type: boolean
                  sysBatch:
                    description: Sysbatch jobs.
                    type: boolean
                  system:
                    description: System jobs.
                    type: boolean
                type: object
              rejectJobRegistration:
                description: >-
                  Refuses to register jobs, except for a management token. That includes this
                  operator's.
                type: boolean
              schedulerAlgorithm:
                description: >-
                  Whether to pack allocations onto few nodes (`binpack`) or to even them out
                  (`spread`).
                enum:
                - binpack
                - spread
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
              workers:
                description: >-
                  The scheduler workers of each server. A server forgets them when it restarts or
                  reloads.
                properties:
                  enabledSchedulers:
                    description: The types of job that they schedule. `_core` is implied.
                    items:
                      pattern: ^(service|batch|system|sysbatch|_core)$
                      type: string
                    maxItems: 5
                    minItems: 1
                    type: array
                  numSchedulers:
                    description: How many workers each server runs, from 0 to its number of CPUs.
                    format: int64
                    minimum: 0.0
                    type: integer
                  servers:
                    description: >-
                      The HTTP address of each server. The default is each gossip member's IP
                      address, with the connection's scheme and port.
                    items:
                      maxLength: 256
                      pattern: ^[Hh][Tt][Tt][Pp][Ss]?://
                      type: string
                    maxItems: 32
                    type: array
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: The settings as the operator last saw them.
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
              servers:
                description: Each server's workers, if `spec.workers` is set.
                items:
                  properties:
                    enabledSchedulers:
                      description: The types of job that they schedule.
                      items:
                        type: string
                      type: array
                    message:
                      description: Why it could not be read.
                      type: string
                    name:
                      description: The server's name, or its address if it did not answer.
                      type: string
                    numSchedulers:
                      description: How many workers it has.
                      format: int64
                      minimum: 0.0
                      type: integer
                    synced:
                      description: Whether its workers are as the spec says.
                      type: boolean
                    workers:
                      additionalProperties:
                        format: int64
                        minimum: 0.0
                        type: integer
                      description: How many workers are in each state. The leader pauses most of its own.
                      type: object
                  required:
                  - name
                  - synced
                  type: object
                type: array
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: SchedulerConfig
        type: object
    served: true
    storage: true
    subresources:
      status: {}
