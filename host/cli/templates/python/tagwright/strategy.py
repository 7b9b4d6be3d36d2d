"""Putting tags in order."""

from collections.abc import Callable
from typing import Any

from wit_world.exports.ordering import Candidate, Query, Ranking, Standing

__all__ = ["Query", "Ranking", "Standing", "rank_by"]


def rank_by(query: Query, key: Callable[[str], Any], reason: str) -> Ranking:
    """Ranks the tags by a key, greatest first. A tag whose key is None is no candidate.

    `key` is given a tag, or the part of it that the rule's `extract` picks. Among equal
    keys the current tag comes first, then the greatest name.
    """
    current = query.current
    current_tag = current.tag if current else None
    current_key = key(current.key) if current and current.key is not None else None

    def standing(value: Any) -> Standing:
        if current_key is None:
            return Standing.UNKNOWN
        if value == current_key:
            return Standing.LEVEL
        return Standing.ABOVE if value > current_key else Standing.BELOW

    tags = query.tags.split("\n")[:-1]
    texts = tags if query.keys is None else query.keys.split("\n")
    entries = [
        (value, tag == current_tag, tag, index)
        for index, (tag, text) in enumerate(zip(tags, texts, strict=False))
        if (value := key(text)) is not None
    ]
    best = sorted(entries, reverse=True)[: query.limit]
    candidates = [Candidate(index, standing(value), False) for value, _, _, index in best]
    return Ranking(candidates, [], reason, [])
