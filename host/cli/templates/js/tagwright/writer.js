// Reading and editing documents.

import { read } from "tagwright:policy/documents@0.1.1";
import { refused } from "./index.js";

export * from "./index.js";

/** Throw this to leave a subject to the next writer for its kind. */
export const declined = (reason) => refused("declined", reason);

/** What `expand` returns for a resource that generates no others. */
export const itself = () => [{ json: null, pointer: "", images: [], stop: null, memo: "" }];

/** The value at a JSON pointer in the target's resource. */
export const at = (target, pointer) => ({ document: { tag: "input", val: target.input }, pointer, inner: [] });

function readOne(location) {
  const [{ tag, val }] = read([location]);
  if (tag === "err") throw { tag: "refused", val };
  return val;
}

/** The resource that the rule is on: the generated one, or else the input. */
export const resource = (target) => JSON.parse(target.subject.json ?? readOne(at(target, ""))?.json ?? "null");

/** A scalar as it is written, so that `1.10` is not `1.1`. Undefined if there is none. */
export function readText(location) {
  const found = readOne(location);
  if (found == null) return undefined;
  const value = JSON.parse(found.json);
  return typeof value === "string" ? value : found.spellings.find(([pointer]) => pointer === "")?.[1];
}

/** A file of a repository, named from its root. */
export const file = (repository, revision, name) => ({ tag: "file", val: [{ repository, revision, name }, 0] });

/** The text of a file that is not YAML or JSON, with this run's edits. Undefined if there is no such file. */
export const textOf = (document) => readText({ document, pointer: "/~text", inner: [] });

/** The place of `text.slice(start, end)`, where `text` is what `textOf` gave in this call. */
export function span(document, text, start, end) {
  // The host counts bytes of UTF-8.
  const bytes = (index) => encodeURIComponent(text.slice(0, index)).replace(/%../g, "%").length;
  return { document, pointer: `/~text/${bytes(start)}-${bytes(end)}`, inner: [] };
}

/** Sets a value. The host adds quotes where needed, but not in a span, and keeps every other byte. */
export const edit = (location, value) => ({ at: location, json: JSON.stringify(value) });
