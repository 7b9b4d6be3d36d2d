image:
  repository: registry.example/shop/api
  tag: 1.0.0
