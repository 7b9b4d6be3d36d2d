apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: staging
  annotations:
    tagwright.dev/image-list: registry.example/shop/api
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: registry.example/shop/api:1.1.0
