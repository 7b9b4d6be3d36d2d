registry.example/shop/api: [1.0.0, 1.1.0, 1.2.0]
