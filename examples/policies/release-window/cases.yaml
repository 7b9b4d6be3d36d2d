name: updates on a Tuesday morning, with the strategy's own guards
now: 2026-06-02T10:00:00Z
current: 1.9.0
tags: [1.9.0, 1.10.0, 2.0.0-rc.1, 20240101]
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
name: says nothing when there is nothing to wait for
now: 2026-06-06T03:00:00Z
current: 1.10.0
tags: [1.9.0, 1.10.0]
expect: {status: current}
