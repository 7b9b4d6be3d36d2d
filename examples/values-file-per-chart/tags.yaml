registry.example/shop/api: [1.0.0, 1.1.0, 1.2.0]
registry.example/shop/worker: [0.9.4, 0.10.1]
