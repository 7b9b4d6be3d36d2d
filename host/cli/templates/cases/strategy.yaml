name: takes the highest build
current: build-9
tags: [build-9, build-41, latest]
expect: {status: updated, tag: build-41}
---
name: reads its option
settings: {option.prefix: nightly-}
tags: [build-41, nightly-7]
expect: {status: updated, tag: nightly-7}
---
name: does not go back
current: build-50
tags: [build-9, build-41]
expect: {status: held, code: would-downgrade}
---
name: stays within the constraint
settings: {constraint: 1.x}
tags: [build-1.4.2, build-2.0.0]
expect: {status: updated, tag: build-1.4.2}
