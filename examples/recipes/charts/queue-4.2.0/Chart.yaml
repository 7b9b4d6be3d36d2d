apiVersion: v2
name: queue
version: 4.2.0
appVersion: 2.9.0
