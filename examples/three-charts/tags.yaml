registry.example/shop/web: [3.1.0, 3.2.0, 3.3.0-rc.1, latest]
registry.example/shop/api: [1.0.0, 1.1.0, 1.2.0, 2.0.0]
registry.example/shop/worker: [0.9.4, 0.10.1]
