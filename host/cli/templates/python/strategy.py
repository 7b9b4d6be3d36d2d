"""Takes the highest of tags such as `build-41` or `build-1.4.2` that the rule's constraint admits."""

from tagwright import setting
from tagwright.constraint import Constraint
from tagwright.strategy import Query, Ranking, rank_by
from tagwright.version import Version


class About:
    def describe(self) -> list[tuple[str, str]]:
        return [("name", "__NAME__"), ("summary", "The highest build"), ("option", "prefix")]


class Ordering:
    def rank(self, query: Query) -> Ranking:
        prefix = setting(query.rule, "option.prefix", "build-")
        constraint = Constraint.of(query.rule)

        def version(tag: str) -> Version | None:
            return Version.parse(tag.removeprefix(prefix)) if tag.startswith(prefix) else None

        return rank_by(query, version, "the highest build", constraint.admits, f"is not within {constraint}")
