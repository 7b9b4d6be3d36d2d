apiVersion: v2
name: api
version: 1.0.0
appVersion: 1.0.0
