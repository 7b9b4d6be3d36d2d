apiVersion: v1
kind: Namespace
metadata:
  name: tagwright
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: tagwright, namespace: tagwright}
---
# What the controller does in a namespace that it watches. It holds only where it is bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tagwright}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [tagwright.dev]
    resources: [imagerules, policies]
    verbs: [list, watch]
  - apiGroups: [tagwright.dev]
    resources: [imagerules/status, policies/status]
    verbs: [patch]
  - apiGroups: [argocd-image-updater.argoproj.io]
    resources: [imageupdaters]
    verbs: [list, watch]
  - apiGroups: [argocd-image-updater.argoproj.io]
    resources: [imageupdaters/status]
    verbs: [patch]
  - apiGroups: [image.toolkit.fluxcd.io]
    resources: [imagepolicies, imagerepositories, imageupdateautomations]
    verbs: [list, watch]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # For `pull-secret`, `git:secret:` and Flux's `secretRef`. Add `resourceNames` if you know them.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  # For the pull secrets of a Policy that names none.
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [default]
    verbs: [get]
---
# For tenants. It adds to Kubernetes' roles `edit` and `admin`; a Policy runs only where a grant allows it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tagwright-policy-author
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [tagwright.dev]
    resources: [policies]
    verbs: [get, list, watch, create, update, patch, delete]
---
# Repeat this for each --namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tagwright, namespace: argocd}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tagwright}
subjects: [{kind: ServiceAccount, name: tagwright, namespace: tagwright}]
---
# For a --kind of Flux's. Bind it as above, in the namespaces of the releases and of their sources.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tagwright-flux}
rules:
  - apiGroups: [helm.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io]
    resources: [helmreleases, kustomizations]
    verbs: [get, list, watch, patch]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [get]
  # For `valuesFrom`.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
---
# Argo CD's repository secrets, SSH host keys and TLS authorities.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tagwright-repositories, namespace: argocd}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argocd-ssh-known-hosts-cm, argocd-tls-certs-cm]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tagwright-repositories, namespace: argocd}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tagwright-repositories}
subjects: [{kind: ServiceAccount, name: tagwright, namespace: tagwright}]
---
# The Lease and the history.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tagwright-leader, namespace: tagwright}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tagwright-leader, namespace: tagwright}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tagwright-leader}
subjects: [{kind: ServiceAccount, name: tagwright, namespace: tagwright}]
