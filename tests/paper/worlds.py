"""Synthetic galleries as score arrays, whose channels record every score asked for."""

from types import SimpleNamespace

import numpy as np

from biofuse.models.calibration import ScoreModel
from biofuse.models.pivot_choice import draw_pivots
from biofuse.models.ratios import Line
from biofuse.paper.adaptive import AdaptiveSearch
from biofuse.paper.nbf import Channel, Fusion, TemplateOwners
from biofuse.paper.pivots import PivotIndex
from biofuse.search.scores import score_budget


class World:
    def __init__(self, seed, people=30, modalities=3, pivots=5, member=True, missing=0.0):
        rng = np.random.default_rng(seed)
        self.mate = int(rng.integers(people)) if member else None
        self.scores, self.vectors, self.pivots, self.asked = [], [], [], []
        for _ in range(modalities):
            gallery = rng.normal(size=(people, 12))
            probe = (
                gallery[self.mate] + 0.6 * rng.normal(size=12) if member else rng.normal(size=12)
            )
            rows = draw_pivots(np.arange(people), np.arange(0), pivots, rng)
            scores = gallery @ probe / 12
            scores[np.setdiff1d(np.flatnonzero(rng.random(people) < missing), rows)] = np.nan
            self.scores.append(scores)
            self.pivots.append(rows)
            self.vectors.append(gallery @ gallery[rows].T / 12)
        self.f = [Line(rng.uniform(4, 7), rng.uniform(-3, -2)) for _ in range(modalities)]
        self.error_rates = rng.random(modalities)
        self.channels = [
            Channel(
                name=str(m),
                owners=TemplateOwners(np.arange(people), people),
                score=lambda rows, m=m: self._score(m, rows),
                model=ScoreModel(self.f[m]),
                error_rate=self.error_rates[m],
                pivots=PivotIndex.of(self.pivots[m], self.vectors[m], self.f[m]),
            )
            for m in range(modalities)
        ]

    def fusion(self, penetration=1.0, **settings):
        self.budget = score_budget(sum(map(len, self.scores)), penetration)
        return Fusion(self.channels, scores_left=lambda: self.budget - len(self.asked), **settings)

    def _score(self, m, rows):
        self.asked += [(m, row) for row in rows.tolist()]
        return self.scores[m][rows]


def channel(scores, name="m", owners=None, people=None, **fields):
    """Scores are their own log-likelihood ratios, unless `model` says otherwise."""
    scores = np.asarray(scores, dtype=float)
    owners = np.arange(len(scores)) if owners is None else np.array(owners)
    fields.setdefault("model", ScoreModel(Line(1.0, 0.0)))
    owners = TemplateOwners(owners, people or owners.max() + 1)
    return Channel(name=name, owners=owners, score=lambda rows: scores[rows], **fields)


def scan(fusion, rule):
    for m in range(len(fusion.channels)):
        fusion.scan(m)


def adaptive(fusion, rule, miss_budget=0.0):
    settled = rule.settled if rule else lambda _: False
    giving_up = SimpleNamespace(settled=settled, miss_budget=lambda _: miss_budget)
    AdaptiveSearch(fusion, giving_up, candidates=1).run()
