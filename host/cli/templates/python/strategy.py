"""Takes the highest of tags such as `build-41`."""

from tagwright import setting
from tagwright.strategy import Query, Ranking, rank_by


class About:
    def describe(self) -> list[tuple[str, str]]:
        return [
            ("name", "__NAME__"),
            ("summary", "The highest build"),
            ("option", "prefix"),
            ("constraint", "unread"),  # Remove this once `rank` reads that setting.
        ]


class Ordering:
    def rank(self, query: Query) -> Ranking:
        prefix = setting(query.rule, "option.prefix", "build-")

        def build_number(tag: str) -> int | None:
            number = tag.removeprefix(prefix)
            return int(number) if tag.startswith(prefix) and number.isdigit() else None

        return rank_by(query, build_number, "the highest build")
