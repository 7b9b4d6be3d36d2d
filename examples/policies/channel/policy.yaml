name: channel
kind: strategy
language: rust
