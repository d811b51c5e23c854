# Written by `make generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
  name: nomadaclauthmethods.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadACLAuthMethod
    plural: nomadaclauthmethods
    shortNames:
    - nauth
    singular: nomadaclauthmethod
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
    - jsonPath: .spec.type
      name: Type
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
        description: A Nomad ACL auth method, with its binding rules. It needs a connection
          with a management token.
        properties:
          spec:
            description: The auth method and its binding rules. A field that is absent
              is cleared in Nomad.
            properties:
              adoptionPolicy:
                default: IfIdentical
                description: What to do if it exists in Nomad and has no owner. `IfIdentical`
                  adopts it only if it already matches, `Always` overwrites it, and
                  `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
              bindingRules:
                description: 'Who gets what. This is the whole list: any other rule
                  of this method is drift.'
                items:
                  properties:
                    bindName:
                      description: The name in Nomad of the role or policy. It may
                        hold `${value.NAME}`, and must otherwise exist.
                      maxLength: 1024
                      type: string
                    bindType:
                      description: 'What they get: a `role`, a `policy`, or `management`.'
                      pattern: ^([Rr]ole|[Pp]olicy|[Mm]anagement)$
                      type: string
                    description:
                      description: What it is for.
                      maxLength: 256
                      type: string
                    matchAll:
                      description: It applies to everyone who can log in. A rule without
                        a selector must say so.
                      type: boolean
                    selector:
                      description: Whom it applies to, such as `"engineering" in list.groups`.
                      maxLength: 8192
                      minLength: 1
                      type: string
                  required:
                  - bindType
                  type: object
                  x-kubernetes-validations:
                  - message: 'set a selector, or say matchAll: true to give this to
                      everyone who can log in'
                    rule: has(self.selector) != (has(self.matchAll) && self.matchAll)
                maxItems: 256
                type: array
              config:
                description: Whom it trusts, and which claims it reads.
                properties:
                  allowedRedirectURIs:
                    description: Where the provider may send a browser back to.
                    items:
                      type: string
                    type: array
                  boundAudiences:
                    description: The `aud` claim must be one of these.
                    items:
                      type: string
                    type: array
                  boundIssuer:
                    description: The `iss` claim must be one of these.
                    items:
                      type: string
                    type: array
                  claimMappings:
                    additionalProperties:
                      type: string
                    description: From a claim to the name under which selectors see
                      it as `value.NAME`.
                    type: object
                  clockSkewLeeway:
                    description: The leeway for all claims about time. A negative
                      one allows none.
                    pattern: ^-?([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                  discoveryCaPem:
                    description: CA certificates, in PEM format, of the server at
                      `oidcDiscoveryURL`.
                    items:
                      type: string
                    type: array
                  expirationLeeway:
                    description: The leeway for the `exp` claim. A negative one allows
                      none.
                    pattern: ^-?([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                  jwksCACert:
                    description: The CA certificate, in PEM format, of the server
                      at `jwksURL`.
                    type: string
                  jwksURL:
                    description: Where Nomad fetches those keys instead.
                    type: string
                  jwtValidationPubKeys:
                    description: Public keys in PEM format, one of which must have
                      signed the JWT.
                    items:
                      type: string
                    type: array
                  listClaimMappings:
                    additionalProperties:
                      type: string
                    description: From a claim that is a list to the name under which
                      selectors see it as `list.NAME`.
                    type: object
                  notBeforeLeeway:
                    description: The leeway for the `nbf` claim. A negative one allows
                      none.
                    pattern: ^-?([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                  oidcClientAssertion:
                    description: Has Nomad prove itself to the provider with a signed
                      JWT. It needs Nomad 1.10.
                    properties:
                      audience:
                        description: Its `aud` claim. The default is `oidcDiscoveryURL`.
                        items:
                          type: string
                        type: array
                      extraHeaders:
                        additionalProperties:
                          type: string
                        description: More headers for it.
                        type: object
                      keyAlgorithm:
                        description: The signing algorithm. The default is HS256 for
                          `client_secret`, and RS256 otherwise.
                        type: string
                      keySource:
                        description: 'What signs it: `nomad`, `private_key` or `client_secret`.'
                        pattern: ^(nomad|private_key|client_secret)$
                        type: string
                      privateKey:
                        description: The key for `private_key`.
                        properties:
                          keyID:
                            description: The key's ID at the provider.
                            type: string
                          keyIDHeader:
                            description: The header that holds the ID. The default
                              is `kid` for `keyID`, and `x5t#S256` for a certificate.
                            type: string
                          pemCert:
                            description: The certificate, in PEM format, from which
                              that ID is derived instead.
                            type: string
                          pemCertFile:
                            description: The path of that certificate on each Nomad
                              server instead.
                            type: string
                          pemKeyFile:
                            description: The path of that key on each Nomad server
                              instead.
                            type: string
                          pemKeyRef:
                            description: The Secret, in this namespace, that holds
                              the RSA key in PEM format.
                            properties:
                              key:
                                description: The key to read.
                                maxLength: 253
                                minLength: 1
                                type: string
                              name:
                                description: Name of the object, in this resource's
                                  namespace.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        type: object
                    required:
                    - keySource
                    type: object
                  oidcClientID:
                    description: Nomad's client ID at the provider.
                    type: string
                  oidcClientSecretRef:
                    description: The Secret, in this namespace, that holds Nomad's
                      client secret.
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
                  oidcDisableUserInfo:
                    description: Does not call the provider's UserInfo endpoint.
                    type: boolean
                  oidcDiscoveryURL:
                    description: The provider's URL, without `/.well-known/openid-configuration`.
                    type: string
                  oidcEnablePKCE:
                    description: Uses PKCE. It needs Nomad 1.10.
                    type: boolean
                  oidcScopes:
                    description: Scopes to ask for besides `openid`.
                    items:
                      type: string
                    type: array
                  signingAlgs:
                    description: The signing algorithms that are accepted. Nomad's
                      default is RS256.
                    items:
                      pattern: ^((RS|ES|PS)(256|384|512)|EdDSA)$
                      type: string
                    type: array
                  verboseLogging:
                    description: Has the servers log the claims of each log-in.
                    type: boolean
                type: object
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              default:
                default: false
                description: '`nomad login` uses it when given no method. Only one
                  method can be the default.'
                type: boolean
              deletionPolicy:
                default: Orphan
                description: What happens to the method and its rules when this resource
                  is deleted. Tokens that it has issued stay until they expire.
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              maxTokenTTL:
                description: How long its tokens last. Nomad's servers allow 1m to
                  24h unless they are configured otherwise.
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
              name:
                description: Its name in Nomad. The default is the resource's name.
                  It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9-]+$
                type: string
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
              tokenLocality:
                description: Whether its tokens work in one region (`local`, the default)
                  or in all (`global`).
                pattern: ^([Ll]ocal|[Gg]lobal)$
                type: string
              tokenNameFormat:
                description: The names of its tokens. The default is `${auth_method_type}-${auth_method_name}`.
                type: string
              type:
                description: '`OIDC` logs people in through a browser, and `JWT` takes
                  a token that a program already has.'
                enum:
                - OIDC
                - JWT
                type: string
            required:
            - config
            - maxTokenTTL
            - type
            type: object
            x-kubernetes-validations:
            - message: name cannot be changed, because Nomad cannot rename an object;
                make a new resource
              rule: 'has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name
                : !has(oldSelf.name)'
          status:
            default:
              observedGeneration: -1
            description: The object as the operator last saw it.
            properties:
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              name:
                description: Its name or path in Nomad.
                type: string
              nomadNamespace:
                description: Its Nomad namespace, if it is a variable.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
        title: NomadACLAuthMethod
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
  name: nomadaclpolicies.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadACLPolicy
    plural: nomadaclpolicies
    shortNames:
    - npolicy
    singular: nomadaclpolicy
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
        description: A Nomad ACL policy. It needs a connection with a management token.
        properties:
          spec:
            description: The policy. A field that is absent is cleared in Nomad.
            properties:
              adoptionPolicy:
                default: IfIdentical
                description: What to do if it exists in Nomad and has no owner. `IfIdentical`
                  adopts it only if it already matches, `Always` overwrites it, and
                  `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Delete
                description: What happens to the policy when this resource is deleted.
                  `Delete` takes it from the tokens that have it.
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              jobACL:
                description: Gives the policy to the workload identities of a job.
                properties:
                  group:
                    description: Only this group.
                    type: string
                  jobID:
                    description: The job's ID. Without it, a Nomad that is new enough
                      gives the policy to the whole namespace.
                    type: string
                  namespace:
                    description: The job's Nomad namespace. The default is `default`.
                    type: string
                  task:
                    description: Only this task of the group.
                    type: string
                type: object
              name:
                description: Its name in Nomad. The default is the resource's name.
                  It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9-]+$
                type: string
              rules:
                description: The rules, in HCL or JSON. They are compared as text,
                  apart from line ends and white space around them.
                type: string
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
            - rules
            type: object
            x-kubernetes-validations:
            - message: name cannot be changed, because Nomad cannot rename an object;
                make a new resource
              rule: 'has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name
                : !has(oldSelf.name)'
          status:
            default:
              observedGeneration: -1
            description: The object as the operator last saw it.
            properties:
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              name:
                description: Its name or path in Nomad.
                type: string
              nomadNamespace:
                description: Its Nomad namespace, if it is a variable.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
        title: NomadACLPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
  name: nomadaclroles.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadACLRole
    plural: nomadaclroles
    shortNames:
    - nrole
    singular: nomadaclrole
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
        description: A Nomad ACL role. It needs a connection with a management token.
        properties:
          spec:
            description: The role. A field that is absent is cleared in Nomad.
            properties:
              adoptionPolicy:
                default: IfIdentical
                description: What to do if it exists in Nomad and has no owner. `IfIdentical`
                  adopts it only if it already matches, `Always` overwrites it, and
                  `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Delete
                description: What happens to the role when this resource is deleted.
                  `Delete` takes it from the tokens that have it.
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              name:
                description: Its name in Nomad. The default is the resource's name.
                  It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9-]+$
                type: string
              policies:
                description: The names in Nomad of its ACL policies. Each must exist.
                items:
                  maxLength: 128
                  minLength: 1
                  type: string
                maxItems: 256
                minItems: 1
                type: array
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
            - policies
            type: object
            x-kubernetes-validations:
            - message: name cannot be changed, because Nomad cannot rename an object;
                make a new resource
              rule: 'has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name
                : !has(oldSelf.name)'
          status:
            default:
              observedGeneration: -1
            description: The object as the operator last saw it.
            properties:
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              name:
                description: Its name or path in Nomad.
                type: string
              nomadNamespace:
                description: Its Nomad namespace, if it is a variable.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
        title: NomadACLRole
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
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
        description: A Nomad ACL token that the operator keeps in a Secret and rotates.
          It needs a connection with a management token.
        properties:
          spec:
            description: What the token may do, how long it lives, and where it is
              put.
            properties:
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Delete
                description: What happens to the token and its Secret when this resource
                  is deleted.
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              global:
                default: false
                description: It works in every region. A change replaces the token.
                type: boolean
              overlap:
                description: How long a token outlives its replacement. The default
                  is 10m.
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
                description: Replaces the token this often. The retry annotation replaces
                  it at once.
                maxLength: 32
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
              secret:
                description: The Secret, in this namespace, that the operator makes
                  for it.
                properties:
                  key:
                    description: The key that holds the token. The default is `token`.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                  name:
                    description: Its name. The default is the resource's name. It
                      cannot be changed.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
                description: How long a token lasts. It is replaced when a third is
                  left, and when this changes. Without it, it never expires.
                maxLength: 32
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
              type:
                default: Client
                description: A `Client` token has its policies and roles, and a `Management`
                  token may do anything.
                enum:
                - Client
                - Management
                type: string
            type: object
            x-kubernetes-validations:
            - message: a Client token needs policies or roles, and a Management token
                takes neither
              rule: (has(self.policies) && size(self.policies) > 0 || has(self.roles)
                && size(self.roles) > 0) == (self.type == 'Client')
            - message: ttl and rotateEvery must be above zero; leave one out to turn
                it off
              rule: (!has(self.ttl) || self.ttl.matches('[1-9]')) && (!has(self.rotateEvery)
                || self.rotateEvery.matches('[1-9]'))
            - message: secret.name cannot be changed, because the Secret is what the
                token is known by; make a new resource
              rule: '(has(self.secret) && has(self.secret.name) ? self.secret.name
                : '''') == (has(oldSelf.secret) && has(oldSelf.secret.name) ? oldSelf.secret.name
                : '''')'
          status:
            default:
              observedGeneration: -1
            description: The token that is in the Secret.
            properties:
              accessorID:
                description: The token's public ID.
                type: string
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              lastRotationTime:
                description: When it was made.
                type: string
              name:
                description: The Secret, as `NAMESPACE/NAME`.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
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
        description: Nomad servers, and optionally clients, as pods. It keeps a NomadConnection
          of its own name.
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
                    description: As in a Service of the type `NodePort` or `LoadBalancer`.
                      `Local` keeps the caller's address.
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
                description: The client nodes. Their pods are privileged and run as
                  root.
                properties:
                  affinity:
                    description: As in a pod. It replaces the default, which prefers
                      a Kubernetes node of its own for each pod.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  config:
                    description: More agent configuration, in HCL. It is read after
                      the operator's own.
                    maxLength: 65536
                    type: string
                  docker:
                    description: A Docker engine beside each client. It needs Kubernetes
                      1.29 or later.
                    properties:
                      enabled:
                        description: Whether tasks can use the `docker` driver.
                        type: boolean
                      image:
                        description: An image to use in place of the official `docker:dind`.
                          It needs that image's entrypoint script.
                        maxLength: 512
                        minLength: 1
                        type: string
                      preloadImages:
                        description: Images that a client must have before it starts.
                          It pulls those that are not on its volume.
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
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  initContainers:
                    description: As in a pod.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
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
                    description: A pod's `securityContext`. It replaces the default,
                      so `{}` lets OpenShift choose the user.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  ports:
                    description: More ports, opened on the pods and on a Service.
                    items:
                      properties:
                        endPort:
                          description: The last port of the range. There may be 1,000
                            ports in all.
                          format: int64
                          maximum: 65535
                          minimum: 0
                          type: integer
                        name:
                          description: A name for the port. Each port of a range gets
                            its number added.
                          pattern: ^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$
                          type: string
                        port:
                          description: The port, or the first of a range.
                          format: int64
                          maximum: 65535
                          minimum: 1
                          type: integer
                        protocol:
                          description: '`TCP`, which is the default, or `UDP`.'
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
                    maximum: 1000
                    minimum: 0
                    type: integer
                  resources:
                    description: Requests and limits, as in a container.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: The pods' service account. Without it, they get no
                      token for the Kubernetes API.
                    maxLength: 253
                    minLength: 1
                    type: string
                  sidecars:
                    description: More containers beside Nomad's, as in a pod's `containers`.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  storage:
                    description: Each pod's volume.
                    properties:
                      size:
                        description: The size; the default is `10Gi`. It can grow
                          if the storage class allows that, and cannot shrink.
                        maxLength: 24
                        pattern: ^[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])?$
                        type: string
                      storageClassName:
                        description: The storage class. It cannot be changed.
                        type: string
                    type: object
                  terminationGracePeriodSeconds:
                    description: As in a pod; the default is 120. A client's drain
                      at an eviction must fit in it.
                    format: int64
                    minimum: 0
                    type: integer
                  tolerations:
                    description: As in a pod.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  topologySpreadConstraints:
                    description: As in a pod.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumeMounts:
                    description: Where to mount them, as in a container.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumes:
                    description: More volumes, as in a pod.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              consulConfig:
                description: A `consul` block, in HCL, for every agent. Without it
                  Consul is off.
                maxLength: 32768
                type: string
              datacenter:
                default: dc1
                description: The datacenter of the servers and clients.
                pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
                type: string
              deletionPolicy:
                default: Retain
                description: What happens when this resource is deleted. The pods
                  go either way. `Retain` keeps the volumes, Secrets and servers'
                  Services, so that applying it again brings the same cluster back.
                enum:
                - Retain
                - Delete
                type: string
              gossip:
                default: {}
                description: Gossip, which is always encrypted.
                properties:
                  rotateEvery:
                    description: How often to rotate the key, such as `720h`. By default
                      it is never rotated.
                    pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                type: object
              grants:
                description: The grants of the cluster's NomadConnection, which let
                  other Kubernetes namespaces use it.
                items:
                  properties:
                    kinds:
                      description: The kinds that may use the connection. The default
                        is NomadJob and NomadVariable.
                      items:
                        type: string
                      type: array
                    namespaceSelector:
                      description: Selects the Kubernetes namespaces that get the
                        grant, by their labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: A label selector requirement is a selector
                              that contains values, a key, and an operator that relates
                              the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: operator represents a key's relationship
                                  to a set of values. Valid operators are In, NotIn,
                                  Exists and DoesNotExist.
                                type: string
                              values:
                                description: values is an array of string values.
                                  If the operator is In or NotIn, the values array
                                  must be non-empty. If the operator is Exists or
                                  DoesNotExist, the values array must be empty. This
                                  array is replaced during a strategic merge patch.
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
                          description: matchLabels is a map of {key,value} pairs.
                            A single {key,value} in the matchLabels map is equivalent
                            to an element of matchExpressions, whose key field is
                            "key", the operator is "In", and the values array contains
                            only "value". The requirements are ANDed.
                          type: object
                      type: object
                    namespaces:
                      description: The Kubernetes namespaces that get the grant, by
                        exact name.
                      items:
                        type: string
                      type: array
                    nomadNamespaces:
                      description: The Nomad namespaces that they may reach. `*` stands
                        for any run of characters.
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
                description: An image to use in place of `hashicorp/nomad:VERSION`.
                  It needs `nomad`, `sh`, `cat`, `rm` and `sleep` on its PATH.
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
                    description: As in a pod. It replaces the default, which prefers
                      a Kubernetes node of its own for each pod.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  config:
                    description: More agent configuration, in HCL. It is read after
                      the operator's own.
                    maxLength: 65536
                    type: string
                  env:
                    description: Environment variables, as in a container.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  initContainers:
                    description: As in a pod.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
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
                    description: A pod's `securityContext`. It replaces the default,
                      so `{}` lets OpenShift choose the user.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  ports:
                    description: More ports, opened on the pods and on a Service.
                    items:
                      properties:
                        endPort:
                          description: The last port of the range. There may be 1,000
                            ports in all.
                          format: int64
                          maximum: 65535
                          minimum: 0
                          type: integer
                        name:
                          description: A name for the port. Each port of a range gets
                            its number added.
                          pattern: ^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$
                          type: string
                        port:
                          description: The port, or the first of a range.
                          format: int64
                          maximum: 65535
                          minimum: 1
                          type: integer
                        protocol:
                          description: '`TCP`, which is the default, or `UDP`.'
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
                    maximum: 1000
                    minimum: 0
                    type: integer
                  resources:
                    description: Requests and limits, as in a container.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: The pods' service account. Without it, they get no
                      token for the Kubernetes API.
                    maxLength: 253
                    minLength: 1
                    type: string
                  sidecars:
                    description: More containers beside Nomad's, as in a pod's `containers`.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  storage:
                    description: Each pod's volume.
                    properties:
                      size:
                        description: The size; the default is `10Gi`. It can grow
                          if the storage class allows that, and cannot shrink.
                        maxLength: 24
                        pattern: ^[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])?$
                        type: string
                      storageClassName:
                        description: The storage class. It cannot be changed.
                        type: string
                    type: object
                  terminationGracePeriodSeconds:
                    description: As in a pod; the default is 120. A client's drain
                      at an eviction must fit in it.
                    format: int64
                    minimum: 0
                    type: integer
                  tolerations:
                    description: As in a pod.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  topologySpreadConstraints:
                    description: As in a pod.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumeMounts:
                    description: Where to mount them, as in a container.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumes:
                    description: More volumes, as in a pod.
                    items:
                      description: A part of a pod's spec. Kubernetes' own schemas
                        would make the CRD too large to apply, and would drop the
                        fields of a newer Kubernetes; the API server checks it before
                        any pod is touched.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-validations:
                - message: 'replicas must be 1, 3, 5, 7 or 9: an even number of servers
                    survives no more failures than one fewer'
                  rule: '!has(self.replicas) || self.replicas in [1, 3, 5, 7, 9]'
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
                    description: As in a Service of the type `NodePort` or `LoadBalancer`.
                      `Local` keeps the caller's address.
                    enum:
                    - Cluster
                    - Local
                    type: string
                  port:
                    default: 4646
                    description: The port of the HTTP API and the UI.
                    format: int64
                    maximum: 65535
                    minimum: 1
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
                description: Change nothing, and keep reporting. Certificates are
                  not renewed meanwhile.
                type: boolean
              tls:
                default:
                  enabled: true
                  lifetime: 8760h
                description: TLS for HTTP and RPC.
                properties:
                  caSecretName:
                    description: A Secret with a CA's `tls.crt` and `tls.key`. Without
                      it a CA is generated.
                    maxLength: 253
                    minLength: 1
                    type: string
                  enabled:
                    default: true
                    description: Whether TLS is on. It cannot be changed.
                    type: boolean
                  extraNames:
                    description: More DNS names and IP addresses for the servers'
                      certificate, such as a load balancer's.
                    items:
                      maxLength: 253
                      pattern: ^[A-Za-z0-9*.:-]+$
                      type: string
                    maxItems: 64
                    type: array
                  lifetime:
                    default: 8760h
                    description: How long a certificate is valid. It is renewed when
                      a third of that is left.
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
                    description: Drain each client before its pod is replaced or evicted.
                      Otherwise its tasks end with the pod, and start again in the
                      new one.
                    type: boolean
                  snapshot:
                    default: true
                    description: Store a verified snapshot in Secrets before any pod
                      is replaced.
                    type: boolean
                  stepTimeout:
                    default: 10m
                    description: How long one member may take before the resource
                      is Stalled.
                    pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                type: object
              version:
                description: The release of Nomad, such as `1.11.3`. Changing it upgrades
                  the cluster.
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
                description: 'The URL of the HTTP API: the load balancer''s if there
                  is one, or else the one inside Kubernetes.'
                type: string
              clients:
                description: Each client. A very long list is cut short.
                items:
                  properties:
                    message:
                      description: What is wrong with it.
                      type: string
                    name:
                      description: The name of the pod, and of the server or node
                        in Nomad.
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
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              leader:
                description: The name of the server that leads.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              readyClients:
                description: How many clients are ready.
                format: int64
                minimum: 0
                type: integer
              readyServers:
                description: How many servers are healthy voters.
                format: int64
                minimum: 0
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
                      description: The name of the pod, and of the server or node
                        in Nomad.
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
                description: The upgrade or configuration change that is under way,
                  or else the last one.
                properties:
                  fromVersion:
                    description: The version that ran when it began.
                    type: string
                  member:
                    description: The member that is being replaced.
                    type: string
                  phase:
                    description: '`Servers`, `Clients` or `Complete`.'
                    type: string
                  snapshot:
                    description: The snapshot taken before it.
                    properties:
                      index:
                        description: Its Raft index.
                        format: int64
                        minimum: 0
                        type: integer
                      secrets:
                        description: The label selector of the Secrets that hold it.
                          Joined in the order of their names, their `part` keys are
                          the file.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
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
                description: Other URLs of the same region, tried in order when one
                  does not answer.
                items:
                  maxLength: 2048
                  pattern: ^[Hh][Tt][Tt][Pp][Ss]?://
                  type: string
                maxItems: 16
                type: array
              grants:
                description: Lets resources in other Kubernetes namespaces use this
                  connection. None may by default.
                items:
                  properties:
                    kinds:
                      description: The kinds that may use the connection. The default
                        is NomadJob and NomadVariable.
                      items:
                        type: string
                      type: array
                    namespaceSelector:
                      description: Selects the Kubernetes namespaces that get the
                        grant, by their labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: A label selector requirement is a selector
                              that contains values, a key, and an operator that relates
                              the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: operator represents a key's relationship
                                  to a set of values. Valid operators are In, NotIn,
                                  Exists and DoesNotExist.
                                type: string
                              values:
                                description: values is an array of string values.
                                  If the operator is In or NotIn, the values array
                                  must be non-empty. If the operator is Exists or
                                  DoesNotExist, the values array must be empty. This
                                  array is replaced during a strategic merge patch.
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
                          description: matchLabels is a map of {key,value} pairs.
                            A single {key,value} in the matchLabels map is equivalent
                            to an element of matchExpressions, whose key field is
                            "key", the operator is "In", and the values array contains
                            only "value". The requirements are ANDed.
                          type: object
                      type: object
                    namespaces:
                      description: The Kubernetes namespaces that get the grant, by
                        exact name.
                      items:
                        type: string
                      type: array
                    nomadNamespaces:
                      description: The Nomad namespaces that they may reach. `*` stands
                        for any run of characters.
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
                description: A Secret in this namespace whose keys are HTTP headers
                  to send with every request, for a proxy in front of Nomad.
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
                description: Gets a short-lived ACL token by logging in as a service
                  account, instead.
                properties:
                  authMethod:
                    description: A JWT auth method in Nomad that accepts the audience
                      `nomad-operator.dev/NAMESPACE/CONNECTION`.
                    maxLength: 128
                    pattern: ^[a-zA-Z0-9-]+$
                    type: string
                  serviceAccountName:
                    description: A service account in this namespace, whose tokens
                      the operator has been allowed to request.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - authMethod
                - serviceAccountName
                type: object
              region:
                description: The Nomad region. The default is that of the agent at
                  `address`.
                maxLength: 128
                minLength: 1
                type: string
              tls:
                description: TLS settings for an `https` address.
                properties:
                  secretName:
                    description: A Secret in this namespace with `ca.crt`, and with
                      `tls.crt` and `tls.key` for mutual TLS. Without `ca.crt` the
                      system's roots are used.
                    maxLength: 253
                    minLength: 1
                    type: string
                  serverName:
                    description: The name to expect in the server's certificate, such
                      as `server.global.nomad`.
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
                description: Where people reach Nomad's UI, for each job's `status.url`.
                  The default is `address`.
                maxLength: 2048
                pattern: ^[Hh][Tt][Tt][Pp][Ss]?://[^\s@?#]+$
                type: string
            required:
            - address
            type: object
            x-kubernetes-validations:
            - message: set only one of login and tokenSecretRef
              rule: '!has(self.login) || !has(self.tokenSecretRef)'
          status:
            default:
              observedGeneration: -1
            description: What the operator last found at the address.
            properties:
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              leader:
                description: The RPC address of the region's leader.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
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
                description: What to do if it exists in Nomad and has no owner. `IfIdentical`
                  adopts it only if it already matches, `Always` overwrites it, and
                  `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
              capabilities:
                description: How jobs may use it. The default is `single-node-writer`
                  as a `file-system`.
                items:
                  properties:
                    accessMode:
                      description: Such as `single-node-writer`, `single-node-reader-only`
                        or `multi-node-multi-writer`.
                      pattern: ^(single-node-(reader-only|writer|single-writer|multi-writer)|multi-node-(reader-only|single-writer|multi-writer))$
                      type: string
                    attachmentMode:
                      description: '`file-system` or `block-device`.'
                      pattern: ^(file-system|block-device)$
                      type: string
                  required:
                  - accessMode
                  - attachmentMode
                  type: object
                maxItems: 16
                type: array
              capacity:
                description: The size to ask the plugin for. It can grow, and cannot
                  shrink.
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
                description: Makes the disk as a copy of the one with this ID at the
                  storage provider.
                maxLength: 1000
                minLength: 1
                type: string
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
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
                description: What happens when this resource is deleted. `Deregister`
                  makes Nomad forget the volume, and `Delete` destroys the disk too.
                enum:
                - Orphan
                - Deregister
                - Delete
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              externalID:
                description: Registers the disk that has this ID at the storage provider,
                  and makes none.
                maxLength: 1000
                minLength: 1
                type: string
              id:
                description: What jobs call it. The default is the resource's name.
                  It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9][a-zA-Z0-9_.\[\]-]*$
                type: string
              mountOptions:
                description: How a `file-system` volume is mounted. It cannot change
                  while the volume is in use.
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
                description: Its name at the storage provider. The default is its
                  `id`. A disk that is made gets a suffix that no other volume has,
                  because a plugin gives one disk to all who ask for one name.
                maxLength: 100
                minLength: 1
                type: string
              nomadNamespace:
                description: Its Nomad namespace. The default is the connection's.
                  It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9-]+$
                type: string
              parameters:
                additionalProperties:
                  type: string
                description: Settings for the plugin. The values are text, so quote
                  a number.
                type: object
              pluginID:
                description: The CSI plugin, which must be running.
                maxLength: 253
                minLength: 1
                type: string
              secretRef:
                description: A Secret in this namespace whose keys are the secrets
                  for the plugin.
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
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
                          description: 'Such as `{topology.ebs.csi.aws.com/zone: eu-west-1a}`.'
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
                          description: 'Such as `{topology.ebs.csi.aws.com/zone: eu-west-1a}`.'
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
            - message: id cannot be changed, because Nomad cannot rename an object;
                make a new resource
              rule: 'has(self.id) ? has(oldSelf.id) && self.id == oldSelf.id : !has(oldSelf.id)'
            - message: nomadNamespace cannot be changed, because Nomad cannot rename
                an object; make a new resource
              rule: 'has(self.nomadNamespace) ? has(oldSelf.nomadNamespace) && self.nomadNamespace
                == oldSelf.nomadNamespace : !has(oldSelf.nomadNamespace)'
            - message: set at most one of externalID, snapshotID and cloneID
              rule: '(has(self.externalID) ? 1 : 0) + (has(self.snapshotID) ? 1 :
                0) + (has(self.cloneID) ? 1 : 0) <= 1'
            - message: context needs externalID; the plugin gives that of a volume
                which it makes
              rule: '!has(self.context) || has(self.externalID)'
          status:
            default:
              observedGeneration: -1
            description: The volume as the operator last saw it.
            properties:
              capacity:
                description: Its size, if the plugin has told one.
                type: string
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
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
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
                description: A host volume's ID in Nomad, or a CSI volume's at its
                  storage provider.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
  name: nomadgossipkeyrings.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadGossipKeyring
    plural: nomadgossipkeyrings
    shortNames:
    - nkeyring
    singular: nomadgossipkeyring
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.primaryKeyFingerprint
      name: Primary
      type: string
    - jsonPath: .status.installedKeys
      name: Keys
      type: integer
    - jsonPath: .status.servers
      name: Servers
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
        description: The gossip encryption key of a Nomad cluster. Changing its Secret
          rotates the key. Deleting this resource leaves the keyring as it is.
        properties:
          spec:
            description: The key that the servers must encrypt their gossip with.
            properties:
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              expectedServers:
                description: How many servers, in all regions, must hold a key before
                  it is used. The default is every server that gossip or Raft knows,
                  or that the operator has seen and no new one has replaced.
                format: int64
                maximum: 1000
                minimum: 1
                type: integer
              keySecretRef:
                description: The Secret with the key that must be primary, as `nomad-operator
                  keygen` prints it.
                properties:
                  key:
                    description: The key of the Secret to read. The default is `key`.
                    maxLength: 253
                    minLength: 1
                    type: string
                  name:
                    description: Name of the Secret, in this resource's namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              removeOtherKeys:
                default: true
                description: Removes every other key once this one is primary.
                type: boolean
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
            - keySecretRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: The keyring as the operator last saw it.
            properties:
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              installedKeys:
                description: How many keys are installed.
                format: int64
                minimum: 0
                type: integer
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              missingServers:
                description: The servers that hold a rotation up.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
                    items:
                      type: string
                    type: array
                required:
                - changes
                type: object
              primaryKeyFingerprint:
                description: 'The key that was last confirmed as primary: the first
                  16 digits of the SHA-256 of its text.'
                type: string
              revision:
                description: Names what was last applied.
                type: string
              servers:
                description: How many servers answered.
                format: int64
                minimum: 0
                type: integer
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: NomadGossipKeyring
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
  name: nomadhostvolumes.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadHostVolume
    plural: nomadhostvolumes
    shortNames:
    - nhostvol
    singular: nomadhostvolume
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
    - jsonPath: .status.node
      name: Node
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
        description: 'A dynamic host volume: a folder on one Nomad client. It needs
          Nomad 1.10.'
        properties:
          spec:
            description: The volume, and where it goes.
            properties:
              adoptionPolicy:
                default: IfIdentical
                description: What to do if it exists in Nomad and has no owner. `IfIdentical`
                  adopts it only if it already matches, `Always` overwrites it, and
                  `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
              capabilities:
                description: How jobs may use it. The default is `single-node-writer`
                  as a `file-system`.
                items:
                  properties:
                    accessMode:
                      description: Such as `single-node-writer`, `single-node-reader-only`
                        or `multi-node-multi-writer`.
                      pattern: ^(single-node-(reader-only|writer|single-writer|multi-writer)|multi-node-(reader-only|single-writer|multi-writer))$
                      type: string
                    attachmentMode:
                      description: '`file-system` or `block-device`.'
                      pattern: ^(file-system|block-device)$
                      type: string
                  required:
                  - accessMode
                  - attachmentMode
                  type: object
                maxItems: 16
                type: array
              capacity:
                description: The size to ask the plugin for. It can grow, and cannot
                  shrink.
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
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              constraints:
                description: What that node must satisfy, as in a jobspec. They count
                  only when the volume is made.
                items:
                  properties:
                    attribute:
                      description: Such as `${meta.disk}`.
                      type: string
                    operator:
                      description: The default is `=`.
                      type: string
                    value:
                      description: What the attribute is compared with.
                      type: string
                  type: object
                maxItems: 64
                type: array
              deletionPolicy:
                default: Orphan
                description: What happens to the volume when this resource is deleted.
                  `Delete` erases what a plugin made, and leaves the files of a `hostPath`.
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              hostPath:
                description: Registers the folder at this absolute path, which must
                  exist on the node, and makes none.
                maxLength: 4096
                pattern: ^(/|[a-zA-Z]:[/\\])
                type: string
              name:
                description: What jobs call it. The default is the resource's name.
                  It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9][a-zA-Z0-9_.\[\]-]*$
                type: string
              node:
                description: The name or ID of the node to put it on. Without it,
                  the operator picks a node that is ready and eligible.
                maxLength: 253
                minLength: 1
                type: string
              nodePool:
                description: The pool to pick that node from. The default is `default`.
                maxLength: 128
                pattern: ^[a-zA-Z0-9_-]+$
                type: string
              nomadNamespace:
                description: Its Nomad namespace. The default is the connection's.
                  It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9-]+$
                type: string
              parameters:
                additionalProperties:
                  type: string
                description: Settings for the plugin. The values are text, so quote
                  a number.
                type: object
              pluginID:
                description: The plugin that makes it. The default is `mkdir`, which
                  is built in.
                maxLength: 128
                pattern: ^[a-zA-Z0-9][a-zA-Z0-9_.-]*$
                type: string
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
            - message: name cannot be changed, because Nomad cannot rename an object;
                make a new resource
              rule: 'has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name
                : !has(oldSelf.name)'
            - message: nomadNamespace cannot be changed, because Nomad cannot rename
                an object; make a new resource
              rule: 'has(self.nomadNamespace) ? has(oldSelf.nomadNamespace) && self.nomadNamespace
                == oldSelf.nomadNamespace : !has(oldSelf.nomadNamespace)'
            - message: set either node, or nodePool and constraints
              rule: '!has(self.node) || !has(self.nodePool) && !has(self.constraints)'
            - message: hostPath needs a node, and takes no pluginID
              rule: '!has(self.hostPath) || has(self.node) && !has(self.pluginID)'
          status:
            default:
              observedGeneration: -1
            description: The volume as the operator last saw it.
            properties:
              capacity:
                description: Its size, if the plugin has told one.
                type: string
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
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
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
                description: A host volume's ID in Nomad, or a CSI volume's at its
                  storage provider.
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: NomadHostVolume
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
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
                description: What to do about a running job that has no owner. `IfIdentical`
                  adopts it only if it already matches, `Always` overwrites it, and
                  `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              countPolicy:
                default: PreserveScaled
                description: 'Which groups keep the count that they have in Nomad:
                  those with a `scaling` block (`PreserveScaled`), all (`PreserveAll`)
                  or none (`Enforce`).'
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
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              filesFrom:
                description: ConfigMaps and Secrets whose keys are the files that
                  `file()`, `fileset()` and their like see. Later entries win.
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
                      description: The folder in which its keys appear, such as `templates`
                        for `file("templates/app.yml")`.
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
                    description: How often each allocation's service checks are read,
                      if Nomad is their provider. The default is `30s`, and `0s` turns
                      it off.
                    pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                  runs:
                    default: Report
                    description: 'For a periodic job: whether a failed last run is
                      only reported (`Report`), or also makes the resource Stalled
                      (`Require`).'
                    enum:
                    - Report
                    - Require
                    type: string
                type: object
              idChangePolicy:
                default: Stop
                description: What happens to the old job once a job with a new ID
                  or Nomad namespace is Ready.
                enum:
                - Stop
                - Purge
                - Orphan
                type: string
              jobspec:
                description: The job, in HCL2 or in Nomad's API JSON (bare, or as
                  `nomad job inspect` prints it).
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
                description: The Nomad namespace, if the jobspec names none. The two
                  must not disagree.
                pattern: ^[a-zA-Z0-9-]{1,128}$
                type: string
              onOutsideStop:
                default: Restart
                description: What to do when someone stops the job in Nomad. `Hold`
                  leaves it until a retry or a start in Nomad.
                enum:
                - Restart
                - Hold
                type: string
              rerunPolicy:
                default: OnChange
                description: 'When a batch job runs again: for each new revision (`OnChange`),
                  or only on a retry (`OnRetry`).'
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
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
                description: A revision that is not Ready after this long, such as
                  `15m`, is Stalled. Waiting for promotion does not count, and nothing
                  is stopped.
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
              variables:
                description: Values of the jobspec's HCL variables. Each must be declared
                  there. They win over `variablesFrom`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              variablesFrom:
                description: ConfigMaps and Secrets whose keys are HCL variables.
                  Later entries win, and a key that the jobspec does not declare is
                  ignored.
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
                description: The operator's notes on the applied revision. They keep
                  a batch job from running again when a restored snapshot has rewound
                  its claim.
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
                    description: Whether the job was stopped or gone when it was last
                      seen.
                    type: boolean
                  exact:
                    description: Digest of the job in Nomad when it was last compared
                      with the revision, and was equal.
                    type: string
                  inputs:
                    description: Digest of the jobspec with its variables and files.
                    type: string
                  job:
                    description: Digest of the job parsed from them.
                    type: string
                  normal:
                    description: Digests of the job with its defaults filled in, by
                      which an edit that changes nothing is known.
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
                        description: Runs created before this index are of an earlier
                          revision.
                        format: int64
                        minimum: 0
                        type: integer
                      failure:
                        description: Why the last run failed, until that is cleared.
                        type: string
                      judged:
                        description: Runs that ended up to this index have been judged.
                        format: int64
                        minimum: 0
                        type: integer
                      retry:
                        description: The start of a digest of the retry token.
                        type: string
                      revision:
                        description: The start of the digest of the job that the runs
                          are of.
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
                    description: What is still wrong with its allocations, which outlasts
                      Nomad's record of them.
                    items:
                      properties:
                        allocation:
                          description: The allocation's ID.
                          type: string
                        cause:
                          description: What went wrong, in the operator's words.
                          type: string
                        crashedAfter:
                          description: For how many milliseconds the task ran before
                            it crashed.
                          format: int64
                          minimum: 0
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
                          minimum: 0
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
                          description: 'The place that the allocation fills: its name,
                            or in a system job its node''s ID.'
                          type: string
                        task:
                          description: The task, if one is at fault.
                          type: string
                        time:
                          description: When it happened, or else when it was first
                            seen.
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
                    description: When `spec.timeout` counts from, in Unix milliseconds.
                      Absent once the revision has been Ready.
                    format: int64
                    type: integer
                  unsent:
                    description: The fields of an edit that an earlier release of
                      the operator did not send to Nomad.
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
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                    description: Nomad's word for its state, such as running, successful
                      or failed.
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
                      minimum: 0
                      type: integer
                    healthy:
                      description: How many of the current version are healthy or,
                        in a batch job, have completed.
                      format: int64
                      minimum: 0
                      type: integer
                    name:
                      description: The task group.
                      type: string
                    running:
                      description: How many run, of any version.
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - desired
                  - healthy
                  - name
                  - running
                  type: object
                type: array
              holdings:
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              jobId:
                description: The job's ID in Nomad.
                type: string
              jobVersion:
                description: The job's current version in Nomad.
                format: int64
                minimum: 0
                type: integer
              lastFailure:
                description: The last failure that was seen. It stays after the job
                  has recovered or been rolled back.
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
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              nomadNamespace:
                description: The job's Nomad namespace.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: The fields that differ, without their values. A very
                      long list is cut short.
                    items:
                      type: string
                    type: array
                  create:
                    description: Allocations that would be created, canaries included.
                    format: int64
                    minimum: 0
                    type: integer
                  destructive:
                    description: Allocations that would be replaced.
                    format: int64
                    minimum: 0
                    type: integer
                  inPlace:
                    description: Allocations that would be updated without a restart.
                    format: int64
                    minimum: 0
                    type: integer
                  revision:
                    description: The revision that would be applied.
                    type: string
                  stop:
                    description: Allocations that would be stopped.
                    format: int64
                    minimum: 0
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
                description: What has become of the last token in the annotation `nomad-operator.dev/restart`.
                properties:
                  index:
                    description: The allocations that were created up to this index
                      are replaced.
                    format: int64
                    minimum: 0
                    type: integer
                  message:
                    description: Why it failed or was ignored, or what it left out.
                    type: string
                  phase:
                    description: '`Pending` waits for the end of a suspension, or
                      for the job to be owned.'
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
                    minimum: 0
                    type: integer
                  revision:
                    description: The revision under which it failed.
                    type: string
                  rolledBack:
                    description: The job version that had been rolled back before
                      it began. A later rollback ends it.
                    format: int64
                    minimum: 0
                    type: integer
                  token:
                    description: Digest of the token.
                    type: string
                  total:
                    description: How many allocations the job was to have when it
                      began.
                    format: int64
                    minimum: 0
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
                    minimum: 0
                    type: integer
                required:
                - running
                type: object
              type:
                description: One of service, system, batch, sysbatch, periodic and
                  parameterized.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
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
            description: The namespace's settings. One that is absent is cleared in
              Nomad.
            properties:
              adoptionPolicy:
                default: IfIdentical
                description: What to do if it exists in Nomad and has no owner. `IfIdentical`
                  adopts it only if it already matches, `Always` overwrites it, and
                  `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
              capabilities:
                description: What its jobs may use.
                properties:
                  disabledNetworkModes:
                    description: Network modes that are not allowed. Nomad 1.7 does
                      not have it.
                    items:
                      type: string
                    type: array
                  disabledTaskDrivers:
                    description: Task drivers that are not allowed.
                    items:
                      type: string
                    type: array
                  enabledNetworkModes:
                    description: The only network modes that are allowed. Nomad 1.7
                      does not have it.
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
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Orphan
                description: What happens to the namespace when this resource is deleted.
                  `Delete` waits until it is empty.
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              meta:
                additionalProperties:
                  type: string
                description: Metadata.
                type: object
              name:
                description: Its name in Nomad. The default is the resource's name.
                  It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9-]+$
                type: string
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
            - message: name cannot be changed, because Nomad cannot rename an object;
                make a new resource
              rule: 'has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name
                : !has(oldSelf.name)'
          status:
            default:
              observedGeneration: -1
            description: The object as the operator last saw it.
            properties:
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              name:
                description: Its name or path in Nomad.
                type: string
              nomadNamespace:
                description: Its Nomad namespace, if it is a variable.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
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
        description: Moves the work off Nomad client nodes, a few nodes at a time,
          and keeps them ineligible.
        properties:
          spec:
            description: Which nodes to empty, and how fast.
            properties:
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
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
                description: How long each node may take. What still runs there is
                  then stopped by force. Without it nothing is.
                maxLength: 32
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
              deletionPolicy:
                default: Restore
                description: What happens when this resource is deleted. `Restore`
                  ends its drains, and gives each node the eligibility that it was
                  found with. `Orphan` leaves the nodes as they are.
                enum:
                - Orphan
                - Restore
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              ignoreSystemJobs:
                default: false
                description: Leaves system jobs running.
                type: boolean
              maxConcurrent:
                default: 1
                description: How many of the nodes may drain at once.
                format: int64
                maximum: 1000
                minimum: 1
                type: integer
              selector:
                description: 'Chooses the nodes, once: a node that matches only later
                  is not touched. A node must match every term, and any one value
                  of a list.'
                properties:
                  datacenters:
                    description: Datacenters.
                    items:
                      type: string
                    minItems: 1
                    type: array
                  filter:
                    description: An expression in Nomad's filter syntax, such as `Attributes["kernel.name"]
                      == "linux"`.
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
                  rule: has(self.names) || has(self.ids) || has(self.datacenters)
                    || has(self.nodeClasses) || has(self.nodePools) || has(self.filter)
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
            - message: deadline must be above zero; leave it out to stop nothing by
                force
              rule: '!has(self.deadline) || self.deadline.matches(''[1-9]'')'
          status:
            default:
              observedGeneration: -1
            description: How far the drain has got.
            properties:
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: The batch allocations that a deadline has stopped. The
                  first 20 are listed.
                items:
                  type: string
                type: array
              drainedNodes:
                description: How many of them are empty, with their services healthy
                  elsewhere, or are gone.
                format: int64
                minimum: 0
                type: integer
              draining:
                description: The nodes that are draining, or whose services are not
                  healthy again yet.
                items:
                  type: string
                type: array
              holdings:
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              matchedNodes:
                description: How many nodes the selector matched.
                format: int64
                minimum: 0
                type: integer
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
                    minimum: 0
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
  name: nomadnodemetas.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadNodeMeta
    plural: nomadnodemetas
    shortNames:
    - nmeta
    singular: nomadnodemeta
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
    - jsonPath: .status.syncedNodes
      name: Synced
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
        description: Dynamic metadata on the Nomad client nodes that a selector matches.
        properties:
          spec:
            description: Which nodes, and which keys to set or hide on them.
            properties:
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Restore
                description: What happens to the keys when this resource is deleted.
                  `Restore` gives each the value in the agent's config file, or none.
                  `Orphan` leaves them.
                enum:
                - Orphan
                - Restore
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              meta:
                additionalProperties:
                  type: string
                description: Keys to set. The values are text, so quote a number or
                  a boolean.
                maxProperties: 128
                type: object
                x-kubernetes-validations:
                - message: a key must be names joined by dots; a name has letters,
                    digits, _ and -, and starts with a letter or _
                  rule: self.all(key, key.matches(r'^[\pL_][\pL\pN_-]*([.][\pL_][\pL\pN_-]*)*$'))
              selector:
                description: Chooses the nodes. A node must match every term, and
                  any one value of a list.
                properties:
                  all:
                    description: Matches every node.
                    type: boolean
                  datacenters:
                    description: Datacenters.
                    items:
                      type: string
                    minItems: 1
                    type: array
                  filter:
                    description: An expression in Nomad's filter syntax, such as `Attributes["kernel.name"]
                      == "linux"`.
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
                - message: 'the selector is empty; give it a term, or all: true for
                    every node'
                  rule: (has(self.all) && self.all) || has(self.names) || has(self.ids)
                    || has(self.datacenters) || has(self.nodeClasses) || has(self.nodePools)
                    || has(self.filter)
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
              unset:
                description: Keys to hide, even those from the agent's config file.
                items:
                  maxLength: 256
                  pattern: ^[\pL_][\pL\pN_-]*([.][\pL_][\pL\pN_-]*)*$
                  type: string
                maxItems: 128
                type: array
            required:
            - selector
            type: object
            x-kubernetes-validations:
            - message: a key is in both meta and unset; keep it in one
              rule: '!has(self.meta) || !has(self.unset) || !self.unset.exists(key,
                key in self.meta)'
          status:
            default:
              observedGeneration: -1
            description: How far the keys have got.
            properties:
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              matchedNodes:
                description: How many nodes the selector matches.
                format: int64
                minimum: 0
                type: integer
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              pendingNodes:
                description: Nodes that are not as they should be. The first 20 are
                  listed.
                items:
                  properties:
                    name:
                      description: The node's name.
                      type: string
                    reason:
                      description: One of conflict, unreachable, waiting, propagating,
                        withheld, drifted and down.
                      type: string
                  required:
                  - name
                  - reason
                  type: object
                type: array
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
                    items:
                      type: string
                    type: array
                required:
                - changes
                type: object
              revision:
                description: Names what was last applied.
                type: string
              syncedNodes:
                description: How many of them have every key.
                format: int64
                minimum: 0
                type: integer
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: NomadNodeMeta
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
  name: nomadnodepools.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadNodePool
    plural: nomadnodepools
    shortNames:
    - npool
    singular: nomadnodepool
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
        description: A Nomad node pool. A node joins it through its own configuration.
        properties:
          spec:
            default: {}
            description: The pool's settings. One that is absent is cleared in Nomad.
            properties:
              adoptionPolicy:
                default: IfIdentical
                description: What to do if it exists in Nomad and has no owner. `IfIdentical`
                  adopts it only if it already matches, `Always` overwrites it, and
                  `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Orphan
                description: What happens to the pool when this resource is deleted.
                  `Delete` waits until it has no node and no job that runs.
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              meta:
                additionalProperties:
                  type: string
                description: Metadata.
                type: object
              name:
                description: Its name in Nomad. The default is the resource's name.
                  It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9_-]+$
                type: string
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
            - message: name cannot be changed, because Nomad cannot rename an object;
                make a new resource
              rule: 'has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name
                : !has(oldSelf.name)'
          status:
            default:
              observedGeneration: -1
            description: The object as the operator last saw it.
            properties:
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              name:
                description: Its name or path in Nomad.
                type: string
              nomadNamespace:
                description: Its Nomad namespace, if it is a variable.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
        title: NomadNodePool
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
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
        description: Verified Raft snapshots of a Nomad region, stored in S3 on a
          schedule. Deleting this resource deletes no snapshot.
        properties:
          spec:
            description: When to take a snapshot, where to store it, and how many
              to keep.
            properties:
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              encryptTo:
                description: The age public keys to encrypt to. Without any, whoever
                  can read the bucket has every ACL token.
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
                maximum: 10000
                minimum: 1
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
                    description: A Secret with `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`
                      and optionally `AWS_SESSION_TOKEN`. Without it the operator's
                      own cloud identity is used, if `--ambient-credentials-namespaces`
                      has this namespace.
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
                - message: endpoint and caSecretRef need credentialsSecretRef, because
                    the operator's own identity is never sent there
                  rule: has(self.credentialsSecretRef) || !has(self.endpoint) && !has(self.caSecretRef)
              schedule:
                description: A cron expression of five fields, such as `0 * * * *`,
                  or a name such as `@daily`.
                maxLength: 256
                minLength: 1
                type: string
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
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
                    minimum: 0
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
                    minimum: 0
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
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would be done, while that is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
                description: What a person should know about it, such as that pruning
                  is held.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
  name: nomadvariables.nomad-operator.dev
