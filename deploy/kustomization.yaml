# The controller, in a namespace of its own, for the Applications in `argocd`. See docs/operating.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crd.yaml
  - policy-crd.yaml
  - rbac.yaml
  - controller.yaml
images:
  # Build deploy/Dockerfile, push it, and name it here.
  - name: tagwright
    newName: registry.example/tagwright
    newTag: 0.1.0
