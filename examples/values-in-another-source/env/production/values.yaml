replicas: 3
image:
  tag: 1.1.0
