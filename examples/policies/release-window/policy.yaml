name: release-window
kind: strategy
language: python
