"""The paper's search, Naive Bayes Search, and the baselines that it is measured against."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.paper import parameters
from biofuse.paper.nbf import Fusion
from biofuse.paper.pseudo import PseudoScore
from biofuse.paper.queue import CandidateQueue
from biofuse.paper.rules import Rule


class Method(ABC):
    """Step 4 of §4.1: a way to choose which scores to compute."""

    #: Whether it reads the channels' pivot indexes.
    needs_pivots = True

    @abstractmethod
    def search(self, fusion: Fusion, rule: Rule | None) -> None:
        """Compute scores until the budget is spent or, given a rule, the answer is settled."""

    def trace(self, fusion: Fusion, rule: Rule) -> Ints:
        """Search so that an observer of the channels can tell when each person is reached.

        A method that scores out of order returns the people that remain, in order, unscored.
        """
        self.search(fusion, rule)
        return np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class NaiveBayesSearch(Method):
    """PI-NBS-NBF. The rule is asked after every `interval` non-pivots (§4.4)."""

    pseudo: type[PseudoScore]
    interval: int = parameters.NBS_INTERVAL

    def search(self, fusion: Fusion, rule: Rule | None) -> None:
        guidance = self._guidance(fusion)
        queue = CandidateQueue(fusion.evidence + guidance)
        # With one channel a guess, no score changes the order, so steps can be taken together.
        together = all(len(trait_guess) == 1 for trait_guess in fusion.trait_guesses)
        steps = 0
        while not fusion.exhausted:
            if rule and steps % self.interval == 0 and rule.settled(fusion):
                return
            chosen = queue.pop(self.interval if together else 1)
            if not len(chosen):
                break
            for m, hypotheses in self._lowest_error_first(fusion, chosen.tolist()).items():
                taken = np.array(hypotheses)
                affordable = fusion.score(m, taken % fusion.people)
                if len(affordable) and fusion.unscored(hypotheses[0]):
                    queue.push(taken, fusion.evidence[taken] + guidance[taken])
            steps += self.interval if together else 1

    def _guidance(self, fusion: Fusion) -> Floats:
        """The sum of G in Eq. 11; −∞ for those who have nothing left to score."""
        guidance = np.zeros(len(fusion.evidence))
        pending = np.zeros(len(fusion.evidence), dtype=bool)
        for m, channel in enumerate(fusion.channels):
            if channel.pivots:
                guide = channel.pivots.guide(self.pseudo)
                ratios = guide.model.ratio(fusion.pivot_distances(m, guide))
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
class PivotOrder(Method):
    """PI-NBF: non-pivots of all modalities in ascending order of pseudo-score, with no NBS."""

    pseudo: type[PseudoScore]

    def search(self, fusion: Fusion, rule: Rule | None) -> None:
        channels, people = np.divmod(self._order(fusion), fusion.people)
        samples = np.stack([channel.owners.samples for channel in fusion.channels])
        affordable = np.cumsum(samples[channels, people]) <= fusion.scores_left()
        for m in range(len(fusion.channels)):
            fusion.score(m, people[affordable & (channels == m)])

    def trace(self, fusion: Fusion, rule: Rule) -> Ints:
        return self._order(fusion) % fusion.people

    def _order(self, fusion: Fusion) -> Ints:
        """Score the pivots, and list what is left as `channel * people + person`."""
        distances = np.full((len(fusion.channels), fusion.people), np.nan)
        for m, channel in enumerate(fusion.channels):
            if channel.pivots:
                guide = channel.pivots.guide(self.pseudo)
                distances[m] = fusion.pivot_distances(m, guide) / guide.unit
        order = np.argsort(distances, axis=None, kind="stable")
        return order[~np.concatenate(fusion.scored)[order]]


class Unimodal(Method):
    """UB: every score of the one modality with the lowest EER(N)."""

    needs_pivots = False

    def search(self, fusion: Fusion, rule: Rule | None) -> None:
        for trait_guess in fusion.trait_guesses:
            fusion.scan(min(trait_guess, key=lambda m: fusion.channels[m].error_rate))
