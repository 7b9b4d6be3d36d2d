"""Versions as tags spell them."""

import re
from dataclasses import dataclass, field

__all__ = ["Version"]

# Every number must fit in 64 bits.
_GREATEST = 2**64 - 1
_NUMBER = "0*(0|[1-9][0-9]{0,19})"
_IDENTIFIERS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(
    rf"v?{_NUMBER}(?:\.{_NUMBER}(?:\.{_NUMBER})?)?(?:-({_IDENTIFIERS}))?(?:\+{_IDENTIFIERS})?"
)
_PADDED_IDENTIFIER = re.compile(r"(^|\.)0[0-9]+(\.|$)")


def _identifier_order(identifier: str) -> str:
    """Numbers sort before words, and at a fixed width they sort as text."""
    is_number = identifier.isdigit() and len(identifier) <= 20 and int(identifier) <= _GREATEST
    return "#" + identifier.zfill(20) if is_number else "@" + identifier


def _prerelease_order(prerelease: str) -> str:
    """A release sorts after its prereleases, and a space before all that an identifier may hold."""
    return " ".join(map(_identifier_order, prerelease.split("."))) if prerelease else "~"


@dataclass(order=True, unsafe_hash=True, slots=True)
class Version:
    """`[v]N[.N[.N]][-prerelease][+build]`. Missing parts are 0, and leading zeros are fine.

    Versions compare as SemVer 2 says, so `1.2` equals `v1.2.0`.
    """

    major: int = field(compare=False)
    minor: int = field(compare=False)
    patch: int = field(compare=False)
    prerelease: str = field(default="", compare=False)
    """The text after `-`. Empty for a release."""
    parts: int = field(default=3, compare=False)
    """How many numbers were written: 1, 2 or 3."""
    order: tuple[int, int, int, str] = field(init=False, repr=False)
    """Sorts as the version does, with far less fuel."""

    def __post_init__(self) -> None:
        self.order = (self.major, self.minor, self.patch, _prerelease_order(self.prerelease))

    @staticmethod
    def parse(text: str) -> "Version | None":
        """None if the text is not a version."""
        match = _VERSION.fullmatch(text)
        if match is None:
            return None
        major, minor, patch, prerelease = match.groups("")
        numbers = int(major), int(minor or 0), int(patch or 0)
        if max(numbers) > _GREATEST or (prerelease and _PADDED_IDENTIFIER.search(prerelease)):
            return None
        return Version(*numbers, prerelease, 3 if patch else 2 if minor else 1)

    def release(self) -> "Version":
        """The same numbers without a prerelease."""
        return Version(self.major, self.minor, self.patch) if self.prerelease else self

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}" + (f"-{self.prerelease}" if self.prerelease else "")
