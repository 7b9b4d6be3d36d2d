name: takes the latest patch of the minor before the newest
current: 1.8.0
tags: [1.8.0, 1.9.0, 1.9.4, 1.10.0, 1.10.1, 1.11.0-rc.1, latest]
expect: {status: updated, tag: 1.9.4}
---
name: stays on the old major until the new one has a second minor
current: 1.9.4
tags: [1.9.4, 1.10.1, 2.0.3]
expect: {status: updated, tag: 1.10.1}
---
name: does not go back from the newest
current: 1.10.0
tags: [1.9.4, 1.10.0]
expect: {status: held, code: would-downgrade}
---
name: waits while there is one minor
tags: [1.0.0, 1.0.1]
expect: {status: held, code: no-candidate}
---
name: counts back from the newest within the constraint
current: 1.8.0
settings: {constraint: 1.x}
tags: [1.8.0, 1.9.4, 1.10.1, 2.0.3, 2.1.0]
expect: {status: updated, tag: 1.9.4}
---
name: does not go back into the constraint
current: 2.0.3
settings: {constraint: 1.x}
tags: [1.9.4, 1.10.1, 2.0.3]
expect: {status: held, code: would-downgrade}
---
name: refuses a constraint that is no range
settings: {constraint: 1.y}
tags: [1.9.4, 1.10.1]
expect: {status: refused, code: invalid-rule}
