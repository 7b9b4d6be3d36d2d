name: prometheus
kind: writer
language: rust
