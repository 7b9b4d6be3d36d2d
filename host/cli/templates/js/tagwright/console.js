// `console`, which QuickJS lacks. `tagwright policy build` loads this before the policy.

// The host keeps 4,096 bytes of a line, so showing more would only burn fuel.
const MOST_VALUES = 500;
const MOST_DEPTH = 8;

/** Any value as text, much as it would be written in code. */
function show(root) {
  let budget = MOST_VALUES;

  function list(items, showItem) {
    const shown = [];
    for (const item of items) {
      if (budget <= 0) return [...shown, "…"].join(", ");
      shown.push(showItem(item));
    }
    return shown.join(", ");
  }

  function showObject(value, inner) {
    if (Array.isArray(value) || ArrayBuffer.isView(value)) return `[${list(value, inner)}]`;
    if (value instanceof Set) return `Set {${list(value, inner)}}`;
    if (value instanceof Map) return `Map {${list(value, (pair) => pair.map(inner).join(" => "))}}`;
    if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
    if (value instanceof Error) return `${value}\n${value.stack ?? ""}`.trimEnd();
    const hasOwnText = typeof value.toString === "function" && value.toString !== Object.prototype.toString;
    if (hasOwnText) return String(value);
    return `{${list(Object.keys(value), (key) => `${key}: ${inner(value[key])}`)}}`;
  }

  function showValue(value, parents) {
    budget -= 1;
    if (typeof value === "string") return parents.length > 0 ? JSON.stringify(value) : value;
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "function") return "[Function]";
    if (typeof value !== "object" || value === null) return String(value);
    if (parents.includes(value)) return "[Circular]";
    if (parents.length === MOST_DEPTH) return "…";
    try {
      return showObject(value, (item) => showValue(item, [...parents, value]));
    } catch {
      // A getter or a proxy threw, and a line in the log must not fail the call.
      return "[Unreadable]";
    }
  }

  return showValue(root, []);
}

// The top level of a module runs once, in the build, where there is no host to write to.
const waiting = [];
let write;

const flush = () => write && waiting.splice(0).forEach((line) => write(line));

function print(...values) {
  // Half of a surrogate pair cannot be passed to the host.
  waiting.push(values.map(show).join(" ").toWellFormed());
  flush();
}

const PRINTING = "debug dir dirxml error group groupCollapsed info log table trace warn".split(" ");
const IDLE = "clear count countReset groupEnd time timeEnd timeLog".split(" ");

globalThis.console = Object.fromEntries([
  ...PRINTING.map((name) => [name, print]),
  ...IDLE.map((name) => [name, () => {}]),
  ["assert", (holds, ...values) => (holds ? undefined : print("Assertion failed:", ...values))],
]);

/** Writes to `log` from now on. What the policy logged as it was loaded opens the log of each call. */
export function connect(log, policy) {
  write = log;
  if (waiting.length === 0) return;
  for (const exported of Object.values(policy).filter((it) => it?.constructor === Object)) {
    for (const [name, original] of Object.entries(exported).filter(([, it]) => typeof it === "function")) {
      Reflect.set(exported, name, (...parameters) => {
        flush();
        return original.apply(exported, parameters);
      });
    }
  }
}
