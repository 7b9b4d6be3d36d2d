apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: api
  namespace: argocd
  annotations:
    tagwright.dev/image-list: registry.example/shop/api:1.x
    tagwright.dev/write-back-method: git
    tagwright.dev/write-back-target: origin
spec:
  project: default
  destination: {name: in-cluster, namespace: shop}
  source:
    repoURL: https://charts.example
    chart: api
    targetRevision: 1.0.0
    helm:
      valuesObject:
        image:
          tag: {{ .Values.versions.api | quote }}
