"""Ranges of versions, as the built-in `semver` strategy reads them.

The oddities are those of Masterminds/semver 3.4, because a range must mean here what it means in
other updaters.
"""

import re
from dataclasses import dataclass, replace

from wit_world.imports.types import Rule

from . import invalid_setting, setting
from .version import Version

__all__ = ["Constraint", "ConstraintError"]

# Unicode's white space. Python's `\s` has four control characters more.
_SPACE = r"[^\S\x1c-\x1f]"
_OPERATOR = re.compile(rf"{_SPACE}*(!=|>=|=>|<=|=<|~>|[=><~^]|)")
_WORD = re.compile(rf"{_SPACE}*((?:(?!{_SPACE})[^,])*){_SPACE}*")
_HYPHEN = re.compile(rf"-{_SPACE}")
_BOUND = re.compile(r"v?((?:[0-9]+|[xX*])(?:\.(?:[0-9]+|[xX*])){0,2})([-+].*|)")
_WILDCARD = re.compile("[xX*]")
_SPELLINGS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}


class ConstraintError(ValueError):
    """Why a text is not a range of versions."""


class Constraint:
    """A range of versions: `1.x`, `~1.4`, `>=1.2, <2 || 3.1 - 3.4`."""

    def __init__(self, text: str) -> None:
        """Raises ConstraintError if the text is no range."""
        self._text = text
        self._groups = [_Group(part) for part in text.split("||")]

    @staticmethod
    def of(rule: Rule) -> "Constraint":
        """A rule's `constraint` setting, or else `*`. One that is no range refuses the image."""
        text = setting(rule, "constraint") or "*"
        try:
            return Constraint(text)
        except ConstraintError as error:
            message = f"`{text}` is not a range of versions: {error}"
        raise invalid_setting(
            "constraint",
            message,
            "write a range such as `1.x`, `~1.4` or `>=1.2, <2`; to track one tag, use the `digest` strategy",
        )

    def admits(self, version: Version) -> bool:
        """Whether a version is within it. A prerelease is only if a term beside it names one: `1.x-0`."""
        return any(it.holds(version) for it in self._groups if it.names_prerelease or not version.prerelease)

    def admits_as_release(self, version: Version) -> bool:
        """As `admits`, but where no term names a prerelease, a prerelease counts as its release."""
        release = version.release()
        return any(it.holds(version if it.names_prerelease else release) for it in self._groups)

    def names_prerelease(self) -> bool:
        """Whether any term names a prerelease."""
        return any(it.names_prerelease for it in self._groups)

    def __str__(self) -> str:
        return self._text


class _Group:
    """Terms that must all hold."""

    def __init__(self, text: str) -> None:
        self.terms: list[_Term] = []
        while True:
            sign, text = _take(_OPERATOR, text)
            bound, text = _take_bound(text)
            if not sign and _HYPHEN.match(text):
                end, text = _take_bound(text[1:])
                self.terms += [_Term(">=", bound), _Term("<=", end)]
            else:
                self.terms.append(_Term(_SPELLINGS.get(sign, sign), bound))
            if not text:
                break
            text = text.removeprefix(",")
        self.names_prerelease = any(term.bound.prerelease for term in self.terms)

    def holds(self, version: Version) -> bool:
        return all(term.holds(version) for term in self.terms)


def _take(pattern: re.Pattern[str], text: str) -> tuple[str, str]:
    """Splits off the first group of a pattern."""
    match = pattern.match(text)
    return (match[1], text[match.end() :]) if match else ("", text)


def _take_bound(text: str) -> tuple[Version, str]:
    """Splits off a version that may have wildcards, and the spaces around it."""
    word, rest = _take(_WORD, text)
    match = _BOUND.fullmatch(word)
    # The numbers after a wildcard do not count, but they must be valid.
    if match and Version.parse(_WILDCARD.sub("0", match[1]) + match[2]):
        numbers = [number for number in _WILDCARD.split(match[1])[0].split(".") if number]
        if bound := Version.parse((".".join(numbers) or "0") + match[2]):
            return replace(bound, parts=len(numbers)), rest
    raise ConstraintError(f"expected a version, found `{word}`" if word else "a version is missing")


@dataclass
class _Term:
    operator: str
    bound: Version
    """Its `parts` counts the numbers before the first wildcard, and the rest are 0."""

    def holds(self, version: Version) -> bool:
        it, bound, parts = version.order, self.bound.order, self.bound.parts
        match self.operator:
            case ">=":
                return it >= bound
            case "<":
                return it < bound
            case ">":
                return it[:parts] > bound[:parts] if parts in (1, 2) else it > bound
            case "<=":
                return it <= bound if parts == 3 else it[: parts or 2] <= bound[: parts or 2]
            case "!=" if parts == 1:
                return it[0] != bound[0]
            case "!=" if parts == 2:
                return it[:2] != bound[:2] or version.prerelease != self.bound.prerelease
            case "!=":
                return it != bound
            case "=" if parts == 3:
                return it == bound
            case _:
                fixed = self.fixed_numbers()
                return it[:fixed] == bound[:fixed] and it >= bound

    def fixed_numbers(self) -> int:
        """How many numbers `=`, `~` or `^` keeps as the bound has them."""
        bound = self.bound
        if self.operator == "^":
            return 1 if bound.parts == 1 or bound.major else 2 if bound.parts == 2 or bound.minor else 3
        if bound.parts in (1, 2):
            return bound.parts
        return 2 if bound.major or bound.minor or bound.patch else 0
