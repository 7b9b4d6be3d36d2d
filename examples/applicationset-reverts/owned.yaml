apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-east
  namespace: argocd
  ownerReferences:
    - {apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: shop, uid: "1", controller: true}
  annotations:
    tagwright.dev/image-list: api=registry.example/shop/api
    tagwright.dev/api.helm.image-tag: image.tag
spec:
  project: default
  destination: {name: east, namespace: shop}
  source:
    repoURL: https://charts.example
    chart: service
    targetRevision: 2.0.3
status:
  sourceType: Helm
  summary:
    images: [registry.example/shop/api:1.0.0]
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  generators:
    - clusters: {}
  template:
    metadata:
      name: 'shop-{{name}}'
      annotations:
        tagwright.dev/image-list: api=registry.example/shop/api
        tagwright.dev/api.helm.image-tag: image.tag
    spec:
      project: default
      destination: {name: '{{name}}', namespace: shop}
      source:
        repoURL: https://charts.example
        chart: service
        targetRevision: 2.0.3
