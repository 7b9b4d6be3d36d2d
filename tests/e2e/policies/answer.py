"""Answers the questions of versions.rs with the Python SDK."""

import json
from itertools import pairwise
from pathlib import Path

from componentize_py_types import Err
from tagwright.constraint import Constraint
from tagwright.strategy import Query, rank_by
from tagwright.version import Version
from wit_world.exports.ordering import Current
from wit_world.imports.types import Rule

questions = json.loads(Path("questions.json").read_bytes())
tags: list[str] = questions["tags"]
versions = {tag: version for tag in tags if (version := Version.parse(tag))}


def readings() -> list[str | None]:
    read = {}
    for (_, previous), (tag, it) in pairwise([("", Version(0, 0, 0)), *versions.items()]):
        order = 0 if it == previous else (it > previous) - (it < previous)
        read[tag] = f"{it.major} {it.minor} {it.patch} {it.parts} {it.prerelease} {order}"
    return [read.get(tag) for tag in tags]


def answer(text: str, current: str, limit: int) -> object:
    rule = Rule("api", "registry.example/api", [("constraint", text)])
    try:
        constraint = Constraint.of(rule)
    except Err as stop:
        problem = stop.value.value
        return [problem.code, problem.message, problem.help]
    ways = [constraint.admits, constraint.admits_as_release]
    admitted = "".join("y" if admits(it) else "n" for it in versions.values() for admits in ways)
    query = Query(rule, Current(current, current, None, True), "\n".join([*tags, ""]), None, limit, False)
    candidates = rank_by(query, versions.get, "", constraint.admits).candidates
    ranking = [[tags[it.index], it.standing.name.lower()] for it in candidates]
    return [constraint.names_prerelease(), admitted, ranking]


print(json.dumps([readings(), [answer(*query) for query in questions["queries"]]]))
