apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  generators:
    - list:
        elements: [{name: east}]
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
        helm:
          parameters:
            - name: image.tag
              value: '{{image.tag}}'
