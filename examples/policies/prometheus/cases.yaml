name: moves the image and the version together
image: registry.example/prometheus
tags: [v3.4.0, v3.5.1, v4.0.0]
manifest: |
  apiVersion: monitoring.coreos.com/v1
  kind: Prometheus
  metadata:
    name: main
    annotations:
      tagwright.dev/image-list: registry.example/prometheus:3.x
  spec:
    image: registry.example/prometheus:v3.4.0
    version: v3.4.0
expect:
  status: updated
  changes:
    - "image: registry.example/prometheus:v3.5.1"
    - "version: v3.5.1"
---
name: adds the version, without the variant
image: registry.example/prometheus
tags: [v3.4.0-distroless, v3.5.1-distroless, v3.6.0]
manifest: |
  apiVersion: monitoring.coreos.com/v1
  kind: Prometheus
  metadata:
    name: main
    annotations:
      tagwright.dev/image-list: registry.example/prometheus
      tagwright.dev/update-strategy: variant
  spec:
    image: registry.example/prometheus:v3.4.0-distroless
expect:
  status: updated
  changes:
    - "image: registry.example/prometheus:v3.5.1-distroless"
    - "version: v3.5.1"
---
name: leaves another image alone
image: registry.example/prometheus
tags: [v3.5.1]
manifest: |
  apiVersion: monitoring.coreos.com/v1
  kind: Alertmanager
  metadata:
    name: main
    annotations:
      tagwright.dev/image-list: registry.example/prometheus
  spec:
    image: registry.example/alertmanager:v0.28.0
expect: {status: refused, code: image-not-found}
