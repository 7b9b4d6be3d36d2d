registry.example/shop/api:
  - 1.0.0
  - tag: 1.1.0
    digest: sha256:4f53cda18c2baa0c0354bb5f9a3ecbe5ed12ab4d8e11ba873c2f11161202b945
    signed: true
  - tag: 1.2.0
    digest: sha256:9b1f6f0c0a5d4c0f6a7f4b1f2f0e8d3c5b6a79881726354453627180a9b8c7d6
    signed: false
https://charts.example/queue: [4.1.0, 4.2.0, 5.0.0]
https://charts.example/api: [1.0.0]
