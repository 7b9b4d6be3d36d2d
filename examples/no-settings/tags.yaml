registry.example/shop/api: [1.4.0, 1.4.2, 1.6.0, latest]
postgres: ["16.2-alpine", "16.4-alpine", "16.4", "17.0-alpine"]
https://charts.example/queue: [4.1.0, 4.1.3, 5.0.0]
