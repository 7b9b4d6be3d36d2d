# The schema of `spec` is generated: see CONTRIBUTING.md.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: imagerules.tagwright.dev
spec:
  group: tagwright.dev
  scope: Namespaced
  names: {kind: ImageRule, listKind: ImageRuleList, plural: imagerules, singular: imagerule}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Resources, type: integer, jsonPath: .status.resourcesMatched}
        - {name: Images, type: integer, jsonPath: .status.imagesManaged}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: Keeps images current in resources of its own namespace.
          required: [spec]
          properties:
            status:
              type: object
              description: What the controller last found.
              properties:
                observedGeneration: {type: integer, format: int64}
                resourcesMatched: {type: integer}
                imagesManaged: {type: integer}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
            spec:
              type: object
              description: Which images, in which resources.
              required:
              - targets
              - images
              properties:
                targets:
                  type: array
                  description: The rule applies to a resource that any of these selects.
                  minItems: 1
                  items:
                    type: object
                    description: Every field that is given must match.
                    properties:
                      apiVersion:
                        type: string
                        description: Only its group is compared.
                      kind:
                        type: string
                        description: 'Default: every kind that a writer serves by name.'
                      name:
                        type: string
                        description: A glob, such as shop-*.
                      selector:
                        type: object
                        description: A Kubernetes label selector.
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              required:
                              - key
                              - operator
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                values:
                                  type: array
                                  items:
                                    type: string
                images:
                  type: array
                  description: The images, each with its settings.
                  minItems: 1
                  items:
                    type: object
                    description: One image.
                    required:
                    - image
                    properties:
                      alias:
                        type: string
                        description: 'What plans call the image. Default: the last part of its name.'
                      image:
                        type: string
                        description: NAME or NAME:CONSTRAINT, such as registry.example/shop/api:1.x.
                        minLength: 1
                      options:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Passed to the strategy and the writer.
                      updateStrategy:
                        type: string
                        description: 'The strategy''s name. Default: `auto`. `name` is `alphabetical`, and `latest` is `newest-build`.'
                      constraint:
                        type: string
                        description: In place of the text after `:` in the image.
                      allowTags:
                        type: string
                        description: '`any`, or `regexp:PATTERN` in Go''s syntax without `\p` classes, unanchored. Old name: `tag-match`.'
                      ignoreTags:
                        type: array
                        items:
                          type: string
                        description: Globs against the whole tag. They beat `allow-tags`.
                      extract:
                        type: string
                        description: Order by this template over the groups of `allow-tags` (`$1`, `$name`, `${name}`). The whole tag is written.
                      allowDowngrade:
                        type: boolean
                        description: Take the best tag even if it is lower than the current one.
                      pinDigest:
                        type: boolean
                        description: Write `tag@digest`, and keep the digest current.
                      requirePlatforms:
                        type: array
                        items:
                          type: string
                        description: Every listed `os/arch[/variant]` must exist. A variant counts only if you state it, and the image must then state it too.
                      platforms:
                        type: array
                        items:
                          type: string
                        description: Any listed platform will do. As in Image Updater, of the built-in strategies only `newest-build` and `digest` heed it.
                      minAge:
                        type: string
                        description: 'Take only images this old: `90m`, `72h`, `3d`, `2w`.'
                      group:
                        type: string
                        description: Images of one resource with the same group take the best tag that all of them have. In `tagwright.yaml`, a group spans resources.
                      paused:
                        type: boolean
                        description: Change nothing.
                      pullSecret:
                        type: string
                        description: The login for this image, such as `pullsecret:NAMESPACE/NAME` or `secret:NAMESPACE/NAME#FIELD`.
                      window:
                        type: string
                        description: 'Change only at these times: `Mon-Thu 09:00-16:00 Europe/Berlin`.'
                      freeze:
                        type: string
                        description: 'Change nothing on these days: `2026-12-20..2027-01-03`.'
                      after:
                        type: string
                        description: 'Take only what this Application or workload runs in health: `[NAMESPACE/]NAME`.'
                      soak:
                        type: string
                        description: 'With `after`, for how long it must have run there: `24h`.'
                      ignoreSteps:
                        type: boolean
                        description: Do not wait for the earlier steps of a RollingSync.
                      approved:
                        type: string
                        description: Take only this tag, or `TAG@DIGEST`; `none` for none.
                      where:
                        type: string
                        description: Take only what this CEL expression accepts.
                      verify:
                        type: object
                        properties:
                          key:
                            type: string
                            description: 'Take only what cosign signed with this public key: PEM, or `secret:NAMESPACE/NAME#FIELD`.'
                          identity:
                            type: string
                            description: 'Take only what this identity signed without a key: the whole name, or `regexp:PATTERN`.'
                          issuer:
                            type: string
                            description: The OIDC issuer of that identity.
                          attestation:
                            type: string
                            description: 'Require signed attestations of these types in place of a signature: `vuln`, `slsaprovenance1` or a URI.'
                      gates:
                        type: array
                        items:
                          type: string
                        description: Gates of your own, by name.
                      writeBackMethod:
                        type: string
                        description: '`argocd` (default) edits the Application. `git`, `git:repocreds` and `git:secret:NAMESPACE/NAME` edit the repository that it reads.'
                      writeBackTarget:
                        type: string
                        description: 'Under `git`: `origin`, `helmvalues[:FILE]` or `kustomization[:DIR]`. Default: the override file.'
                      gitRepository:
                        type: string
                        description: The repository of the target, if not the source's.
                      gitBranch:
                        type: string
                        description: 'The branch of the target, if not the source''s: `BASE`, `BASE:PUSH` or `:PUSH`.'
                      pullRequest:
                        type: string
                        enum:
                        - auto
                        - github
                        - gitlab
                        - gitea
                        - forgejo
                        description: 'Deliver only as a pull request: `github`, `gitlab`, `gitea`, `forgejo`, or `auto` to have the forge recognised. A run that opens none refuses the image.'
                      pullRequestLabels:
                        type: array
                        items:
                          type: string
                        description: Labels for that pull request.
                      automerge:
                        type: array
                        items:
                          type: string
                        description: 'Have the forge merge that pull request once its checks pass, for these steps: `patch`, `minor`, `digest`.'
                      driveRollout:
                        type: boolean
                        description: Have the controller start the syncs that RollingSync would stall on.
                      indirect:
                        type: boolean
                        description: The write reaches Argo CD by another way, so `target-not-read` only warns.
                      shared:
                        type: boolean
                        description: What has no rule may follow this image's value.
                      source:
                        x-kubernetes-int-or-string: true
                        anyOf:
                        - type: integer
                        - type: string
                        description: The source to write, by `name`, `chart`, `path` or index.
                      helm:
                        type: object
                        properties:
                          imageName:
                            type: string
                            description: 'The Helm key of the image''s name. Default: found in the values.'
                          imageTag:
                            type: string
                            description: 'The Helm key of the tag. Default: found in the values.'
                          imageDigest:
                            type: string
                            description: 'The Helm key of the digest. Default: found in the values.'
                          imageSpec:
                            type: string
                            description: The Helm key of a whole reference.
                      kustomize:
                        type: object
                        properties:
                          imageName:
                            type: string
                            description: The name in the manifests that the image replaces.
                      plugin:
                        type: object
                        properties:
                          imageName:
                            type: string
                            description: A plugin's variable for the image's name.
                          imageTag:
                            type: string
                            description: A plugin's variable for the tag.
                          imageSpec:
                            type: string
                            description: A plugin's variable for a whole reference.
                      forceUpdate:
                        type: boolean
                        description: Write to the configured keys even if nothing shows that the image is used. Update a chart that does not render as it is.
                      path:
                        type: string
                        description: Where any resource keeps a whole reference.
                      container:
                        type: string
                        description: Only this container of a workload; `init:NAME` for an init container.
                      alsoSet:
                        type: array
                        items:
                          type: string
                        description: 'More keys that take the new tag: Helm keys for a chart, paths otherwise.'
                      syncVersionLabel:
                        type: boolean
                        description: Set version labels even if they did not show the old tag.
                      writer:
                        type: string
                        description: 'A writer by name. Default: the first for the resource''s kind that does not decline.'
