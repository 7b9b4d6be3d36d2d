// Putting tags in order.

export * from "./index.js";

/** Compares numbers, strings, or arrays of them from the left. */
export function compare(a, b) {
  if (!Array.isArray(a)) return Number(a > b) - Number(a < b);
  const at = a.findIndex((item, index) => index < b.length && compare(item, b[index]) !== 0);
  return at < 0 ? compare(a.length, b.length) : compare(a[at], b[at]);
}

const lines = (text) => text.split("\n").slice(0, -1);

/** What to order each tag by: the part that the rule's `extract` picks, or else the tag. */
export const keys = (query) => lines(query.keys ?? query.tags);

/**
 * Ranks the tags by a key, greatest first. A tag whose key is undefined is no candidate, nor is one
 * whose key fails `eligible`; as the current tag, the latter still prevents a downgrade. Among equal
 * keys the current tag comes first, then the greatest name.
 */
export function rankBy(query, key, reason, eligible = () => true) {
  const tags = lines(query.tags);
  const current = query.current?.key == null ? undefined : key(query.current.key);
  const standing = (value) =>
    current == null ? "unknown" : ["below", "level", "above"][compare(value, current) + 1];
  const candidates = keys(query)
    .map((text, index) => [key(text), tags[index] === query.current?.tag, tags[index], index])
    .filter(([value]) => value != null && eligible(value))
    .sort((a, b) => compare(b, a))
    .slice(0, query.limit)
    .map(([value, , , index]) => ({ index, standing: standing(value), tied: false }));
  return { candidates, rejected: [], reason, more: [] };
}
