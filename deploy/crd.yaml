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
                      updateStrategy:
                        type: string
                        description: auto (default), semver, variant, calver, alphabetical, numerical, newest-build, digest, follow, or a policy of your own.
                      constraint:
                        type: string
                        description: In place of the text after ':' in image.
                      options:
                        type: object
                        description: 'Passed to the strategy and the writer, such as layout: YY.0M.'
                        x-kubernetes-preserve-unknown-fields: true
                      allowTags:
                        type: string
                        description: any, or regexp:PATTERN in RE2 syntax, unanchored.
                      ignoreTags:
                        type: array
                        description: Globs against the whole tag. They beat allowTags.
                        items:
                          type: string
                      extract:
                        type: string
                        description: Order by this template over the groups of allowTags, such as $1.
                      allowDowngrade:
                        type: boolean
                        description: Take the best tag even if it is lower than the current one.
                      pinDigest:
                        type: boolean
                        description: Write tag@digest, and keep the digest current.
                      requirePlatforms:
                        type: array
                        description: Every listed os/arch[/variant] must exist.
                        items:
                          type: string
                      platforms:
                        type: array
                        description: Any listed platform will do, under newest-build and digest.
                        items:
                          type: string
                      minAge:
                        type: string
                        description: 'Take only images this old: 90m, 72h, 3d, 2w.'
                      group:
                        type: string
                        description: Images of one resource with the same group take the best tag that all of them have.
                      shared:
                        type: boolean
                        description: What has no rule may follow this image's value.
                      paused:
                        type: boolean
                        description: Change nothing.
                      pullSecret:
                        type: string
                        description: 'The login for this image: pullsecret:NAMESPACE/NAME or secret:NAMESPACE/NAME#FIELD.'
                      writeBackMethod:
                        type: string
                        description: argocd (default) edits the Application; git, git:repocreds and git:secret:NAMESPACE/NAME edit the repository that it reads.
                      writeBackTarget:
                        type: string
                        description: 'Under git: origin, helmvalues[:FILE] or kustomization[:DIR]. Default: the override file.'
                      gitRepository:
                        type: string
                        description: The repository of the target, if not the source's.
                      gitBranch:
                        type: string
                        description: BASE, BASE:PUSH or :PUSH.
                      pullRequest:
                        type: string
                        description: Deliver the change only as a pull request on this forge.
                        enum:
                          - github
                          - gitlab
                      pullRequestLabels:
                        type: array
                        description: Labels for that pull request.
                        items:
                          type: string
                      indirect:
                        type: boolean
                        description: The write reaches Argo CD by another way, so target-not-read only warns.
                      source:
                        description: The source to write, by name, chart, path or index.
                        x-kubernetes-int-or-string: true
                        anyOf:
                          - type: integer
                          - type: string
                      helm:
                        type: object
                        description: 'Helm keys in --set syntax. Default: found in the values.'
                        properties:
                          imageName:
                            type: string
                            description: The key of the name.
                          imageTag:
                            type: string
                            description: The key of the tag.
                          imageDigest:
                            type: string
                            description: The key of the digest.
                          imageSpec:
                            type: string
                            description: The key of a whole reference.
                      kustomize:
                        type: object
                        description: The kustomize entry.
                        properties:
                          imageName:
                            type: string
                            description: The name in the manifests that the image replaces.
                      plugin:
                        type: object
                        description: A plugin's variables.
                        properties:
                          imageName:
                            type: string
                            description: The variable of the name.
                          imageTag:
                            type: string
                            description: The variable of the tag.
                          imageSpec:
                            type: string
                            description: The variable of a whole reference.
                      forceUpdate:
                        type: boolean
                        description: Write even if nothing in sight shows that the image is used.
                      path:
                        type: string
                        description: Where any resource keeps a whole reference, in --set syntax; several separated by commas.
                      container:
                        type: string
                        description: Only this container of a workload; init:NAME for an init container.
                      alsoSet:
                        type: array
                        description: 'More keys that take the new tag: Helm keys for a chart, paths otherwise.'
                        items:
                          type: string
                      syncVersionLabel:
                        type: boolean
                        description: Set version labels even if they did not show the old tag.
                      driveRollout:
                        type: boolean
                        description: Have the controller start the syncs that RollingSync would stall on.
                      writer:
                        type: string
                        description: 'A writer by name. Default: chosen by the resource''s kind.'
