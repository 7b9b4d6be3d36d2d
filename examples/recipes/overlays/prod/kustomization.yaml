namespace: prod
resources: [../base]
images:
  - {name: registry.example/shop/api, newTag: 1.0.0}
