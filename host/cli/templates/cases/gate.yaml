name: leaves out a first release
current: 1.0.1
tags: [1.0.1, 1.0.2, 1.1.0]
expect: {status: updated, tag: 1.0.2}
---
name: takes the best that has had a patch
current: 1.0.1
tags: [1.0.1, 1.0.2, 1.1.0, 1.1.1]
expect: {status: updated, tag: 1.1.1}
---
name: waits while its option says so
settings: {option.hold: the audit}
current: 1.0.1
tags: [1.0.1, 1.0.2]
expect: {status: held, code: on-hold}
