// Ranges of versions, as the built-in `semver` strategy reads them. The oddities are those of
// Masterminds/semver 3.4, because a range must mean here what it means in other updaters.

import { invalidSetting, setting } from "./index.js";
import { Version } from "./version.js";

const OPERATOR = /^\p{White_Space}*(!=|>=|=>|<=|=<|~>|[=><~^])?/u;
const WORD = /^\p{White_Space}*([^,\p{White_Space}]*)\p{White_Space}*/u;
const HYPHEN = /^-\p{White_Space}/u;
const BOUND = /^v?((?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2})([-+].*)?$/;
const SPELLINGS = { "=>": ">=", "=<": "<=", "~>": "~" };

// Tests are joined once, because `every` and `some` take more fuel than the tests themselves.
const both = (first, second) => (version) => first(version) && second(version);
const either = (first, second) => (version) => first(version) || second(version);

/** Why a text is not a range of versions. */
export class ConstraintError extends Error {
  name = "ConstraintError";
}

/** A range of versions: `1.x`, `~1.4`, `>=1.2, <2 || 3.1 - 3.4`. */
export class Constraint {
  #text;
  #groups;
  #admits;

  /** A rule's `constraint` setting, or else `*`. One that is no range refuses the image with `invalid-rule`. */
  static of(rule) {
    const text = setting(rule, "constraint") || "*";
    try {
      return new Constraint(text);
    } catch (error) {
      if (!(error instanceof ConstraintError)) throw error;
      throw invalidSetting(
        "constraint",
        `\`${text}\` is not a range of versions: ${error.message}`,
        "write a range such as `1.x`, `~1.4` or `>=1.2, <2`; to track one tag, use the `digest` strategy",
      );
    }
  }

  /** Throws a ConstraintError if the text is no range. */
  constructor(text) {
    this.#text = text;
    this.#groups = text.split("||").map(readGroup);
    this.#admits = this.#groups.map((group) => group.admits).reduce(either);
  }

  /** Whether a version is within it. A prerelease is only if a term beside it names one: `1.x-0`. */
  admits(version) {
    return this.#admits(version);
  }

  /** As `admits`, but where no term names a prerelease, a prerelease counts as its release. */
  admitsAsRelease(version) {
    const release = version.release();
    return this.#groups.some((group) => group.holds(group.namesPrerelease ? version : release));
  }

  /** Whether any term names a prerelease. */
  namesPrerelease() {
    return this.#groups.some((group) => group.namesPrerelease);
  }

  toString() {
    return this.#text;
  }
}

/** Terms that must all hold. */
function readGroup(text) {
  const terms = [];
  let rest = text;
  const take = (pattern) => {
    const match = pattern.exec(rest);
    rest = rest.slice(match[0].length);
    return match[1];
  };
  for (;;) {
    const sign = take(OPERATOR);
    const bound = readBound(take(WORD));
    if (!sign && HYPHEN.test(rest)) {
      take(HYPHEN);
      terms.push([">=", bound], ["<=", readBound(take(WORD))]);
    } else {
      terms.push([SPELLINGS[sign] ?? sign ?? "=", bound]);
    }
    if (rest === "") break;
    take(/^,?/);
  }
  const namesPrerelease = terms.some(([, bound]) => bound.prerelease !== "");
  const holds = terms.map(([operator, bound]) => testOf(operator, bound)).reduce(both);
  return { namesPrerelease, holds, admits: namesPrerelease ? holds : (it) => !it.prerelease && holds(it) };
}

/** A version that may have wildcards. `parts` counts the numbers before the first, and the rest are 0. */
function readBound(word) {
  const [, core, suffix = ""] = BOUND.exec(word) ?? [];
  // The numbers after a wildcard do not count, but they must be valid.
  if (!core || !Version.parse(core.replace(/[xX*]/g, "0") + suffix)) {
    throw new ConstraintError(word ? `expected a version, found \`${word}\`` : "a version is missing");
  }
  const numbers = core.split(/[xX*]/)[0].split(".").filter(Boolean);
  const bound = Version.parse((numbers.join(".") || "0") + suffix);
  bound.parts = numbers.length;
  return bound;
}

/** The function that says whether a term holds for a version. */
function testOf(operator, { major, minor, patch, parts, prerelease, order }) {
  const sameMajor = (it) => it.major === major;
  const sameMinor = (it) => it.major === major && it.minor === minor;
  const samePatch = (it) => sameMinor(it) && it.patch === patch;
  const laterMinor = (it) => it.major > major || (it.major === major && it.minor > minor);
  const atLeast = (it) => it.order >= order;
  const upwardsIn = (isInLine) => (it) => isInLine(it) && it.order >= order;

  switch (operator) {
    case ">=":
      return atLeast;
    case "<":
      return (it) => it.order < order;
    case ">":
      if (parts === 1) return (it) => it.major > major;
      return parts === 2 ? laterMinor : (it) => it.order > order;
    case "<=":
      if (parts === 1) return (it) => it.major <= major;
      return parts === 3 ? (it) => it.order <= order : (it) => !laterMinor(it);
    case "!=":
      if (parts === 1) return (it) => !sameMajor(it);
      return parts === 2 ? (it) => !sameMinor(it) || it.prerelease !== prerelease : (it) => it.order !== order;
    case "^":
      if (parts === 1 || major > 0) return upwardsIn(sameMajor);
      return upwardsIn(parts === 2 || minor > 0 ? sameMinor : samePatch);
    default: // `=` and `~`
      if (operator === "=" && parts === 3) return (it) => it.order === order;
      if (parts === 1) return upwardsIn(sameMajor);
      return parts !== 2 && major === 0 && minor === 0 && patch === 0 ? atLeast : upwardsIn(sameMinor);
  }
}
