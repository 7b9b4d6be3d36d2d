// Takes the highest of tags such as `build-41`.

import { rankBy, setting } from "./tagwright/strategy.js";

export const about = {
  describe: () => [
    ["name", "__NAME__"],
    ["summary", "The highest build"],
    ["option", "prefix"],
    ["constraint", "unread"], // Remove this once `rank` reads that setting.
  ],
};

export const ordering = {
  rank(query) {
    const prefix = setting(query.rule, "option.prefix") ?? "build-";
    const buildNumber = (tag) => {
      const number = tag.slice(prefix.length);
      return tag.startsWith(prefix) && /^\d+$/.test(number) ? Number(number) : undefined;
    };
    return rankBy(query, buildNumber, "the highest build");
  },
};
