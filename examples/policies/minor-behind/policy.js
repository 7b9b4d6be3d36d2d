// Takes the latest patch of the minor version before the newest one that the constraint admits.

import { Constraint } from "./tagwright/constraint.js";
import { keys, rankBy } from "./tagwright/strategy.js";
import { Version } from "./tagwright/version.js";

/** Shorter versions, such as `1.9`, usually float. */
function fullVersion(tag) {
  const version = Version.parse(tag);
  return version?.parts === 3 ? version : undefined;
}

export const about = {
  describe: () => [
    ["name", "minor-behind"],
    ["summary", "One minor version behind the newest"],
  ],
};

export const ordering = {
  rank(query) {
    const constraint = Constraint.of(query.rule);
    // Parsing takes much of the fuel, so each tag is parsed once.
    const versions = new Map(keys(query).map((tag) => [tag, fullVersion(tag)]));
    let newest = Version.parse("0");
    for (const version of versions.values()) {
      if (version && version > newest && constraint.admits(version)) newest = version;
    }
    const line = `${newest.major}.${newest.minor}`;
    const start = Version.parse(`${line}.0-0`);
    return rankBy(
      query,
      (tag) => versions.get(tag) ?? fullVersion(tag),
      `the latest before ${line}`,
      (version) => version < start && constraint.admits(version),
      `is not before ${line} and within ${constraint}`,
    );
  },
};
