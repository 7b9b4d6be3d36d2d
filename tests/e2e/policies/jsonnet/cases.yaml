name: writes the tag in Jsonnet
tags: [1.0.0, 1.10.0]
repos: {"https://git.example/ops/env.git": env}
manifest: |
  apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    name: shop
    annotations: {tagwright.dev/image-list: registry.example/app}
  spec:
    source: {repoURL: "https://git.example/ops/env.git", path: shop, directory: {jsonnet: {}}}
expect:
  status: updated
  changes: ["local tag = '1.10.0';"]
---
name: leaves Helm to the built-in writer
tags: [1.0.0, 1.10.0]
manifest: |
  apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata:
    name: shop
    annotations: {tagwright.dev/image-list: registry.example/app}
  spec:
    source:
      repoURL: https://charts.example
      chart: shop
      targetRevision: 1.0.0
      helm:
        valuesObject:
          image:
            repository: registry.example/app
            tag: 1.0.0
expect:
  status: updated
  writer: argocd
  changes: ["tag: 1.10.0"]
