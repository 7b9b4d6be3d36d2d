name: release-window
kind: gate
language: python
