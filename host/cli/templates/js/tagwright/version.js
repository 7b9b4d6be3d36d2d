// Versions as tags spell them.

const NUMBER = "0*(0|[1-9]\\d{0,19})";
const IDENTIFIERS = "[\\dA-Za-z-]+(?:\\.[\\dA-Za-z-]+)*";
const VERSION = new RegExp(
  `^v?${NUMBER}(?:\\.${NUMBER}(?:\\.${NUMBER})?)?(?:-(${IDENTIFIERS}))?(?:\\+${IDENTIFIERS})?$`,
);
const PADDED_IDENTIFIER = /(?:^|\.)0\d+(?:\.|$)/;
const DIGITS = /^\d+$/;
const LETTERS = [..."abcdefghijklmnopqrstu"];

/** Every number must fit in 64 bits. */
const fits = (digits) => digits.length < 20 || BigInt(digits) < 2n ** 64n;

/** Numbers sort as text once each is led by a letter for its length. */
const numberOrder = (digits) => LETTERS[digits.length] + digits;

function exactly(digits) {
  if (digits.length < 16) return +digits;
  return Number.isSafeInteger(+digits) ? +digits : BigInt(digits);
}

/** Numbers sort before words. */
const identifierOrder = (text) => (DIGITS.test(text) && fits(text) ? numberOrder(text) : `z${text}`);

/**
 * `[v]N[.N[.N]][-prerelease][+build]`. Missing parts are 0, and leading zeros are fine.
 *
 * `<` and `>` compare versions as SemVer 2 says. For equality use `equals`, by which `1.2` is `v1.2.0`.
 */
export class Version {
  /** Undefined if the text is not a version. */
  static parse(text) {
    const match = VERSION.exec(text);
    if (!match) return undefined;
    const major = match[1];
    const minor = match[2] ?? "0";
    const patch = match[3] ?? "0";
    const prerelease = match[4] ?? "";
    if (prerelease && PADDED_IDENTIFIER.test(prerelease)) return undefined;
    if (text.length >= 20 && !(fits(major) && fits(minor) && fits(patch))) return undefined;

    const version = new Version();
    // Each is a number, or a BigInt where a number would be rounded.
    version.major = exactly(major);
    version.minor = exactly(minor);
    version.patch = exactly(patch);
    /** How many numbers were written: 1, 2 or 3. */
    version.parts = match[3] ? 3 : match[2] ? 2 : 1;
    /** The text after `-`. Empty for a release. */
    version.prerelease = prerelease;
    // A release sorts after its prereleases, and a space before all that an identifier may hold.
    const end = prerelease ? prerelease.split(".").map(identifierOrder).join(" ") : "~";
    /** A text that sorts as the version does, with far less fuel. */
    version.order = `${numberOrder(major)}${numberOrder(minor)}${numberOrder(patch)}${end}`;
    return version;
  }

  /** The same numbers without a prerelease. */
  release() {
    return this.prerelease ? Version.parse(`${this.major}.${this.minor}.${this.patch}`) : this;
  }

  equals(other) {
    return this.order === other.order;
  }

  toString() {
    return `${this.major}.${this.minor}.${this.patch}${this.prerelease && `-${this.prerelease}`}`;
  }

  [Symbol.toPrimitive](hint) {
    return hint === "number" ? this.order : this.toString();
  }
}
