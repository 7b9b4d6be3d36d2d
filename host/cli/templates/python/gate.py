"""Leaves out the first release of each minor version, and waits while `option.hold` gives a reason."""

from tagwright import setting
from tagwright.gate import PASS, Query, Verdict, unfit, wait


class About:
    def describe(self) -> list[tuple[str, str]]:
        return [("name", "__NAME__"), ("summary", "Only patched releases"), ("option", "hold")]


class Admission:
    def check(self, query: Query) -> list[Verdict]:
        reason = setting(query.rule, "option.hold")

        def judge(tag: str) -> Verdict:
            if tag.endswith(".0"):
                return unfit("has had no patch yet")
            return wait("on-hold", f"{tag} waits for {reason}") if reason else PASS

        return [judge(candidate.tag) for candidate in query.candidates]
