---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nomadcsivolumes.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadCSIVolume
    plural: nomadcsivolumes
    shortNames:
    - ncsivol
    singular: nomadcsivolume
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
      name: Source
      type: string
    - jsonPath: .status.capacity
      name: Capacity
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
        description: A CSI volume, which its plugin provisions or which exists already.
        properties:
          spec:
            description: The volume, and the plugin that serves it.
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
                description: How jobs may use it. The default is `single-node-writer` as a `file-system`.
                items:
                  properties:
                    accessMode:
                      description: >-
                        Such as `single-node-writer`, `single-node-reader-only` or
                        `multi-node-multi-writer`.
                      pattern: >-
                        ^(single-node-(reader-only|writer|single-writer|multi-writer)|multi-node-(reader-only|single-writer|multi-writer))$
                      type: string
                    attachmentMode:
                      description: "`file-system` or `block-device`."
                      pattern: ^(file-system|block-device)$
                      type: string
                  required:
                  - accessMode
                  - attachmentMode
                  type: object
                maxItems: 16
                type: array
              capacity:
                description: The size to ask the plugin for. It can grow, and cannot shrink.
                properties:
                  max:
                    description: The most.
                    pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?([kMGTP]|[KMGTP]i)?$
                    type: string
                  min:
                    description: The least, such as `10Gi`.
                    pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?([kMGTP]|[KMGTP]i)?$
                    type: string
                type: object
              cloneID:
                description: Makes the disk as a copy of the one with this ID at the storage provider.
                maxLength: 1000
                minLength: 1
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
              context:
                additionalProperties:
                  type: string
                description: What the plugin needs to know about the disk in `externalID`.
                type: object
              deletionPolicy:
                default: Orphan
                description: >-
                  What happens when this resource is deleted. `Deregister` makes Nomad forget the
                  volume, and `Delete` destroys the disk too.
                enum:
                - Orphan
                - Deregister
                - Delete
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
              externalID:
                description: Registers the disk that has this ID at the storage provider, and makes none.
                maxLength: 1000
                minLength: 1
                type: string
              id:
                description: What jobs call it. The default is the resource's name. It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9][a-zA-Z0-9_.\[\]-]*$
                type: string
              mountOptions:
                description: >-
                  How a `file-system` volume is mounted. It cannot change while the volume is in
                  use.
                properties:
                  fsType:
                    description: Such as `ext4`.
                    type: string
                  mountFlags:
                    description: Such as `noatime`.
                    items:
                      type: string
                    type: array
                type: object
              name:
                description: >-
                  Its name at the storage provider. The default is its `id`. A disk that is made
                  gets a suffix that no other volume has, because a plugin gives one disk to all
                  who ask for one name.
                maxLength: 100
                minLength: 1
                type: string
              nomadNamespace:
                description: Its Nomad namespace. The default is the connection's. It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9-]+$
                type: string
              parameters:
                additionalProperties:
                  type: string
                description: Settings for the plugin. The values are text, so quote a number.
                type: object
              pluginID:
                description: The CSI plugin, which must be running.
                maxLength: 253
                minLength: 1
                type: string
              secretRef:
                description: A Secret in this namespace whose keys are the secrets for the plugin.
                properties:
                  name:
                    description: Name of the object, in this resource's namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              snapshotID:
                description: Makes the disk from this snapshot.
                maxLength: 1000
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
              topologyRequest:
                description: Where the disk must be reachable from.
                properties:
                  preferred:
                    description: The plugin tries these first.
                    items:
                      properties:
                        segments:
                          additionalProperties:
                            type: string
                          description: "Such as `{topology.ebs.csi.aws.com/zone: eu-west-1a}`."
                          type: object
                      required:
                      - segments
                      type: object
                    type: array
                  required:
                    description: It must be reachable from one of these.
                    items:
                      properties:
                        segments:
                          additionalProperties:
                            type: string
                          description: "Such as `{topology.ebs.csi.aws.com/zone: eu-west-1a}`."
                          type: object
                      required:
                      - segments
                      type: object
                    type: array
                type: object
            required:
            - pluginID
            type: object
            x-kubernetes-validations:
            - message: id cannot be changed, because Nomad cannot rename an object; make a new resource
              rule: "has(self.id) ? has(oldSelf.id) && self.id == oldSelf.id : !has(oldSelf.id)"
            - message: >-
                nomadNamespace cannot be changed, because Nomad cannot rename an object; make a
                new resource
              rule: "has(self.nomadNamespace) ? has(oldSelf.nomadNamespace) && self.nomadNamespace == oldSelf.nomadNamespace : !has(oldSelf.nomadNamespace)"
            - message: set at most one of externalID, snapshotID and cloneID
              rule: "(has(self.externalID) ? 1 : 0) + (has(self.snapshotID) ? 1 : 0) + (has(self.cloneID) ? 1 : 0) <= 1"
            - message: context needs externalID; the plugin gives that of a volume which it makes
              rule: "!has(self.context) || has(self.externalID)"
          status:
            default:
              observedGeneration: -1
            description: The volume as the operator last saw it.
            properties:
              capacity:
                description: Its size, if the plugin has told one.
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
                description: What a job gives as the `source` of its `volume` block.
                type: string
              node:
                description: The name of the node that a host volume is on.
                type: string
              nomadNamespace:
                description: Its Nomad namespace.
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
              volumeID:
                description: A host volume's ID in Nomad, or a CSI volume's at its storage provider.
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: NomadCSIVolume
        type: object
    served: true
    storage: true
    subresources:
      status: {}
