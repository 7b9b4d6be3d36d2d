"""Takes the highest release, but only in working hours and outside a freeze. Times are UTC."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime

from tagwright import held, invalid_setting, setting
from tagwright.strategy import Query, Ranking, Standing, rank_by

DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class About:
    def describe(self) -> list[tuple[str, str]]:
        options = [("option", name) for name in ("days", "hours", "freeze")]
        summary = "The highest release, within a window"
        return [("name", "release-window"), ("summary", summary), *options]


class Ordering:
    def rank(self, query: Query) -> Ranking:
        days = ranges(query, "option.days", "mon..thu", DAYS.index)
        hours = ranges(query, "option.hours", "9..15", lambda text: range(24).index(int(text)))
        freezes = ranges(query, "option.freeze", "", lambda day: date.fromisoformat(day).toordinal())
        if setting(query.rule, "constraint"):
            raise invalid_setting("constraint", "this strategy has none", "use `allow-tags`")

        ranking = rank_by(query, release, "the highest release")
        if not any(c.standing in (Standing.ABOVE, Standing.UNKNOWN) for c in ranking.candidates):
            return ranking
        now = datetime.now(UTC)
        if within(now.toordinal(), freezes):
            raise held("release-freeze", f"there is a newer release, but {now:%F} is frozen")
        if not (within(now.weekday(), days) and within(now.hour, hours)):
            raise held("outside-window", f"there is a newer release, but it is {now:%A %H:%M} UTC")
        return ranking


def release(tag: str) -> tuple[int, ...] | None:
    match = re.fullmatch(r"v?(\d+)\.(\d+)\.(\d+)", tag)
    return tuple(map(int, match.groups())) if match else None


def ranges(query: Query, key: str, default: str, number: Callable[[str], int]) -> list[range]:
    """Reads `FIRST..LAST, ONE, …`, with both ends included."""
    found = []
    for part in setting(query.rule, key, default).replace(",", " ").split():
        first, _, last = part.partition("..")
        try:
            found.append(range(number(first), number(last or first) + 1))
        except ValueError:
            raise invalid_setting(key, f"`{key}` cannot hold `{part}`") from None
        if not found[-1]:
            raise invalid_setting(key, f"`{part}` ends before it begins", "write two ranges")
    return found


def within(number: int, spans: list[range]) -> bool:
    return any(number in span for span in spans)
