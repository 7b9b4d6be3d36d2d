// Answers the questions of versions.rs with the JavaScript SDK.

import { deepStrictEqual } from "node:assert";
import { readFileSync } from "node:fs";

import { Constraint } from "./tagwright/constraint.js";
import { rankBy } from "./tagwright/strategy.js";
import { Version } from "./tagwright/version.js";

const { tags, queries } = JSON.parse(readFileSync("questions.json", "utf8"));
const versions = tags.map(Version.parse).filter(Boolean);

let previous = Version.parse("0");
const readings = tags.map(Version.parse).map((it) => {
  if (!it) return null;
  const order = it.equals(previous) ? 0 : (it > previous) - (it < previous);
  previous = it;
  return `${it.major} ${it.minor} ${it.patch} ${it.parts} ${it.prerelease} ${order}`;
});

function answer([text, current, limit]) {
  const rule = { settings: [["constraint", text]] };
  let constraint;
  try {
    constraint = Constraint.of(rule);
  } catch ({ val: problem }) {
    return [problem.code, problem.message, problem.help];
  }
  const ways = versions.flatMap((it) => [constraint.admits(it), constraint.admitsAsRelease(it)]);
  const admitted = ways.map((isAdmitted) => (isAdmitted ? "y" : "n")).join("");
  const query = { rule, current: { tag: current, key: current }, tags: [...tags, ""].join("\n"), limit };
  const { candidates } = rankBy(query, Version.parse, "", (it) => constraint.admits(it));

  // Keys that are arrays are sorted in another way, which must give the same.
  const inArray = (tag) => Version.parse(tag) && [1, Version.parse(tag)];
  deepStrictEqual(rankBy(query, inArray, "", ([, it]) => constraint.admits(it)).candidates, candidates);

  return [constraint.namesPrerelease(), admitted, candidates.map((it) => [tags[it.index], it.standing])];
}

console.log(JSON.stringify([readings, queries.map(answer)]));
