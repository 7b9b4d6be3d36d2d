"""Lets a release ship only from Monday to Thursday, 9 to 16 UTC, whatever the strategy."""

from datetime import UTC, datetime, timedelta

from tagwright.gate import PASS, Query, Verdict, wait


class About:
    def describe(self) -> list[tuple[str, str]]:
        return [("name", "release-window"), ("summary", "Only in working hours")]


class Admission:
    def check(self, query: Query) -> list[Verdict]:
        opening = now = datetime.now(UTC)
        while opening.weekday() > 3 or not 9 <= opening.hour < 16:
            opening = opening.replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
        if opening == now:
            return [PASS for _ in query.candidates]
        until = f"waits until {opening:%A %H:%M} UTC"
        return [wait("outside-window", f"{it.tag} {until}", opening) for it in query.candidates]
