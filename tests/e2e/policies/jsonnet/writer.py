"""Keeps `local tag = '…';` in the `main.jsonnet` of an Application's folder."""

import re

from tagwright import writer
from tagwright.writer import Change, Edit, Place, Subject, Target


class About:
    def describe(self) -> list[tuple[str, str]]:
        return [("name", "jsonnet"), ("kind", "argoproj.io/Application")]


class Mapping:
    def expand(self, input: int) -> list[Subject]:
        return writer.itself()

    def locate(self, target: Target) -> list[Place]:
        source = writer.resource(target)["spec"].get("source", {})
        if "jsonnet" not in source.get("directory", {}):
            raise writer.declined("its source is not Jsonnet")
        name = source["path"] + "/main.jsonnet"
        file = writer.file(source["repoURL"], source.get("targetRevision", ""), name)
        text = writer.text_of(file) or ""
        found = re.finditer(r"local tag = '([^']*)'", text)
        return [Place("tag", writer.span(file, text, *it.span(1)), it[1], None, []) for it in found]

    def write(self, target: Target, changes: list[Change]) -> list[Edit]:
        return [writer.edit(change.place.at, change.tag) for change in changes]
