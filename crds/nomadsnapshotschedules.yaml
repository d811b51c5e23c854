---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nomadsnapshotschedules.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadSnapshotSchedule
    plural: nomadsnapshotschedules
    shortNames:
    - nsnap
    singular: nomadsnapshotschedule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.schedule
      name: Schedule
      type: string
    - jsonPath: .status.lastSnapshot.time
      name: Last
      type: date
    - jsonPath: .status.nextTime
      name: Next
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
          Verified Raft snapshots of a Nomad region, stored in S3 on a schedule. Deleting
          this resource deletes no snapshot.
        properties:
          spec:
            description: When to take a snapshot, where to store it, and how many to keep.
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
              encryptTo:
                description: >-
                  The age public keys to encrypt to. Without any, whoever can read the bucket has
                  every ACL token.
                items:
                  maxLength: 4096
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
              keep:
                default: 24
                description: How many of this schedule's verified snapshots to keep.
                format: int64
                maximum: 10000.0
                minimum: 1.0
                type: integer
              s3:
                description: Where the snapshots go.
                properties:
                  bucket:
                    description: The bucket, which must exist.
                    maxLength: 255
                    minLength: 1
                    pattern: ^[a-zA-Z0-9][-._a-zA-Z0-9]*$
                    type: string
                  caSecretRef:
                    description: A Secret whose `ca.crt` verifies the endpoint.
                    properties:
                      name:
                        description: Name of the object, in this resource's namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  credentialsSecretRef:
                    description: >-
                      A Secret with `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and optionally
                      `AWS_SESSION_TOKEN`. Without it the operator's own cloud identity is used, if
                      `--ambient-credentials-namespaces` has this namespace.
                    properties:
                      name:
                        description: Name of the object, in this resource's namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  endpoint:
                    description: The URL of a store other than AWS.
                    maxLength: 2048
                    pattern: ^https?://
                    type: string
                  prefix:
                    description: The folder in it, such as `nomad/prod/`.
                    maxLength: 512
                    type: string
                  region:
                    description: The bucket's region. The default is `us-east-1`.
                    maxLength: 64
                    minLength: 1
                    type: string
                required:
                - bucket
                type: object
                x-kubernetes-validations:
                - message: >-
                    endpoint and caSecretRef need credentialsSecretRef, because the operator's own
                    identity is never sent there
                  rule: has(self.credentialsSecretRef) || !has(self.endpoint) && !has(self.caSecretRef)
              schedule:
                description: >-
                  A cron expression of five fields, such as `0 * * * *`, or a name such as
                  `@daily`.
                maxLength: 256
                minLength: 1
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
              timeZone:
                default: UTC
                description: The schedule's time zone, such as `Europe/Berlin`.
                maxLength: 64
                minLength: 1
                type: string
            required:
            - s3
            - schedule
            type: object
          status:
            default:
              observedGeneration: -1
            description: The last good snapshot, and the time of the next.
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
              lastHandledRetry:
                description: A digest of the retry token when it was taken.
                type: string
              lastSnapshot:
                description: The newest snapshot that was stored and verified.
                properties:
                  index:
                    description: Its Raft index.
                    format: int64
                    minimum: 0.0
                    type: integer
                  key:
                    description: The object's key in the bucket.
                    type: string
                  sha256:
                    description: The object's SHA-256, in hex.
                    type: string
                  size:
                    description: The object's size in bytes.
                    format: int64
                    minimum: 0.0
                    type: integer
                  time:
                    description: When it was begun.
                    format: date-time
                    type: string
                required:
                - index
                - key
                - sha256
                - size
                - time
                type: object
              nextTime:
                description: When the one after it is due.
                format: date-time
                type: string
              observedGeneration:
                description: >-
                  The `metadata.generation` that this status describes; -1 until the operator has
                  seen it.
                format: int64
                type: integer
              plan:
                description: What would be done, while that is held back.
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
              warnings:
                description: What a person should know about it, such as that pruning is held.
                items:
                  type: string
                type: array
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: NomadSnapshotSchedule
        type: object
    served: true
    storage: true
    subresources:
      status: {}
