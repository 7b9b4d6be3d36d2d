apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: charts
spec:
  interval: 1h
  url: https://charts.example
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: api
  annotations:
    tagwright.dev/image-list: registry.example/shop/api:1.x
spec:
  interval: 1h
  chart:
    spec:
      chart: api
      version: 1.0.0
      sourceRef: {kind: HelmRepository, name: charts}
  values:
    image:
      tag: 1.0.0
