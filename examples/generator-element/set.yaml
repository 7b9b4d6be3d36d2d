apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - matrix:
        generators:
          - list:
              elements:
                - image: registry.example/shop/api:1.0.0
          - list:
              elements: [{region: asia}, {region: europe}]
  strategy:
    type: RollingSync
    rollingSync:
      steps:
        - matchExpressions: [{key: region, operator: In, values: [asia]}]
        - matchExpressions: [{key: region, operator: In, values: [europe]}]
  template:
    metadata:
      name: 'shop-{{.region}}'
      labels: {region: '{{.region}}'}
      annotations:
        tagwright.dev/image-list: api=registry.example/shop/api
    spec:
      project: default
      destination: {name: '{{.region}}', namespace: shop}
      sources:
        - repoURL: https://charts.example
          chart: service
          targetRevision: 2.0.3
          helm:
            values: |
              image: "{{ .image }}"
