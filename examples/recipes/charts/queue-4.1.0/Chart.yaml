apiVersion: v2
name: queue
version: 4.1.0
appVersion: 2.8.0
