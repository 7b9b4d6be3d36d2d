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
                        description: Passes values to the strategy, the gates and the writer.
                      updateStrategy:
                        type: string
                        description: Names the strategy that orders the tags. The default is `auto`.
                      constraint:
                        type: string
                        description: Limits the versions, in place of the text after `:` in the image list.
                      allowTags:
                        type: string
                        description: Admits only the tags that match `regexp:PATTERN`. The default is `any`.
                      ignoreTags:
                        type: array
                        items:
                          type: string
                        description: Leaves out the tags that match any of these globs.
                      extract:
                        type: string
                        description: Orders the tags by a group of the `allow-tags` pattern, such as `$1`.
                      allowDowngrade:
                        type: boolean
                        description: Takes the best tag even if it is lower than the current one.
                      pinDigest:
                        type: boolean
                        description: Writes `tag@digest`, and keeps the digest current.
                      requirePlatforms:
                        type: array
                        items:
                          type: string
                        description: Takes only images that have every listed `os/arch[/variant]`.
                      platforms:
                        type: array
                        items:
                          type: string
                        description: Takes only images that have any listed platform, under `newest-build` and `digest`.
                      minAge:
                        type: string
                        description: Takes only images that are this old, such as `90m`, `72h`, `3d` or `2w`.
                      group:
                        type: string
                        description: Gives all images of this group the best tag that they share.
                      paused:
                        type: boolean
                        description: Stops all updates of the image.
                      pullSecret:
                        type: string
                        description: Names the registry login, such as `pullsecret:NAMESPACE/NAME`.
                      window:
                        type: string
                        description: Updates only at these times, such as `Mon-Thu 09:00-16:00 Europe/Berlin`.
                      freeze:
                        type: string
                        description: Updates nothing on these days, such as `2026-12-20..2027-01-03`.
                      after:
                        type: string
                        description: Takes only the version that is healthy in this Application or workload, named as `[NAMESPACE/]NAME`.
                      soak:
                        type: string
                        description: Says how long the version must have been healthy in the stage of `after`, such as `24h`.
                      ignoreSteps:
                        type: boolean
                        description: Updates without waiting for the earlier steps of a RollingSync.
                      approved:
                        type: string
                        description: Takes only this tag or `TAG@DIGEST`. With `none`, it takes nothing.
                      where:
                        type: string
                        description: Takes only the tags that this CEL expression accepts.
                      verify:
                        type: object
                        properties:
                          key:
                            type: string
                            description: Takes only what cosign signed with this public key, given as PEM or `secret:NAMESPACE/NAME#FIELD`.
                          identity:
                            type: string
                            description: Takes only what this identity signed without a key, given in full or as `regexp:PATTERN`.
                          issuer:
                            type: string
                            description: Names the OIDC issuer of `verify.identity`.
                          attestation:
                            type: string
                            description: Requires signed attestations of these types, such as `vuln`, in place of a signature.
                      gates:
                        type: array
                        items:
                          type: string
                        description: Names gates of your own that a version must pass.
                      writeBackMethod:
                        type: string
                        description: Says whether to edit the Application (`argocd`, the default) or the repository that it reads (`git`).
                      writeBackTarget:
                        type: string
                        description: 'Says which file the `git` method edits: `origin`, `helmvalues[:FILE]` or `kustomization[:DIR]`.'
                      gitRepository:
                        type: string
                        description: Names the repository to write, if it is not the source's.
                      gitBranch:
                        type: string
                        description: Names the base branch and the branch to push, as `BASE`, `BASE:PUSH` or `:PUSH`.
                      pullRequest:
                        type: string
                        enum:
                        - auto
                        - github
                        - gitlab
                        - gitea
                        - forgejo
                        description: Delivers the update only as a pull request, on `github`, `gitlab`, `gitea` or `forgejo`. `auto` detects the forge.
                      pullRequestLabels:
                        type: array
                        items:
                          type: string
                        description: Adds these labels to the pull request.
                      automerge:
                        type: array
                        items:
                          type: string
                        description: Has the forge merge the pull request once its checks pass, for `patch`, `minor` or `digest` updates.
                      driveRollout:
                        type: boolean
                        description: Has the controller start the syncs that RollingSync would not start.
                      indirect:
                        type: boolean
                        description: Says that the write reaches Argo CD by another way, so `target-not-read` only warns.
                      shared:
                        type: boolean
                        description: Lets images and resources that have no rule follow this image's value.
                      source:
                        x-kubernetes-int-or-string: true
                        anyOf:
                        - type: integer
                        - type: string
                        description: Picks the Application's source by its `name`, `chart`, `path` or index.
                      helm:
                        type: object
                        properties:
                          imageName:
                            type: string
                            description: Names the Helm key of the image's name. By default tagwright finds it.
                          imageTag:
                            type: string
                            description: Names the Helm key of the tag. By default tagwright finds it.
                          imageDigest:
                            type: string
                            description: Names the Helm key of the digest. By default tagwright finds it.
                          imageSpec:
                            type: string
                            description: Names the Helm key that holds the whole image reference.
                      kustomize:
                        type: object
                        properties:
                          imageName:
                            type: string
                            description: Says what the manifests call the image, if kustomize renames it.
                      plugin:
                        type: object
                        properties:
                          imageName:
                            type: string
                            description: Names the plugin's variable for the image's name.
                          imageTag:
                            type: string
                            description: Names the plugin's variable for the tag.
                          imageSpec:
                            type: string
                            description: Names the plugin's variable for the whole image reference.
                      forceUpdate:
                        type: boolean
                        description: Writes even if nothing shows that the image is used, or if a chart does not render as it is.
                      path:
                        type: string
                        description: Names the fields in which any resource keeps a whole image reference.
                      container:
                        type: string
                        description: Updates only this container of a workload. `init:NAME` names an init container.
                      alsoSet:
                        type: array
                        items:
                          type: string
                        description: Gives the new tag to these keys too.
                      syncVersionLabel:
                        type: boolean
                        description: Sets version labels even if they did not show the old tag.
                      writer:
                        type: string
                        description: Names the writer. The default is the first for the resource's kind that does not decline.
