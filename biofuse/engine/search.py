"""The paper's search, Naive Bayes Search, and the baselines that it is measured against."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.frontier import Frontier
from biofuse.engine.fusion import Fusion
from biofuse.engine.pivots import PivotGuide
from biofuse.engine.pseudo import PseudoScore
from biofuse.engine.rules import Rule


class Method(Protocol):
    def search(self, fusion: Fusion, rule: Rule | None) -> None:
        """Buy scores until the budget is spent or, given a rule, the answer is settled."""


def pivot_distances(fusion: Fusion, m: int, guide: PivotGuide) -> Floats:
    """Steps 1 and 2 of §4.1 on channel m: each person's pseudo-score, NaN where there is none."""
    roster = fusion.channels[m].roster
    fusion.score(m, np.unique(roster.owners[guide.rows]))
    distances = fusion.clock.pseudo_scores(guide.distances, fusion.scores(m)[guide.rows])
    nearest = -roster.best(-distances)
    return np.where(fusion.scored[m], np.nan, nearest)


@dataclass(frozen=True)
class NaiveBayesSearch:
    """PI-NBS-NBF. The rule is asked after every `interval` non-pivots (§4.4)."""

    pseudo: type[PseudoScore]
    interval: int = 10

    def search(self, fusion: Fusion, rule: Rule | None) -> None:
        guidance = self._guidance(fusion)
        frontier = Frontier(fusion.evidence + guidance)
        # With one channel a reading, no score changes the order, so steps can be taken together.
        together = all(len(reading) == 1 for reading in fusion.readings)
        steps = 0
        while not fusion.exhausted:
            if rule and steps % self.interval == 0 and rule.settled(fusion):
                return
            chosen = frontier.pop(self.interval if together else 1)
            if not len(chosen):
                return
            for m, hypotheses in self._lowest_error_first(fusion, chosen.tolist()).items():
                taken = np.array(hypotheses)
                paid = fusion.score(m, taken % fusion.people)
                if len(paid) and fusion.unscored(hypotheses[0]):
                    frontier.push(taken, fusion.evidence[taken] + guidance[taken])
            steps += self.interval if together else 1

    def _guidance(self, fusion: Fusion) -> Floats:
        """The sum of G in Eq. 11; −∞ for those who have nothing left to score."""
        guidance = np.zeros(len(fusion.evidence))
        pending = np.zeros(len(fusion.evidence), dtype=bool)
        for m, channel in enumerate(fusion.channels):
            if channel.pivots:
                guide = channel.pivots.guide(self.pseudo)
                ratios = guide.model.ratio(pivot_distances(fusion, m, guide))
                guidance[fusion.hypotheses_of(m)] += np.nan_to_num(ratios)
            pending[fusion.hypotheses_of(m)] |= ~fusion.scored[m]
        return np.where(pending, guidance, -np.inf)

    @staticmethod
    def _lowest_error_first(fusion: Fusion, hypotheses: list[int]) -> dict[int, list[int]]:
        by_channel: dict[int, list[int]] = {}
        for hypothesis in hypotheses:
            m = min(fusion.unscored(hypothesis), key=lambda m: fusion.channels[m].error_rate)
            by_channel.setdefault(m, []).append(hypothesis)
        return by_channel


@dataclass(frozen=True)
class PivotOrder:
    """PI-NBF: non-pivots of all modalities in ascending order of pseudo-score, with no NBS."""

    pseudo: type[PseudoScore]

    def search(self, fusion: Fusion, rule: Rule | None) -> None:
        channels, people = np.divmod(self.order(fusion), fusion.people)
        samples = np.stack([channel.roster.samples for channel in fusion.channels])
        paid = np.cumsum(samples[channels, people]) <= fusion.budget - fusion.spent
        for m in range(len(fusion.channels)):
            fusion.score(m, people[paid & (channels == m)])

    def order(self, fusion: Fusion) -> Ints:
        """Score the pivots, and list what is left as `channel * people + person`."""
        distances = np.full((len(fusion.channels), fusion.people), np.nan)
        for m, channel in enumerate(fusion.channels):
            if channel.pivots:
                guide = channel.pivots.guide(self.pseudo)
                distances[m] = pivot_distances(fusion, m, guide) / guide.unit
        order = np.argsort(distances, axis=None, kind="stable")
        return order[~np.concatenate(fusion.scored)[order]]


class Exhaustive:
    """NBF on every score."""

    def search(self, fusion: Fusion, rule: Rule | None) -> None:
        for m in range(len(fusion.channels)):
            fusion.scan(m)


class Unimodal:
    """UB: every score of the one modality with the lowest EER(N)."""

    def search(self, fusion: Fusion, rule: Rule | None) -> None:
        for reading in fusion.readings:
            fusion.scan(min(reading, key=lambda m: fusion.channels[m].error_rate))
