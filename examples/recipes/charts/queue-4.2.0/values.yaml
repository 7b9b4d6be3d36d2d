image:
  repository: registry.example/queue
  tag: ""
