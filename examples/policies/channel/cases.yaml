name: passes over what is not stable yet
current: 1.0.0
tags:
  - {tag: 1.0.0, annotations: {com.example.channel: stable}}
  - {tag: 1.1.0, annotations: {com.example.channel: stable}}
  - {tag: 1.2.0, annotations: {com.example.channel: beta}}
  - 1.3.0
expect: {status: updated, tag: 1.1.0}
---
name: follows another channel within a constraint
settings: {constraint: 1.x, option.annotation: org.example.track, option.channel: beta}
tags:
  - {tag: 1.2.0, annotations: {org.example.track: beta}}
  - {tag: 2.0.0, annotations: {org.example.track: beta}}
expect: {status: updated, tag: 1.2.0}
---
name: waits while the channel has nothing new
current: 1.2.0
tags:
  - {tag: 1.1.0, annotations: {com.example.channel: stable}}
  - {tag: 1.2.0, annotations: {com.example.channel: beta}}
expect: {status: held, code: no-candidate}
