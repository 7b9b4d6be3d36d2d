name: writes the version
image: registry.example/db
tags: ["16.1", "16.10", "17.0"]
manifest: |
  apiVersion: db.example/v1
  kind: Database
  metadata:
    name: orders
    annotations:
      tagwright.dev/image-list: registry.example/db:16.x
      tagwright.dev/writer: __NAME__
  spec:
    version: "16.1" # stays a string
expect:
  status: updated
  tag: "16.10"
  changes:
    - 'version: "16.10" # stays a string'
---
name: does not invent a version
image: registry.example/db
tags: ["16.1"]
manifest: |
  apiVersion: db.example/v1
  kind: Database
  metadata:
    name: orders
    annotations:
      tagwright.dev/image-list: registry.example/db
      tagwright.dev/writer: __NAME__
  spec: {}
expect: {status: refused, code: image-not-found}
