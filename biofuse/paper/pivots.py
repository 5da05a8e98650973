"""The pivot index of §3.3: each template's scores against a few chosen ones."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.models.calibration import GuideModel, fit_guide
from biofuse.models.pivot_choice import pivot_count
from biofuse.models.ratios import Line
from biofuse.paper import parameters
from biofuse.paper.pseudo import PseudoScore, WhitenedCosine


@dataclass(frozen=True)
class GenuinePairs:
    """For each labelled pair: both sides' pivot scores, and the score between them."""

    probes: Floats
    mates: Floats
    scores: Floats


class PivotIndex:
    """`vectors[i, j]` is the score between template i and the pivot in row `rows[j]`."""

    def __init__(
        self, rows: Ints, vectors: Floats, ratio: Line, training: GenuinePairs | None = None
    ) -> None:
        self.rows, self.vectors, self.ratio, self.training = rows, vectors, ratio, training
        self._guides: dict[tuple[type[PseudoScore], int], PivotGuide] = {}

    @classmethod
    def of(
        cls, rows: Ints, vectors: Floats, ratio: Line, training: GenuinePairs | None = None
    ) -> PivotIndex | None:
        """None if there are too few pivots or scores to guide a search."""
        usable = np.isfinite(vectors).any(axis=1).sum() - len(rows)
        return cls(rows, vectors, ratio, training) if min(len(rows), usable) >= 2 else None

    def changed(self, sources: Ints, rows: Ints, added: Floats) -> PivotIndex:
        """For other templates and the same pivots, which are now in `rows`. Nothing is fitted.

        Each template is this index's row `sources[i]` or, where that is −1, the next of `added`.
        """
        vectors = self.vectors[sources]
        vectors[sources < 0] = added
        later = PivotIndex(rows, vectors, self.ratio, self.training)
        later._guides = {k: g.changed(sources, rows, added) for k, g in self._guides.copy().items()}
        return later

    def whitened_guide(self, budget: float) -> PivotGuide | None:
        """Ours, on as many pivots as suit this budget of scores; None if it allows none."""
        count = pivot_count(len(self.vectors), at_most=budget * parameters.PIVOT_BUDGET_SHARE)
        return self.guide(WhitenedCosine, count) if count else None

    def guide(self, kind: type[PseudoScore], count: int | None = None) -> PivotGuide:
        """The index under one pseudo-score, on its first `count` pivots."""
        key = (kind, min(count or len(self.rows), len(self.rows)))
        if key not in self._guides:
            self._guides[key] = PivotGuide(self, *key)
        return self._guides[key]


class PivotGuide:
    def __init__(self, index: PivotIndex, kind: type[PseudoScore], count: int) -> None:
        self.rows = index.rows[:count]
        vectors = index.vectors[:, :count]
        self._unknown = np.asarray(np.isnan(vectors).all(axis=1))
        self._unknown[self.rows] = True
        known = vectors[~self._unknown]
        self._typical = np.nansum(known, axis=0) / np.maximum(np.isfinite(known).sum(axis=0), 1)
        self._pseudo = kind(self._filled(known))
        self._index = self._encode(vectors)
        impostors = self._index[~self._unknown]
        impostors = impostors[:: max(1, len(impostors) // parameters.PIVOT_TRAINING_IMPOSTORS)]
        unrelated = np.concatenate(
            [
                self._pseudo.distances(row, impostors[1 + n :])
                for n, row in enumerate(impostors[:20])
            ]
        )
        trained = index.training and self._trained(index.training, impostors)
        self.model = trained or self._implied(index, kind, unrelated)
        # The spread of G among impostors: under 1, the index barely orders them.
        self.strength = abs(self.model.ratio.slope) * float(unrelated.std())
        # Pseudo-scores of different matchers compare only once their scores span 0 to 1 (§5.1.3).
        self.unit = (float(np.ptp(self._filled(known))) or 1.0) if kind.in_score_units else 1.0

    def changed(self, sources: Ints, rows: Ints, added: Floats) -> PivotGuide:
        later, new = copy(self), sources < 0
        later.rows = rows[: len(self.rows)]
        later._index, later._unknown = self._index[sources], self._unknown[sources]
        if len(added):
            later._index[new] = self._encode(added)
            later._unknown[new] = np.isnan(added[:, : len(self.rows)]).all(axis=1)
        return later

    def distances(self, pivot_scores: Floats) -> Floats:
        """A pseudo-score for each template; NaN for pivots, which have real scores."""
        query = self._encode(pivot_scores[None])[0]
        return np.where(self._unknown, np.nan, self._pseudo.distances(query, self._index))

    def _filled(self, vectors: Floats) -> Floats:
        vectors = vectors[:, : len(self.rows)]
        return np.where(np.isnan(vectors), self._typical, vectors)

    def _encode(self, vectors: Floats) -> Floats:
        return self._pseudo.encode(self._filled(vectors))

    def _trained(self, pairs: GenuinePairs, others: Floats) -> GuideModel | None:
        # A pair that holds a pivot has its own score in a vector.
        fair = np.isfinite(pairs.mates[:, : len(self.rows)]).all(axis=1)
        chosen = np.flatnonzero(fair)[
            :: max(1, int(fair.sum()) // parameters.PIVOT_TRAINING_PROBES)
        ]
        if not len(chosen):
            return None
        probes, mates = self._encode(pairs.probes[chosen]), self._encode(pairs.mates[chosen])
        genuine, impostor = [], []
        for probe, mate in zip(probes, mates, strict=True):
            genuine.append(self._pseudo.distances(probe, mate[None]))
            impostor.append(self._pseudo.distances(probe, others)[(others != mate).any(axis=1)])
        return fit_guide(np.concatenate(genuine), np.concatenate(impostor), pairs.scores[chosen])

    def _implied(self, index: PivotIndex, kind: type[PseudoScore], unrelated: Floats) -> GuideModel:
        """G without labelled pairs. Each of a few pivots is the probe in turn, since its real
        scores against everyone are known.
        """
        known = self._filled(index.vectors[~self._unknown][:2000])
        pseudo_scores, ratios = [], []
        for held in range(min(8, len(self.rows))):
            rest = np.delete(known, held, axis=1)
            query = np.delete(self._filled(index.vectors[self.rows[[held]]]), held, axis=1)
            pseudo = kind(rest)
            pseudo_scores.append(pseudo.distances(pseudo.encode(query)[0], pseudo.encode(rest)))
            ratios.append(index.ratio(known[:, held]))
        x, y = np.concatenate(pseudo_scores), np.concatenate(ratios)
        covariance = float(np.mean((x - x.mean()) * (y - y.mean())))
        # A smaller distance must always rank first, even if this sample suggests otherwise.
        correlation = min(covariance / (float(x.std() * y.std()) or 1.0), -0.02)
        return implied_guide(unrelated, correlation, float(y.std()))


def implied_guide(impostor: Floats, correlation: float, ratio_spread: float) -> GuideModel:
    """G with no genuine pair at hand.

    A pseudo-score x matters only through the score s that it predicts, so G(x) is
    log E[exp F(s) | x] over impostors. Taking x and F(s) as jointly normal makes that a line.
    `correlation` is theirs, and `ratio_spread` is the standard deviation of F(s).
    """
    spread = float(impostor.std())
    if spread == 0:
        return GuideModel(Line(0.0, 0.0))
    shift = correlation * ratio_spread
    slope = shift / spread
    return GuideModel(Line(slope, -slope * float(impostor.mean()) - shift**2 / 2))
