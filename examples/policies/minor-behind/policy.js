// Takes the latest patch of the minor version before the newest one.

import { compare, keys, rankBy } from "./tagwright/strategy.js";

const version = (tag) => /^v?(\d+)\.(\d+)\.(\d+)$/.exec(tag)?.slice(1).map(Number);

export const about = {
  describe: () => [
    ["name", "minor-behind"],
    ["summary", "One minor version behind the newest"],
    ["constraint", "unread"],
  ],
};

export const ordering = {
  rank(query) {
    const [major, minor] = keys(query).map(version).filter(Boolean).sort(compare).at(-1) ?? [0, 0];
    const isBehind = (candidate) => compare(candidate, [major, minor, 0]) < 0;
    return rankBy(query, version, `the latest before ${major}.${minor}`, isBehind);
  },
};
