// Reading and editing documents.

import { read } from "tagwright:policy/documents@0.1.1";

export * from "./index.js";

/** What `expand` returns for a resource that generates no others. */
export const itself = () => [{ json: null, pointer: "", images: [], stop: null, memo: "" }];

/** The value at a JSON pointer in the target's resource. */
export const at = (target, pointer) => ({ document: { tag: "input", val: target.input }, pointer, inner: [] });

/** A scalar as it is written, so that `1.10` is not `1.1`. Undefined if there is none. */
export function readText(location) {
  const [{ tag, val }] = read([location]);
  if (tag === "err") throw { tag: "refused", val };
  if (val == null) return undefined;
  const value = JSON.parse(val.json);
  return typeof value === "string" ? value : val.spellings.find(([pointer]) => pointer === "")?.[1];
}

/** Sets a value. The host adds quotes where needed, and keeps every other byte. */
export const edit = (location, value) => ({ at: location, json: JSON.stringify(value) });
