apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: charts
spec:
  url: https://charts.example
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: queue
spec:
  chart:
    spec:
      chart: queue
      version: 4.1.0
      sourceRef: {kind: HelmRepository, name: charts}
