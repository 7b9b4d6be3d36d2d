// Putting tags in order. Versions and their ranges are in version.js and constraint.js.

import { Version } from "./version.js";

export * from "./index.js";

/** Compares numbers, strings, versions, or arrays of them from the left. */
export function compare(a, b) {
  if (typeof a !== "object" || !Array.isArray(a)) return a < b ? -1 : a > b ? 1 : 0;
  for (let at = 0; at < a.length && at < b.length; at++) {
    const order = a[at] === b[at] ? 0 : compare(a[at], b[at]);
    if (order !== 0) return order;
  }
  return compare(a.length, b.length);
}

/** A key that compares the same with less fuel. A sort compares each key many times. */
function simplify(key) {
  if (key instanceof Version) return key.order;
  return Array.isArray(key) ? key.map(simplify) : key;
}

/** Sorts entries by `value`, and then by the text `tie`. */
function greatestFirst(entries) {
  if (!entries.every((entry) => typeof entry.value === "string")) {
    return entries.sort((a, b) => compare(b.value, a.value) || compare(b.tie, a.tie));
  }
  // Without a function to call, a sort takes a tenth of the fuel.
  const byText = new Map();
  entries.forEach((entry) => byText.set(`${entry.value}\0${entry.tie}`, entry));
  const texts = [...byText.keys()].sort().reverse();
  return texts.map((text) => byText.get(text));
}

const lines = (text) => text.split("\n").slice(0, -1);

/** What to order each tag by: the part that the rule's `extract` picks, or else the tag. */
export const keys = (query) => lines(query.keys ?? query.tags);

/**
 * Ranks the tags by a key, greatest first. A tag whose key is undefined is no candidate, nor is one
 * whose key fails `eligible`; as the current tag, the latter still prevents a downgrade, and `--explain`
 * gives `whyNot` for it. Among equal keys the current tag comes first, then the greatest name.
 */
export function rankBy(query, key, reason, eligible = () => true, whyNot = "is not eligible") {
  const tags = lines(query.tags);
  const entries = [];
  const rejected = [];
  keys(query).forEach((text, index) => {
    const value = key(text);
    if (value == null) return;
    if (eligible(value)) {
      const tag = tags[index];
      entries.push({ value: simplify(value), tie: (tag === query.current?.tag ? "1" : "0") + tag, index });
    } else if (query.explain) {
      rejected.push([index, whyNot]);
    }
  });

  const current = query.current?.key == null ? undefined : simplify(key(query.current.key));
  const standing = (value) =>
    current == null ? "unknown" : ["below", "level", "above"][compare(value, current) + 1];
  const candidates = greatestFirst(entries)
    .slice(0, query.limit)
    .map(({ value, index }) => ({ index, standing: standing(value), tied: false }));
  return { candidates, rejected, reason, more: [] };
}
