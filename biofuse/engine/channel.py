"""One modality as a search sees it: whose templates there are, and how to get their scores."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.degenerate import DegenerateGroup
from biofuse.engine.models import GuideModel, ScoreModel
from biofuse.engine.ratios import Line
from biofuse.engine.tails import Tail

if TYPE_CHECKING:
    from biofuse.engine.pivots import PivotIndex


class TemplateOwners:
    """Which of `people` owns each template of a modality. `person` has one a row, sorted."""

    def __init__(self, person: Ints, people: int) -> None:
        self.person = person
        self.samples = np.bincount(person, minlength=people)
        self.enrolled = self.samples > 0
        self.all_rows = np.arange(len(person))
        self.one_each = bool((self.samples == 1).all())
        self._starts = np.cumsum(self.samples) - self.samples

    def rows(self, people: Ints) -> Ints:
        """The templates of these people, a person's side by side."""
        if self.one_each:
            return people
        counts = self.samples[people]
        offsets = np.cumsum(counts) - counts
        return np.repeat(self._starts[people] - offsets, counts) + np.arange(counts.sum())

    def best(self, values: Floats, people: Ints | None = None) -> Floats:
        """Each person's highest value, NaN if they have none; `values` follows `rows(people)`.

        Samples of one trait are not independent evidence, so only the best one counts.
        """
        if self.one_each:
            return values
        counts = self.samples if people is None else self.samples[people]
        best = np.full(len(counts), np.nan)
        if len(values):
            best[counts > 0] = np.fmax.reduceat(values, (np.cumsum(counts) - counts)[counts > 0])
        return best


@dataclass(frozen=True)
class Screening:
    """A pseudo-score for every template, which costs no real score."""

    values: Callable[[], Floats]
    model: GuideModel
    #: A sample of the values of the templates that are not listed, if there are any.
    unlisted: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class Refinement:
    """A second matcher that is asked only about a channel's best candidates."""

    name: str
    owners: TemplateOwners
    score: Callable[[Ints], Floats]
    ratio: Line
    #: Share of the joint evidence that comes from the channel's own score; and that sum's tail.
    base_weight: float
    tail: Tail
    #: Its part of the FPIR, where that of the channel alone is 1.
    fpir_weight: float
    shortlist_size: int
    #: The tail that the plugin states, and the share of pairs shortlisted for which it holds.
    stated: Tail | None = None
    stated_share: float = 1.0

    def neg_log_fmr(self, evidence: float, share: float) -> float:
        """With a larger `share` shortlisted than was stated, more impostors pass in proportion."""
        fitted = self.tail.neg_log_fmr(evidence)
        if self.stated is None or share <= self.stated_share:
            return fitted
        return min(fitted, self.stated.neg_log_fmr(evidence) - math.log(share / self.stated_share))


@dataclass(frozen=True, kw_only=True)
class Channel:
    """A modality and the probe that was presented for it.

    Channels with the same `trait_guess` are fused. A sample of unknown trait has one guess for
    each trait that it could be, and every pair of a guess and a person is a hypothesis of its own.
    """

    name: str
    owners: TemplateOwners
    score: Callable[[Ints], Floats]
    model: ScoreModel
    #: Every score at once, if that is quicker than asking for each row.
    score_all: Callable[[], Floats] | None = None
    error_rate: float = 0.5
    seconds_per_score: float = 1e-3
    pivots: PivotIndex | None = None
    screening: Screening | None = None
    trait_guess: int = 0
    refinements: tuple[Refinement, ...] = ()
    #: For a person, the lower of the probe's quality and their template's, if it is measured.
    quality: Callable[[int], float] | None = None
    #: In a large gallery, `owners` lists only the best-screened. These count the rest.
    unlisted_people: int = 0
    unlisted_templates: int = 0
    #: By row. These are judged by their group's scores, and not by the gallery's impostors alone.
    degenerate: Mapping[int, DegenerateGroup] = field(default_factory=dict)

    @property
    def templates(self) -> int:
        return len(self.owners.person) + self.unlisted_templates

    def without_groups(self) -> Channel:
        """Only templates that score high against unrelated people still count as degenerate."""
        alone = {row: group for row, group in self.degenerate.items() if len(group.samples) == 1}
        return replace(self, degenerate=alone) if self.degenerate else self
