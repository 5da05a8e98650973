"""Counting right and wrong answers, where a probe's label is its true person."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from statistics import fmean

import numpy as np

from biofuse import Identification, stats
from biofuse.arrays import Bools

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

    def interval(self) -> str:
        """Of the rate. MINEX's fingers, which are labelled PPP_FF, are clustered by person."""
        people = [re.sub(r"^(\d{3})_\d\d$", r"\1", answer.probe) for answer in self.members]
        return interval(np.array([a.person == a.probe for a in self.members]), people)

    def row(self, name: str) -> str:
        return (
            f"| {name} | {len(self.identified)} of {len(self.members)}, {self.interval()} "
            f"| {len(self.wrong)} | {penetration(self.identified):.1%} "
            f"| {penetration(self.answers):.1%} |"
        )


def penetration(answers: Iterable[Identification]) -> float:
    return fmean([answer.penetration for answer in answers] or [0.0])


def interval(events: Bools, people: list[str]) -> str:
    rate = stats.rate(stats.Decisions.by_person(~events, np.unique(people, return_inverse=True)[1]))
    return f"{1 - rate.estimate:.1%} ({1 - rate.high:.1%} to {1 - rate.low:.1%})"
