versions:
  api: 1.0.0
