apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  annotations:
    tagwright.dev/image-list: >-
      web=registry.example/shop/web,
      api=registry.example/shop/api:1.x,
      worker=registry.example/shop/worker
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
  sources:
    - repoURL: https://charts.example
      chart: frontend
      targetRevision: 4.1.0
      helm:
        valuesObject:
          image: registry.example/shop/web:3.1.0
    - repoURL: https://charts.example
      chart: service
      targetRevision: 2.0.3
      helm:
        values: |
          image: registry.example/shop/api:1.0.0 # 2.x needs the new schema
    - repoURL: https://charts.example
      chart: queue-consumer
      targetRevision: 1.5.2
      helm:
        parameters:
          - name: image
            value: "registry.example/shop/worker:0.9.4"
