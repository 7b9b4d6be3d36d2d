apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - list:
        elements:
          - {env: dev, range: 1.x, tag: 1.0.0}
          - {env: prod, range: 1.1.x, tag: 1.0.0}
  template:
    metadata:
      name: 'shop-{{ .env }}'
      annotations:
        tagwright.dev/image-list: 'registry.example/shop/api:{{ .range }}'
    spec:
      project: default
      destination: {name: in-cluster, namespace: 'shop-{{ .env }}'}
      source:
        repoURL: https://charts.example
        chart: api
        targetRevision: 1.0.0
        helm:
          parameters:
            - {name: image.tag, value: '{{ .tag }}', forceString: true}
