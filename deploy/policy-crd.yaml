apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policies.tagwright.dev
spec:
  group: tagwright.dev
  scope: Namespaced
  # Other projects have a `Policy` too, so `kubectl get policies` may mean theirs.
  names: {kind: Policy, listKind: PolicyList, plural: policies, singular: policy, shortNames: [twpolicy]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .status.kind}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Digest, type: string, jsonPath: .status.digest, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: A strategy, gate or writer that the rules of its namespace can name.
          required: [spec]
          properties:
            spec:
              type: object
              required: [source]
              properties:
                source:
                  type: string
                  description: The reference that `tagwright policy push` prints.
                  maxLength: 1024
                  x-kubernetes-validations:
                    - rule: 'self.trim().matches("^oci://[^@]+@sha256:[0-9a-f]{64}$")'
                      message: give the reference that `tagwright policy push` prints, with `oci://` and the digest
                imagePullSecrets:
                  type: array
                  description: 'Pull secrets of this namespace. Default: those of its ServiceAccount `default`.'
                  maxItems: 10
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, maxLength: 253, pattern: '^[a-z0-9][a-z0-9.-]*$'}
            status:
              type: object
              description: The version that runs, and whether it is the one in the spec.
              properties:
                observedGeneration: {type: integer, format: int64}
                source: {type: string, description: The last version that loaded.}
                digest: {type: string, description: The digest of the version that runs.}
                kind: {type: string, description: '`strategy`, `gate` or `writer`.'}
                summary: {type: string}
                options:
                  type: array
                  description: The NAME of each `option.NAME` that it reads.
                  items: {type: string}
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
