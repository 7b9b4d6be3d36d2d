"""Putting tags in order. Versions and their ranges are in the modules `version` and `constraint`."""

from collections.abc import Callable
from typing import Any, TypeVar

from wit_world.exports.ordering import Candidate, Query, Ranking, Standing

from .version import Version

__all__ = ["Query", "Ranking", "Standing", "keys", "rank_by"]

Key = TypeVar("Key")


def keys(query: Query) -> list[str]:
    """What to order each tag by: the part that the rule's `extract` picks, or else the tag."""
    return (query.tags if query.keys is None else query.keys).split("\n")[:-1]


def _simplify(key: Any) -> Any:
    """A key that compares the same with less fuel. A sort compares each key many times."""
    if isinstance(key, Version):
        return key.order
    return tuple(map(_simplify, key)) if type(key) is tuple else key


def rank_by(
    query: Query,
    key: Callable[[str], Key | None],
    reason: str,
    eligible: Callable[[Key], bool] = lambda _: True,
    why_not: str = "is not eligible",
) -> Ranking:
    """Ranks the tags by a key, greatest first. `key` is given each of `keys(query)`.

    A tag whose key is None is no candidate, nor is one whose key fails `eligible`; as the current
    tag, the latter still prevents a downgrade, and `--explain` gives `why_not` for it. Among equal
    keys the current tag comes first, then the greatest name.
    """
    current = query.current
    current_tag = current.tag if current else None
    current_key = _simplify(key(current.key)) if current and current.key is not None else None

    def standing(value: Any) -> Standing:
        if current_key is None:
            return Standing.UNKNOWN
        if value == current_key:
            return Standing.LEVEL
        return Standing.ABOVE if value > current_key else Standing.BELOW

    entries, rejected = [], []
    for index, (tag, text) in enumerate(zip(query.tags.split("\n"), keys(query), strict=False)):
        value = key(text)
        if value is None:
            continue
        if eligible(value):
            entries.append((_simplify(value), tag == current_tag, tag, index))
        elif query.explain:
            rejected.append((index, why_not))
    best = sorted(entries, reverse=True)[: query.limit]
    candidates = [Candidate(index, standing(value), False) for value, _, _, index in best]
    return Ranking(candidates, rejected, reason, [])
