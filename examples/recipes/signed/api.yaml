apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
  annotations:
    tagwright.dev/image-list: registry.example/shop/api
    tagwright.dev/verify.identity: regexp:https://git\.example/shop/.*
    tagwright.dev/verify.issuer: https://login.example
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: registry.example/shop/api:1.0.0
