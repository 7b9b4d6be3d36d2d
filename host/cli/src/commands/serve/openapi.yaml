openapi: 3.1.0
info:
  title: tagwright
  version: v1
  description: |
    Plans container image updates. The service writes nothing: the caller applies the patches.
    An image that is held, refused or failed is part of a 200. Answers may gain fields.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security:
  - token: []
paths:
  /v1/plan:
    post:
      operationId: plan
      summary: What would change, what would not, and why
      requestBody: {$ref: "#/components/requestBodies/Documents"}
      responses:
        "200":
          description: The plan
          content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}
        <<: &problems
          "400": {$ref: "#/components/responses/Problem"}
          "401": {$ref: "#/components/responses/Problem"}
          "403": {$ref: "#/components/responses/Problem"}
          "408": {$ref: "#/components/responses/Problem"}
          "413": {$ref: "#/components/responses/Problem"}
          "422": {$ref: "#/components/responses/Problem"}
          "429": {$ref: "#/components/responses/Busy"}
          "500": {$ref: "#/components/responses/Problem"}
  /v1/check:
    post:
      operationId: check
      summary: All that can be found without a registry
      requestBody: {$ref: "#/components/requestBodies/Documents"}
      responses:
        "200":
          description: The findings
          content: {application/json: {schema: {$ref: "#/components/schemas/Check"}}}
        <<: *problems
  /v1/select:
    post:
      operationId: select
      summary: The best tag of one image
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SelectRequest"}
            example:
              image: registry.example/shop/api:1.x
              current: 1.0.0
              explain: true
              tags: &tags
                registry.example/shop/api: [1.0.0, 1.2.0, 2.0.0]
      responses:
        "200":
          description: The choice
          content: {application/json: {schema: {$ref: "#/components/schemas/Selection"}}}
        <<: *problems
  /v1/policies:
    get:
      operationId: policies
      summary: The strategies and writers that the caller may use
      responses:
        "200":
          description: The policies, by name
          content: {application/json: {schema: {$ref: "#/components/schemas/PolicyList"}}}
        <<: *problems
  /healthz:
    get:
      operationId: health
      summary: Whether the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /readyz:
    get:
      operationId: readiness
      summary: Whether it takes requests
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: Metrics in Prometheus' text format
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  requestBodies:
    Documents:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/PlanRequest"}
          examples:
            object:
              value:
                explain: true
                mergePatches: true
                tags: *tags
                documents:
                  - apiVersion: v1
                    kind: Pod
                    metadata:
                      name: api
                      annotations:
                        tagwright.dev/image-list: api=registry.example/shop/api:1.x, web=registry.example/shop/web
                    spec:
                      containers:
                        - {name: api, image: "registry.example/shop/api:1.0.0"}
            repository:
              value:
                explain: true
                tags: *tags
                files:
                  https://git.example/ops/env.git:
                    shop/kustomization.yaml: |
                      resources: [pod.yaml]
                      images:
                        - {name: registry.example/shop/api, newTag: 1.0.0}
                    shop/pod.yaml: |
                      {apiVersion: v1, kind: Pod, metadata: {name: api}, spec: {containers: [{name: api, image: registry.example/shop/api}]}}
                documents:
                  - |
                    apiVersion: argoproj.io/v1alpha1
                    kind: Application
                    metadata:
                      name: shop
                      annotations:
                        tagwright.dev/image-list: api=registry.example/shop/api:1.x
                        tagwright.dev/write-back-method: git
                        tagwright.dev/write-back-target: origin
                    spec:
                      source: {repoURL: "https://git.example/ops/env.git", path: shop}
  responses:
    Text:
      description: Plain text
      content: {text/plain: {schema: {type: string}}}
    Problem:
      description: Why there is no answer
      content: &problem {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Busy:
      description: Too many requests are under way
      headers:
        Retry-After: {required: true, description: Seconds, schema: {type: integer}}
      content: *problem
  schemas:
    PlanRequest:
      type: object
      additionalProperties: false
      required: [documents]
      properties:
        documents:
          description: |
            Resources as objects, and YAML texts. In the answer, the object at index N is document N of
            the file `documents`, and the text at index N is the file `documents/N`.
          type: array
          items: {type: [object, string]}
        tags: {$ref: "#/components/schemas/Tags"}
        files:
          description: Texts by their repository's URL, then by path. A path that is not given does not exist.
          type: [object, "null"]
          additionalProperties: {type: object, additionalProperties: {type: string}}
        delivery:
          description: Whether the documents are files, which is the default, or live objects
          enum: [files, cluster, null]
        argocdNamespace: {type: [string, "null"], description: Where Argo CD runs}
        now: {$ref: "#/components/schemas/Now"}
        explain: {type: boolean, description: Adds `places` to each update}
        mergePatches: {type: boolean, description: Adds `mergePatch` to each patch}
    SelectRequest:
      type: object
      additionalProperties: false
      required: [image]
      properties:
        image: {type: string, description: "IMAGE[:CONSTRAINT], as in an image list"}
        current: {type: [string, "null"], description: "The tag in use, perhaps with @DIGEST"}
        strategy: {type: [string, "null"], description: The default is auto}
        settings:
          description: By annotation key, without prefix or alias
          type: [object, "null"]
          additionalProperties: {type: string}
        tags: {$ref: "#/components/schemas/Tags"}
        now: {$ref: "#/components/schemas/Now"}
        explain: {type: boolean, description: Adds `rejected`}
    Now:
      description: The time of the run, as in RFC 3339. The default is the present.
      type: [string, "null"]
      examples: ["2026-06-01T00:00:00Z"]
    Tags:
      description: Tags by repository, as in a tags file. With this, no registry is asked.
      type: [object, "null"]
      additionalProperties:
        type: [array, "null"]
        items:
          anyOf:
            - {$ref: "#/components/schemas/Scalar"}
            - {$ref: "#/components/schemas/Tag"}
    Scalar:
      description: Text. A number with a fraction must be quoted, since 1.10 is not 1.1.
      type: [string, integer, boolean]
    Tag:
      type: object
      required: [tag]
      properties:
        tag: {$ref: "#/components/schemas/Scalar"}
        digest: {type: [string, "null"], description: The other details count only with this}
        created: {type: [string, "null"], description: "The build time, as in RFC 3339"}
        platforms: {type: [array, "null"], items: {type: string, examples: [linux/amd64]}}
        labels: &labels {type: [object, "null"], additionalProperties: {$ref: "#/components/schemas/Scalar"}}
        annotations: *labels
    Plan:
      type: object
      required: [apiVersion, kind, updates, patches, files, repositories, diagnostics]
      properties:
        apiVersion: &version {const: tagwright.dev/v1}
        kind: {const: Plan}
        updates: {type: array, items: {$ref: "#/components/schemas/Update"}}
        patches: {type: array, items: {$ref: "#/components/schemas/Patch"}}
        files: {type: array, items: {$ref: "#/components/schemas/File"}}
        repositories: &repositories {type: array, items: {$ref: "#/components/schemas/Repository"}}
        diagnostics: &diagnostics {type: array, items: {$ref: "#/components/schemas/Diagnostic"}}
    Check:
      type: object
      required: [apiVersion, kind, images, repositories, diagnostics]
      properties:
        apiVersion: *version
        kind: {const: Check}
        images: {type: integer, minimum: 0, description: How many configured images were checked}
        repositories: *repositories
        diagnostics: *diagnostics
    Selection:
      allOf:
        - {$ref: "#/components/schemas/Update"}
        - type: object
          required: [apiVersion, kind, diagnostics]
          properties:
            apiVersion: *version
            kind: {const: Selection}
            rejected:
              type: array
              items: {type: object, required: [tag, reason], properties: {tag: {type: string}, reason: {type: string}}}
            diagnostics: *diagnostics
    Update:
      description: The outcome for one configured image
      type: object
      required: [resource, alias, image, status, code, from, to, reason, policies]
      properties:
        resource: {$ref: "#/components/schemas/Resource"}
        alias: {type: string}
        image: {type: string}
        status: {enum: [updated, current, held, refused, failed]}
        code: {type: [string, "null"], description: "Set if it is held, refused or failed"}
        from: {$ref: "#/components/schemas/Version"}
        to: {$ref: "#/components/schemas/Version"}
        reason: {type: string}
        policies:
          type: array
          items: {type: object, required: [name, digest], properties: {name: {type: string}, digest: {type: string}}}
        places: {type: array, items: {$ref: "#/components/schemas/Place"}}
    Version:
      type: [object, "null"]
      required: [tag, digest]
      properties:
        tag: &text {type: [string, "null"]}
        digest: *text
    Resource:
      type: [object, "null"]
      required: [apiVersion, kind, namespace, name]
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        namespace: *text
        name: {type: string}
    Place:
      description: One use of an image, and the layers that give it a value, lowest first
      type: object
      required: [id, file, line, layers]
      properties:
        id: {type: string}
        file: *text
        line: &line {type: [integer, "null"], minimum: 1}
        layers:
          type: array
          items:
            type: object
            required: [name, file, line, value, wins]
            properties: {name: {type: string}, file: *text, line: *line, value: *text, wins: {type: boolean}}
    Patch:
      type: object
      required: [resource, file, document, jsonPatch]
      properties:
        resource: {$ref: "#/components/schemas/Resource"}
        file: {type: string}
        document: {type: integer, minimum: 0}
        jsonPatch:
          description: RFC 6902. Each replace and remove follows a test of the old value.
          type: array
          items:
            type: object
            required: [op, path]
            properties: {op: {enum: [test, add, replace, remove]}, path: {type: string}, value: {}}
        mergePatch: {description: "RFC 7386, from the resource's root, with its resourceVersion if it has one"}
    File:
      description: A text or a repository's file after the changes, with every other byte kept
      type: object
      required: [name, repository, path, text]
      properties:
        name: {type: string, description: What patches and diagnostics call it}
        repository: {type: [string, "null"], description: Its key in the request's files}
        path: *text
        text: {type: string}
    Repository:
      type: object
      required: [url, commit]
      properties: {url: {type: string}, commit: *text}
    Diagnostic:
      type: object
      required: [severity, code, message, help, file, line]
      properties:
        severity: {enum: [error, warning, note]}
        code: {type: string}
        message: {type: string}
        help: *text
        file: *text
        line: *line
        resource: {$ref: "#/components/schemas/Resource"}
        alias: {type: string}
    PolicyList:
      type: object
      required: [apiVersion, kind, policies]
      properties:
        apiVersion: *version
        kind: {const: PolicyList}
        policies:
          type: array
          items:
            type: object
            required: [name, kind, summary, digest, options, serves]
            properties:
              name: {type: string, description: What rules call it}
              kind: {enum: [strategy, writer]}
              summary: {type: string}
              digest: {type: string}
              options: {type: array, items: {type: string}, description: The NAME of each option.NAME}
              serves: {type: array, items: {type: string}, description: The kinds that a writer claims}
    Problem:
      description: RFC 9457
      type: object
      required: [type, title, status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: Stable and kebab-case}
        detail: {type: string}
