---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        description: >-
          A Nomad ACL auth method, with its binding rules. It needs a connection with a
          management token.
        properties:
          spec:
            description: >-
              The auth method and its binding rules. A field that is absent is cleared in
              Nomad.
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
              bindingRules:
                description: "Who gets what. This is the whole list: any other rule of this method is drift."
                items:
                  properties:
                    bindName:
                      description: >-
                        The name in Nomad of the role or policy. It may hold `${value.NAME}`, and must
                        otherwise exist.
                      maxLength: 1024
                      type: string
                    bindType:
                      description: "What they get: a `role`, a `policy`, or `management`."
                      pattern: ^([Rr]ole|[Pp]olicy|[Mm]anagement)$
                      type: string
                    description:
                      description: What it is for.
                      maxLength: 256
                      type: string
                    matchAll:
                      description: It applies to everyone who can log in. A rule without a selector must say so.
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
                  - message: "set a selector, or say matchAll: true to give this to everyone who can log in"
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
                    description: From a claim to the name under which selectors see it as `value.NAME`.
                    type: object
                  clockSkewLeeway:
                    description: The leeway for all claims about time. A negative one allows none.
                    pattern: ^-?([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                  discoveryCaPem:
                    description: CA certificates, in PEM format, of the server at `oidcDiscoveryURL`.
                    items:
                      type: string
                    type: array
                  expirationLeeway:
                    description: The leeway for the `exp` claim. A negative one allows none.
                    pattern: ^-?([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                  jwksCACert:
                    description: The CA certificate, in PEM format, of the server at `jwksURL`.
                    type: string
                  jwksURL:
                    description: Where Nomad fetches those keys instead.
                    type: string
                  jwtValidationPubKeys:
                    description: Public keys in PEM format, one of which must have signed the JWT.
                    items:
                      type: string
                    type: array
                  listClaimMappings:
                    additionalProperties:
                      type: string
                    description: >-
                      From a claim that is a list to the name under which selectors see it as
                      `list.NAME`.
                    type: object
                  notBeforeLeeway:
                    description: The leeway for the `nbf` claim. A negative one allows none.
                    pattern: ^-?([0-9]{1,6}(ms|s|m|h)){1,4}$
                    type: string
                  oidcClientAssertion:
                    description: Has Nomad prove itself to the provider with a signed JWT. It needs Nomad 1.10.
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
                        description: >-
                          The signing algorithm. The default is HS256 for `client_secret`, and RS256
                          otherwise.
                        type: string
                      keySource:
                        description: "What signs it: `nomad`, `private_key` or `client_secret`."
                        pattern: ^(nomad|private_key|client_secret)$
                        type: string
                      privateKey:
                        description: The key for `private_key`.
                        properties:
                          keyID:
                            description: The key's ID at the provider.
                            type: string
                          keyIDHeader:
                            description: >-
                              The header that holds the ID. The default is `kid` for `keyID`, and `x5t#S256`
                              for a certificate.
                            type: string
                          pemCert:
                            description: The certificate, in PEM format, from which that ID is derived instead.
                            type: string
                          pemCertFile:
                            description: The path of that certificate on each Nomad server instead.
                            type: string
                          pemKeyFile:
                            description: The path of that key on each Nomad server instead.
                            type: string
                          pemKeyRef:
                            description: The Secret, in this namespace, that holds the RSA key in PEM format.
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
                    required:
                    - keySource
                    type: object
                  oidcClientID:
                    description: Nomad's client ID at the provider.
                    type: string
                  oidcClientSecretRef:
                    description: The Secret, in this namespace, that holds Nomad's client secret.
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
                    description: The signing algorithms that are accepted. Nomad's default is RS256.
                    items:
                      pattern: ^((RS|ES|PS)(256|384|512)|EdDSA)$
                      type: string
                    type: array
                  verboseLogging:
                    description: Has the servers log the claims of each log-in.
                    type: boolean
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
              default:
                default: false
                description: "`nomad login` uses it when given no method. Only one method can be the default."
                type: boolean
              deletionPolicy:
                default: Orphan
                description: >-
                  What happens to the method and its rules when this resource is deleted. Tokens
                  that it has issued stay until they expire.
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
              maxTokenTTL:
                description: >-
                  How long its tokens last. Nomad's servers allow 1m to 24h unless they are
                  configured otherwise.
                pattern: ^([0-9]{1,6}(ms|s|m|h)){1,4}$
                type: string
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
              tokenLocality:
                description: >-
                  Whether its tokens work in one region (`local`, the default) or in all
                  (`global`).
                pattern: ^([Ll]ocal|[Gg]lobal)$
                type: string
              tokenNameFormat:
                description: >-
                  The names of its tokens. The default is
                  `${auth_method_type}-${auth_method_name}`.
                type: string
              type:
                description: "`OIDC` logs people in through a browser, and `JWT` takes a token that a program already has."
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
        title: NomadACLAuthMethod
        type: object
    served: true
    storage: true
    subresources:
      status: {}
