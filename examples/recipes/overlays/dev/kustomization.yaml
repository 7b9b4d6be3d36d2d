namespace: dev
resources: [../base]
images:
  - {name: registry.example/shop/api, newTag: 1.0.0}
