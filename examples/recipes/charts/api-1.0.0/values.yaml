image:
  repository: registry.example/shop/api
  tag: ""
