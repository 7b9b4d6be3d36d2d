image:
  repository: registry.example/shop/worker
  tag: 0.9.4
