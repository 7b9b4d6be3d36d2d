"""Verdicts on candidates. `wit_world.imports` has `registry`, `evidence`, `resources` and `streaks`."""

from datetime import datetime

from wit_world.exports import admission
from wit_world.exports.admission import Query, Verdict
from wit_world.imports.types import Problem

__all__ = ["PASS", "Query", "Verdict", "flagged", "pin", "unfit", "wait"]

PASS: Verdict = admission.Verdict_Pass()


def pin(digest: str) -> Verdict:
    """It may ship with this digest, which is then written too."""
    return admission.Verdict_Pin(digest)


def unfit(reason: str) -> Verdict:
    """It is left out. The reason goes on from the tag: "is not on the stable channel"."""
    return admission.Verdict_Unfit(reason)


def flagged(code: str, message: str, help: str = "") -> Verdict:
    """It is left out with a warning. If nothing is taken or waits, the image is held with it."""
    return admission.Verdict_Flagged(Problem(code, message, help, None))


def wait(code: str, message: str, until: datetime | None = None, help: str = "") -> Verdict:
    """It is wanted, but not now. The controller asks again at `until`."""
    milliseconds = None if until is None else int(until.timestamp() * 1000)
    return admission.Verdict_Wait(admission.Delay(Problem(code, message, help, None), milliseconds))
