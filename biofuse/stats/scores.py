"""Genuine and impostor scores, and the decisions that a threshold makes of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from biofuse.arrays import Floats, Ints, without_infinities
from biofuse.errors import InputError
from biofuse.stats.decisions import Decisions, Names, PairDecisions, PersonDecisions, numbered


@dataclass(frozen=True)
class Whose:
    """Positions in `names`: one for each genuine score, and two for each impostor score."""

    names: Names
    genuine: Ints
    probes: Ints
    templates: Ints


@dataclass(frozen=True)
class Scores:
    """Similarities; negate distances, and the threshold with them. NaN is left out.

    Make one with `by_people`, or with `anonymous`, whose decisions pass for independent.
    """

    genuine: Floats
    impostor: Floats
    whose: Whose | None = None

    def __post_init__(self) -> None:
        if not (len(self.genuine) and len(self.impostor)):
            raise InputError(
                f"there are {len(self.genuine):,} genuine and {len(self.impostor):,} impostor "
                "scores, and both kinds are needed; a pair is genuine if its two ids are equal, "
                "or if --mates lists it"
            )

    @classmethod
    def by_people(cls, values: ArrayLike, probes: ArrayLike, templates: ArrayLike) -> Scores:
        """For each score, whose probe and whose template it compares."""
        scores = without_infinities(np.asarray(values, dtype=np.float64))
        names, (first, second) = numbered(probes, templates)
        if not scores.shape == first.shape == second.shape:
            raise InputError("give a probe's and a template's person for each score")
        mates, others = (np.isfinite(scores) & same for same in (first == second, first != second))
        return cls(
            scores[mates], scores[others], Whose(names, first[mates], first[others], second[others])
        )

    @classmethod
    def anonymous(cls, genuine: ArrayLike, impostor: ArrayLike) -> Scores:
        every = without_infinities(np.concatenate([genuine, impostor], None, dtype=np.float64))
        arrays = np.split(every, [np.size(genuine)])
        first, second = (values[np.isfinite(values)] for values in arrays)
        return cls(first, second)

    def named(self, names: Names) -> Scores:
        """With labels that were positions in the sorted `names` replaced by those names."""
        assert self.whose
        return replace(self, whose=replace(self.whose, names=names[self.whose.names]))

    @property
    def look_like_distances(self) -> bool:
        return bool(self.genuine.mean() < self.impostor.mean())

    def false_non_matches(self, threshold: float) -> Decisions:
        """A score equal to the threshold is a match."""
        wrong = self.genuine < threshold
        if self.whose is None:
            return Decisions.independent(wrong)
        present, sides = numbered(self.whose.genuine)
        return PersonDecisions(wrong, self.whose.names[present], sides)

    def false_matches(self, threshold: float) -> Decisions:
        wrong = self.impostor >= threshold
        if self.whose is None:
            return Decisions.independent(wrong)
        present, sides = numbered(self.whose.probes, self.whose.templates)
        return PairDecisions(wrong, self.whose.names[present], sides)
