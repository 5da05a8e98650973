"""Counting right and wrong answers, where a probe's label is its true person."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from statistics import fmean

from biofuse import Identification

HEADER = (
    "| search | identified | wrong | penetration, identified | penetration, all |\n"
    "|---|---|---|---|---|"
)


class Outcomes:
    def __init__(self, answers: Iterable[Identification], enrolled: Collection[str]) -> None:
        self.answers = list(answers)
        self.members = [answer for answer in self.answers if answer.probe in enrolled]
        self.strangers = [answer for answer in self.answers if answer.probe not in enrolled]
        self.identified = [answer for answer in self.members if answer.person == answer.probe]
        self.wrong = [a for a in self.answers if a.person not in (None, a.probe)]

    @property
    def rate(self) -> float:
        return len(self.identified) / len(self.members)

    def row(self, name: str) -> str:
        return (
            f"| {name} | {len(self.identified)} of {len(self.members)} ({self.rate:.1%}) "
            f"| {len(self.wrong)} | {penetration(self.identified):.1%} "
            f"| {penetration(self.answers):.1%} |"
        )


def penetration(answers: Iterable[Identification]) -> float:
    return fmean([answer.penetration for answer in answers] or [0.0])
