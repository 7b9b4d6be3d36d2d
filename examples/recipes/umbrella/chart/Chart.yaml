apiVersion: v2
name: shop
version: 1.0.0
dependencies:
  - {name: api, alias: backend, version: 1.0.0, repository: https://charts.example}
