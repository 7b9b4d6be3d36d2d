apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  labels:
    app.kubernetes.io/version: 1.0.0
  annotations:
    tagwright.dev/image-list: api=registry.example/shop/api
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels:
        app: api
        app.kubernetes.io/version: 1.0.0
    spec:
      containers:
        - name: api
          image: registry.example/shop/api:1.0.0
