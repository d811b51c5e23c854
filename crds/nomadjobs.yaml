---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nomadjobs.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadJob
    plural: nomadjobs
    shortNames:
    - njob
    singular: nomadjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.jobId
      name: Job
      type: string
    - jsonPath: .status.type
      name: Type
      type: string
    - jsonPath: .status.jobVersion
      name: Version
      type: integer
    - jsonPath: .status.revision
      name: Revision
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
        description: A Nomad job that is kept as its jobspec describes.
        properties:
          spec:
            description: A jobspec, and how to look after the job.
            properties:
              adoptionPolicy:
                default: IfIdentical
                description: >-
                  What to do about a running job that has no owner. `IfIdentical` adopts it only
                  if it already matches, `Always` overwrites it, and `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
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
              countPolicy:
                default: PreserveScaled
                description: "Which groups keep the count that they have in Nomad: those with a `scaling` block (`PreserveScaled`), all (`PreserveAll`) or none (`Enforce`)."
                enum:
                - PreserveScaled
                - PreserveAll
                - Enforce
                type: string
              deletionPolicy:
                default: Stop
                description: What happens to the job when this resource is deleted.
                enum:
                - Stop
                - Purge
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
              filesFrom:
                description: >-
                  ConfigMaps and Secrets whose keys are the files that `file()`, `fileset()` and
                  their like see. Later entries win.
                items:
                  properties:
                    configMapRef:
                      description: A ConfigMap.
                      properties:
                        name:
                          description: Name of the object, in this resource's namespace.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    directory:
                      description: >-
                        The folder in which its keys appear, such as `templates` for
                        `file("templates/app.yml")`.
                      type: string
                    secretRef:
                      description: A Secret.
                      properties:
                        name:
                          description: Name of the object, in this resource's namespace.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of configMapRef and secretRef
                    rule: has(self.configMapRef) != has(self.secretRef)
                maxItems: 64
                type: array
              health:
                description: What is followed after the rollout.
                properties:
                  checkInterval:
                    description: >-
                      How often each allocation's service checks are read, if Nomad is their
                      provider. The default is `30s`, and `0s` turns it off.
                    pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                  runs:
                    default: Report
                    description: "For a periodic job: whether a failed last run is only reported (`Report`), or also makes the resource Stalled (`Require`)."
                    enum:
                    - Report
                    - Require
                    type: string
                type: object
              idChangePolicy:
                default: Stop
                description: >-
                  What happens to the old job once a job with a new ID or Nomad namespace is
                  Ready.
                enum:
                - Stop
                - Purge
                - Orphan
                type: string
              jobspec:
                description: >-
                  The job, in HCL2 or in Nomad's API JSON (bare, or as `nomad job inspect` prints
                  it).
                minLength: 1
                type: string
              jobspecFrom:
                description: Reads the jobspec from a ConfigMap or Secret.
                properties:
                  configMapKeyRef:
                    description: A key of a ConfigMap.
                    properties:
                      key:
                        description: The key to read.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: Name of the object, in this resource's namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  secretKeyRef:
                    description: A key of a Secret.
                    properties:
                      key:
                        description: The key to read.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: Name of the object, in this resource's namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of configMapKeyRef and secretKeyRef
                  rule: has(self.configMapKeyRef) != has(self.secretKeyRef)
              nomadNamespace:
                description: The Nomad namespace, if the jobspec names none. The two must not disagree.
                pattern: ^[a-zA-Z0-9-]{1,128}$
                type: string
              onOutsideStop:
                default: Restart
                description: >-
                  What to do when someone stops the job in Nomad. `Hold` leaves it until a retry
                  or a start in Nomad.
                enum:
                - Restart
                - Hold
                type: string
              rerunPolicy:
                default: OnChange
                description: "When a batch job runs again: for each new revision (`OnChange`), or only on a retry (`OnRetry`)."
                enum:
                - OnChange
                - OnRetry
                type: string
              stopped:
                default: false
                description: Keep the job, stopped.
                type: boolean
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
              timeout:
                description: >-
                  A revision that is not Ready after this long, such as `15m`, is Stalled.
                  Waiting for promotion does not count, and nothing is stopped.
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
              variables:
                description: >-
                  Values of the jobspec's HCL variables. Each must be declared there. They win
                  over `variablesFrom`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              variablesFrom:
                description: >-
                  ConfigMaps and Secrets whose keys are HCL variables. Later entries win, and a
                  key that the jobspec does not declare is ignored.
                items:
                  description: A whole ConfigMap or Secret.
                  properties:
                    configMapRef:
                      description: A ConfigMap.
                      properties:
                        name:
                          description: Name of the object, in this resource's namespace.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    secretRef:
                      description: A Secret.
                      properties:
                        name:
                          description: Name of the object, in this resource's namespace.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of configMapRef and secretRef
                    rule: has(self.configMapRef) != has(self.secretRef)
                maxItems: 64
                type: array
            type: object
            x-kubernetes-validations:
            - message: set exactly one of jobspec and jobspecFrom
              rule: has(self.jobspec) != has(self.jobspecFrom)
          status:
            default:
              observedGeneration: -1
            description: The job as the operator last saw it.
            properties:
              applied:
                description: >-
                  The operator's notes on the applied revision. They keep a batch job from
                  running again when a restored snapshot has rewound its claim.
                properties:
                  at:
                    description: When it was submitted, in Unix milliseconds.
                    format: int64
                    type: integer
                  counts:
                    description: The counts that preserved groups last had in Nomad.
                    items:
                      type: string
                    type: array
                  down:
                    description: Whether the job was stopped or gone when it was last seen.
                    type: boolean
                  exact:
                    description: >-
                      Digest of the job in Nomad when it was last compared with the revision, and was
                      equal.
                    type: string
                  inputs:
                    description: Digest of the jobspec with its variables and files.
                    type: string
                  job:
                    description: Digest of the job parsed from them.
                    type: string
                  normal:
                    description: >-
                      Digests of the job with its defaults filled in, by which an edit that changes
                      nothing is known.
                    type: string
                  outcome:
                    description: How that run ended, or how the revision failed.
                    properties:
                      message:
                        description: The details.
                        type: string
                      reason:
                        description: The reason on the Ready condition.
                        enum:
                        - Completed
                        - JobFailed
                        - OutcomeUnknown
                        - DeploymentFailed
                        - RolledBack
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  promotableSince:
                    description: When it began to wait for promotion, in Unix milliseconds.
                    format: int64
                    type: integer
                  ran:
                    description: Whether it is a batch job that was submitted to run.
                    type: boolean
                  retry:
                    description: Digest of the last retry token that was used.
                    type: string
                  runs:
                    description: How far the runs of a periodic job have been judged.
                    properties:
                      after:
                        description: Runs created before this index are of an earlier revision.
                        format: int64
                        minimum: 0.0
                        type: integer
                      failure:
                        description: Why the last run failed, until that is cleared.
                        type: string
                      judged:
                        description: Runs that ended up to this index have been judged.
                        format: int64
                        minimum: 0.0
                        type: integer
                      retry:
                        description: The start of a digest of the retry token.
                        type: string
                      revision:
                        description: The start of the digest of the job that the runs are of.
                        type: string
                    required:
                    - after
                    - judged
                    - retry
                    - revision
                    type: object
                  stopped:
                    description: Whether it was submitted stopped.
                    type: boolean
                  troubles:
                    description: What is still wrong with its allocations, which outlasts Nomad's record of them.
                    items:
                      properties:
                        allocation:
                          description: The allocation's ID.
                          type: string
                        cause:
                          description: What went wrong, in the operator's words.
                          type: string
                        crashedAfter:
                          description: For how many milliseconds the task ran before it crashed.
                          format: int64
                          minimum: 0.0
                          type: integer
                        exitCode:
                          description: The task's exit code, if it exited.
                          format: int64
                          type: integer
                        group:
                          description: Its task group.
                          type: string
                        index:
                          description: The index at which the allocation was created.
                          format: int64
                          minimum: 0.0
                          type: integer
                        kind:
                          description: What ends it.
                          enum:
                          - Waiting
                          - Lost
                          - Check
                          - Crashed
                          - Failed
                          type: string
                        node:
                          description: The name of its node.
                          type: string
                        nomadNamespace:
                          description: The Nomad namespace of the allocation.
                          type: string
                        revision:
                          description: The revision that failed.
                          type: string
                        slot:
                          description: "The place that the allocation fills: its name, or in a system job its node's ID."
                          type: string
                        task:
                          description: The task, if one is at fault.
                          type: string
                        time:
                          description: When it happened, or else when it was first seen.
                          type: string
                      required:
                      - cause
                      - crashedAfter
                      - index
                      - kind
                      - revision
                      - slot
                      - time
                      type: object
                    type: array
                  unreadySince:
                    description: >-
                      When `spec.timeout` counts from, in Unix milliseconds. Absent once the revision
                      has been Ready.
                    format: int64
                    type: integer
                  unsent:
                    description: >-
                      The fields of an edit that an earlier release of the operator did not send to
                      Nomad.
                    items:
                      type: string
                    type: array
                required:
                - at
                - inputs
                - job
                - ran
                type: object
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
              deployment:
                description: The deployment of the current version, if it has one.
                properties:
                  id:
                    description: The deployment's ID in Nomad.
                    type: string
                  status:
                    description: Nomad's word for its state, such as running, successful or failed.
                    type: string
                required:
                - id
                - status
                type: object
              groups:
                description: Allocations by task group. A very long list is cut short.
                items:
                  properties:
                    desired:
                      description: How many allocations it should have.
                      format: int64
                      minimum: 0.0
                      type: integer
                    healthy:
                      description: How many of the current version are healthy or, in a batch job, have completed.
                      format: int64
                      minimum: 0.0
                      type: integer
                    name:
                      description: The task group.
                      type: string
                    running:
                      description: How many run, of any version.
                      format: int64
                      minimum: 0.0
                      type: integer
                  required:
                  - desired
                  - healthy
                  - name
                  - running
                  type: object
                type: array
              holdings:
                description: >-
                  A copy of the operator's `nomad-operator.dev/holdings` annotation, which
                  `kubectl replace` would drop.
                type: string
              jobId:
                description: The job's ID in Nomad.
                type: string
              jobVersion:
                description: The job's current version in Nomad.
                format: int64
                minimum: 0.0
                type: integer
              lastFailure:
                description: >-
                  The last failure that was seen. It stays after the job has recovered or been
                  rolled back.
                properties:
                  allocation:
                    description: The allocation's ID.
                    type: string
                  cause:
                    description: What went wrong, in the operator's words.
                    type: string
                  exitCode:
                    description: The task's exit code, if it exited.
                    format: int64
                    type: integer
                  group:
                    description: Its task group.
                    type: string
                  node:
                    description: The name of its node.
                    type: string
                  nomadNamespace:
                    description: The Nomad namespace of the allocation.
                    type: string
                  revision:
                    description: The revision that failed.
                    type: string
                  task:
                    description: The task, if one is at fault.
                    type: string
                  time:
                    description: When it happened, or else when it was first seen.
                    type: string
                required:
                - cause
                - revision
                - time
                type: object
              lastHandledReconcileAt:
                description: >-
                  The last value of the `reconcile.fluxcd.io/requestedAt` annotation that was
                  handled.
                type: string
              nomadNamespace:
                description: The job's Nomad namespace.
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
                    description: The fields that differ, without their values. A very long list is cut short.
                    items:
                      type: string
                    type: array
                  create:
                    description: Allocations that would be created, canaries included.
                    format: int64
                    minimum: 0.0
                    type: integer
                  destructive:
                    description: Allocations that would be replaced.
                    format: int64
                    minimum: 0.0
                    type: integer
                  inPlace:
                    description: Allocations that would be updated without a restart.
                    format: int64
                    minimum: 0.0
                    type: integer
                  revision:
                    description: The revision that would be applied.
                    type: string
                  stop:
                    description: Allocations that would be stopped.
                    format: int64
                    minimum: 0.0
                    type: integer
                required:
                - changes
                - create
                - destructive
                - inPlace
                - revision
                - stop
                type: object
              restart:
                description: >-
                  What has become of the last token in the annotation
                  `nomad-operator.dev/restart`.
                properties:
                  index:
                    description: The allocations that were created up to this index are replaced.
                    format: int64
                    minimum: 0.0
                    type: integer
                  message:
                    description: Why it failed or was ignored, or what it left out.
                    type: string
                  phase:
                    description: "`Pending` waits for the end of a suspension, or for the job to be owned."
                    enum:
                    - Pending
                    - Running
                    - Completed
                    - Failed
                    - Ignored
                    type: string
                  replaced:
                    description: How many allocations have a healthy replacement.
                    format: int64
                    minimum: 0.0
                    type: integer
                  revision:
                    description: The revision under which it failed.
                    type: string
                  rolledBack:
                    description: >-
                      The job version that had been rolled back before it began. A later rollback
                      ends it.
                    format: int64
                    minimum: 0.0
                    type: integer
                  token:
                    description: Digest of the token.
                    type: string
                  total:
                    description: How many allocations the job was to have when it began.
                    format: int64
                    minimum: 0.0
                    type: integer
                required:
                - index
                - phase
                - replaced
                - token
                - total
                type: object
              revision:
                description: Names what was last applied.
                type: string
              runs:
                description: The runs of a periodic job.
                properties:
                  last:
                    description: The run that ended last.
                    properties:
                      jobId:
                        description: The ID of the run's own job.
                        type: string
                      outcome:
                        description: How it ended.
                        enum:
                        - Succeeded
                        - Failed
                        - Unknown
                        type: string
                      time:
                        description: When it ended.
                        type: string
                    required:
                    - jobId
                    - outcome
                    - time
                    type: object
                  lastSuccessTime:
                    description: When a run last succeeded.
                    type: string
                  running:
                    description: How many runs have not ended.
                    format: int64
                    minimum: 0.0
                    type: integer
                required:
                - running
                type: object
              type:
                description: One of service, system, batch, sysbatch, periodic and parameterized.
                type: string
              url:
                description: The job's page in Nomad's UI.
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: NomadJob
        type: object
    served: true
    storage: true
    subresources:
      status: {}
