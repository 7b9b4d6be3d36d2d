// Verdicts on candidates. A gate may import `registry`, `evidence`, `resources` and `streaks` from
// "tagwright:policy/NAME@0.1.1".

export * from "./index.js";

export const PASS = { tag: "pass" };

/** It may ship with this digest, which is then written too. */
export const pin = (digest) => ({ tag: "pin", val: digest });

/** It is left out. The reason goes on from the tag: "is not on the stable channel". */
export const unfit = (reason) => ({ tag: "unfit", val: reason });

/** It is left out with a warning. If nothing is taken or waits, the image is held with it. */
export const flagged = (code, message, help = "") => ({ tag: "flagged", val: { code, message, help, blame: null } });

/** It is wanted, but not now. The controller asks again at `until`, which is a Date. */
export const wait = (code, message, until, help = "") => ({
  tag: "wait",
  val: { problem: { code, message, help, blame: null }, until: until ? BigInt(until.getTime()) : null },
});
