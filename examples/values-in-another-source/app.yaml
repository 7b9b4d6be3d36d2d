apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  annotations:
    tagwright.dev/image-list: api=registry.example/shop/api
    tagwright.dev/write-back-method: git
    tagwright.dev/write-back-target: origin
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
  sources:
    - repoURL: https://git.example/ops/env.git
      targetRevision: main
      ref: env
    - repoURL: https://charts.example
      chart: service
      targetRevision: 2.0.3
      from:
        - sourcePath: $env/production
          destinationPath: copied
      helm:
        valueFiles:
          - $env/common.yaml
          - secrets://copied/secrets.yaml
          - copied/values.yaml
