// Helpers for tagwright policies. The interface is in wit/policy.wit.
// `console` writes to the policy's log, and `Date.now()` is the time of the run.

/** A setting by its annotation key: `constraint`, `option.prefix`. Undefined if it is unset. */
export const setting = (rule, key) => rule.settings.find(([other]) => other === key)?.[1];

const stop = (tag, code, message, help = "", blame = null) => ({ tag, val: { code, message, help, blame } });

/** Throw this for a deliberate wait. */
export const held = (code, message, help) => stop("held", code, message, help);

/** Throw this if the configuration cannot work. */
export const refused = (code, message, help) => stop("refused", code, message, help);

/** Throw this for a value that cannot work. The message points at its line. */
export const invalidSetting = (key, message, help) =>
  stop("refused", "invalid-rule", message, help, { tag: "setting", val: key });
