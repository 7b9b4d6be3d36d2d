apiVersion: tagwright.dev/v1
kind: Config
rules:
  - match: {type: image}
  - match: {paths: [prod]}
    constraint: 1.1.x
