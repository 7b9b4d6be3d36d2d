// Takes the highest of tags such as `build-41` or `build-1.4.2` that the rule's constraint admits.

import { Constraint } from "./tagwright/constraint.js";
import { rankBy, setting } from "./tagwright/strategy.js";
import { Version } from "./tagwright/version.js";

export const about = {
  describe: () => [
    ["name", "__NAME__"],
    ["summary", "The highest build"],
    ["option", "prefix"],
  ],
};

export const ordering = {
  rank(query) {
    const prefix = setting(query.rule, "option.prefix") ?? "build-";
    const constraint = Constraint.of(query.rule);
    const version = (tag) => (tag.startsWith(prefix) ? Version.parse(tag.slice(prefix.length)) : undefined);
    const isAdmitted = (candidate) => constraint.admits(candidate);
    return rankBy(query, version, "the highest build", isAdmitted, `is not within ${constraint}`);
  },
};
