backend:
  image:
    tag: 1.0.0
