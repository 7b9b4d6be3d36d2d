apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: api
  namespace: argocd
  annotations:
    argocd-image-updater.argoproj.io/image-list: api=registry.example/shop/api:1.x
    argocd-image-updater.argoproj.io/api.update-strategy: semver
    argocd-image-updater.argoproj.io/api.helm.image-tag: image.tag
spec:
  project: default
  destination: {name: in-cluster, namespace: shop}
  source:
    repoURL: https://charts.example
    chart: api
    targetRevision: 1.0.0
    helm:
      parameters:
        - {name: image.tag, value: 1.0.0, forceString: true}
