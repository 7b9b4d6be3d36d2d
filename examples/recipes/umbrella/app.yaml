apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  annotations:
    tagwright.dev/image-list: registry.example/shop/api:1.x
    tagwright.dev/write-back-method: git
    tagwright.dev/write-back-target: origin
spec:
  project: default
  destination: {name: in-cluster, namespace: shop}
  source:
    repoURL: https://git.example/ops/env.git
    path: umbrella/chart
