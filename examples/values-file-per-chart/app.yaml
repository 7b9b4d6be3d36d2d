apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  annotations:
    tagwright.dev/image-list: api=registry.example/shop/api, worker=registry.example/shop/worker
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
      path: chart
      helm:
        releaseName: front
        valueFiles: [../production/front.yaml]
    - repoURL: https://git.example/ops/env.git
      targetRevision: main
      path: chart
      helm:
        releaseName: back
        valueFiles: [../production/back.yaml]