spec:
  group: nomad-operator.dev
  names:
    categories:
    - nomad
    kind: NomadVariable
    plural: nomadvariables
    shortNames:
    - nvar
    singular: nomadvariable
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
      name: Path
      type: string
    - jsonPath: .status.nomadNamespace
      name: Nomad-Namespace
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
        description: A Nomad Variable, or some of its keys.
        properties:
          spec:
            description: Where the variable is, and its items.
            properties:
              adoptionPolicy:
                default: IfIdentical
                description: What to do if it exists in Nomad and has no owner. `IfIdentical`
                  adopts it only if it already matches, `Always` overwrites it, and
                  `Never` leaves it.
                enum:
                - IfIdentical
                - Always
                - Never
                type: string
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Delete
                description: What happens to the items when this resource is deleted.
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
                type: boolean
              items:
                additionalProperties:
                  type: string
                description: Items. They win over `itemsFrom`. The values are text,
                  so quote a number or a boolean.
                type: object
              itemsFrom:
                description: ConfigMaps and Secrets whose keys are items. Later entries
                  win.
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
              mergePolicy:
                default: Replace
                description: '`Replace` owns the whole variable. `Merge` writes and
                  deletes only its own keys, and several such resources may share
                  a path.'
                enum:
                - Replace
                - Merge
                type: string
              nomadNamespace:
                description: Its Nomad namespace. The default is the connection's.
                  It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9-]+$
                type: string
              path:
                description: Its path, such as `nomad/jobs/web`. The default is the
                  resource's name. It cannot be changed.
                maxLength: 128
                pattern: ^[a-zA-Z0-9_~-]+(/[a-zA-Z0-9_~-]+)*$
                type: string
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
            - message: path cannot be changed, because Nomad cannot rename an object;
                make a new resource
              rule: 'has(self.path) ? has(oldSelf.path) && self.path == oldSelf.path
                : !has(oldSelf.path)'
            - message: nomadNamespace cannot be changed, because Nomad cannot rename
                an object; make a new resource
              rule: 'has(self.nomadNamespace) ? has(oldSelf.nomadNamespace) && self.nomadNamespace
                == oldSelf.nomadNamespace : !has(oldSelf.nomadNamespace)'
          status:
            default:
              observedGeneration: -1
            description: The object as the operator last saw it.
            properties:
              conditions:
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              name:
                description: Its name or path in Nomad.
                type: string
              nomadNamespace:
                description: Its Nomad namespace, if it is a variable.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
        title: NomadVariable
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: nomad-operator
    app.kubernetes.io/name: nomad-operator
    app.kubernetes.io/version: 0.1.0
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
        description: The scheduler configuration of a Nomad region, and its servers'
          scheduler workers. There may be one for each region.
        properties:
          spec:
            description: Scheduler settings. A field that is absent is left as Nomad
              has it.
            properties:
              connectionRef:
                description: The NomadConnection to use. Omit it for the operator's
                  default connection.
                properties:
                  name:
                    description: Name of the NomadConnection.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace, if that is not this resource's. The
                      connection must grant the use.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Orphan
                description: What happens when this resource is deleted. `Orphan`
                  leaves the settings. `Restore` puts back the values found before
                  the first write.
                enum:
                - Orphan
                - Restore
                type: string
              dependsOn:
                description: Resources in this namespace that must be Ready before
                  a new revision is applied.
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
                      description: 'For a NomadJob that depends on a NomadJob: a new
                        revision also waits until that job is Ready with the same
                        values of these HCL variables. Both jobspecs must declare
                        them.'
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
                description: What to do about a change made outside Git. `Correct`
                  puts it back. `Warn` reports it and leaves it until the inputs change.
                enum:
                - Correct
                - Warn
                type: string
              dryRun:
                default: false
                description: Write nothing to Nomad, and show in `status.plan` what
                  would change.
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
                description: Refuses to register jobs, except for a management token.
                  That includes this operator's.
                type: boolean
              schedulerAlgorithm:
                description: Whether to pack allocations onto few nodes (`binpack`)
                  or to even them out (`spread`).
                enum:
                - binpack
                - spread
                type: string
              suspend:
                default: false
                description: Write nothing to Nomad, and keep reporting.
                type: boolean
              takeOverFrom:
                description: Takes over what a renamed or moved resource owns, without
                  writing to it.
                properties:
                  installation:
                    description: The `--installation-id` of its operator. The default
                      is this operator's.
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
                description: The scheduler workers of each server. A server forgets
                  them when it restarts or reloads.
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
                    description: How many workers each server runs, from 0 to its
                      number of CPUs.
                    format: int64
                    minimum: 0
                    type: integer
                  servers:
                    description: The HTTP address of each server. The default is each
                      gossip member's IP address, with the connection's scheme and
                      port.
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
                description: '`Ready` is always present. `Reconciling`, `Stalled`
                  and `Drifted` are present while true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed. If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: A copy of the operator's `nomad-operator.dev/holdings`
                  annotation, which `kubectl replace` would drop.
                type: string
              lastHandledReconcileAt:
                description: The last value of the `reconcile.fluxcd.io/requestedAt`
                  annotation that was handled.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes;
                  -1 until the operator has seen it.
                format: int64
                type: integer
              plan:
                description: What would change, while a change is held back.
                properties:
                  changes:
                    description: What differs, without the values. A very long list
                      is cut short.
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
                      description: The server's name, or its address if it did not
                        answer.
                      type: string
                    numSchedulers:
                      description: How many workers it has.
                      format: int64
                      minimum: 0
                      type: integer
                    synced:
                      description: Whether its workers are as the spec says.
                      type: boolean
                    workers:
                      additionalProperties:
                        format: int64
                        minimum: 0
                        type: integer
                      description: How many workers are in each state. The leader
                        pauses most of its own.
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
