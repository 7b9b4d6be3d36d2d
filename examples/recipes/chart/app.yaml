apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: queue
  namespace: argocd
  annotations:
    tagwright.dev/chart-list: queue:4.x
spec:
  project: default
  destination: {name: in-cluster, namespace: shop}
  source:
    repoURL: https://charts.example
    chart: queue
    targetRevision: 4.1.0
