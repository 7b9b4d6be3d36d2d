resources: [../base, queue.yaml]
images:
  - name: registry.example/shop/api
    newTag: 1.4.0
