"""Keeps the tag in `spec.version` of a `Database`."""

from tagwright.writer import Change, Edit, Place, Subject, Target, at, edit, itself, read_text


class About:
    def describe(self) -> list[tuple[str, str]]:
        return [
            ("name", "__NAME__"),
            ("summary", "The version of a Database"),
            ("kind", "db.example/Database"),
        ]


class Mapping:
    def expand(self, input: int) -> list[Subject]:
        return itself()

    def locate(self, target: Target) -> list[Place]:
        location = at(target, "/spec/version")
        version = read_text(location)
        if version is None:
            return []
        tag, _, digest = version.partition("@")
        return [Place("version", location, tag, digest or None, [])]

    def write(self, target: Target, changes: list[Change]) -> list[Edit]:
        return [edit(c.place.at, f"{c.tag}@{c.digest}" if c.digest else c.tag) for c in changes]
