// Appended to a new project's policy.js, because each component takes seconds to compile.
/* global ordering, setting, Version */

import { builds } from "tagwright:policy/registry@0.1.1";

console.log("loaded", 1n);

const { rank } = ordering;
ordering.rank = (query) => {
  if (setting(query.rule, "option.prefix") !== "crash") return rank(query);
  console.log(builds(["2.0.0"]));
  const cycle = { name: "loop" };
  cycle.next = cycle;
  console.error(cycle, new Map([[1, new Set([Version.parse("v1.2")])]]), Object.create(null));
  console.warn(new Error("a mishap"));
  console.table({
    get broken() {
      throw new Error("unreadable");
    },
  });
  console.info("half \ud800", Symbol("mark"), new Date(NaN), undefined, null);
  console.debug(Array(100000).fill(0));
  console.time();
  console.log("now", new Date(), Math.random());
  throw new Error("the last straw");
};
