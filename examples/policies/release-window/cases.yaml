name: updates on a Tuesday morning
now: 2026-06-02T10:00:00Z
current: 1.9.0
tags: [1.9.0, 1.10.0, 2.0.0-rc.1]
expect: {status: updated, tag: 1.10.0}
---
name: waits on a Friday
now: 2026-06-05T10:00:00Z
current: 1.9.0
tags: [1.9.0, 1.10.0]
expect: {status: held, code: outside-window}
---
name: waits after the last hour
now: 2026-06-02T16:00:00Z
current: 1.9.0
tags: [1.9.0, 1.10.0]
expect: {status: held, code: outside-window}
---
name: waits in a freeze
now: 2026-12-22T10:00:00Z
settings: {option.freeze: "2026-11-27, 2026-12-19..2027-01-03"}
current: 1.9.0
tags: [1.9.0, 1.10.0]
expect: {status: held, code: release-freeze}
---
name: says nothing when there is nothing to wait for
now: 2026-06-06T03:00:00Z
current: 1.10.0
tags: [1.9.0, 1.10.0]
expect: {status: current}
---
name: refuses a day that does not exist
settings: {option.days: mon..fry}
tags: [1.9.0]
expect: {status: refused, code: invalid-rule}
