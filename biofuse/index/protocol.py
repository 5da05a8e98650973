"""The one protocol by which a search learns whom to look at first."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.matchers.faults import Fault
from biofuse.matchers.runner import LoadedProbe


class Candidates(NamedTuple):
    """People in ascending order, each with the log-likelihood ratio that they are the claimant."""

    people: Ints
    log_ratio: Floats
    #: That of everyone else who has enrolled the modality.
    unlisted: float = -np.inf

    @classmethod
    def of_templates(cls, people: Ints, log_ratio: Floats, unlisted: float = -np.inf) -> Candidates:
        """From a row for each template, in any order. A person's best one counts."""
        if (people[1:] > people[:-1]).all():
            return cls(people, log_ratio, unlisted)
        order = np.argsort(people, kind="stable")
        firsts = np.flatnonzero(np.diff(people[order], prepend=-1))
        return cls(people[order[firsts]], np.fmax.reduceat(log_ratio[order], firsts), unlisted)


@dataclass(frozen=True, kw_only=True)
class Reach:
    """How far down an index has to list."""

    fpir: float
    miss_budget: float
    #: The people whom the answer lists.
    fewest: int = 0
    #: The lists that the search fuses, and the samples that they are of.
    lists: int = 1
    samples: int = 1


class Query(Protocol):
    """One sample, as an index sees it. Every score that it gives is counted."""

    #: The templates that vectors or a screen have looked at, and why a screen failed, if it did.
    screened: int
    screen_fault: Fault | None
    #: What the screen has made of the probe, once it has.
    prepared_for_screen: Any

    @property
    def probe(self) -> LoadedProbe: ...

    @property
    def scores_left(self) -> float: ...

    def of_rows(self, rows: Ints) -> Floats:
        """The scores of these rows of the modality's members."""

    def scan(self) -> Floats:
        """The scores of all its rows."""


class Index(Protocol):
    """Of one modality at one revision. `Vectors`, `Screen`, `Pivots` and `Scan` implement it."""

    #: The field of an answer's `stages` that its time counts toward.
    stage: str

    def load(self) -> None:
        """Do the work that is needed once a process, if it has not been done."""

    def search(self, query: Query, reach: Reach) -> Candidates:
        """Whoever the sample may be of."""
