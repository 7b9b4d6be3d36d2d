apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: root
  namespace: argocd
spec:
  project: default
  destination: {name: in-cluster, namespace: argocd}
  source:
    repoURL: https://git.example/ops/env.git
    path: app-of-apps/apps
