"""The paper's search, Naive Bayes Search, and the baselines that it is measured against."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine import parameters
from biofuse.engine.estimates import UnscoredEstimates
from biofuse.engine.fusion import Fusion
from biofuse.engine.pseudo import PseudoScore
from biofuse.engine.queue import CandidateQueue
from biofuse.engine.rules import Rule

#: "vectors" choose whom to list, and guide no further. With a screen too, the guide is "screen".
Guide = Literal["screen", "vectors", "pivots"] | None


@dataclass(frozen=True)
class ScanCost:
    """What a method needs to know to choose a modality's guide."""

    #: This modality's templates, times the number of modalities in the search.
    templates: int
    seconds_per_score: float
    has_screen: bool
    #: Whether the search may compute fewer scores than there are.
    limited: bool = False
    has_refiner: bool = False
    has_vectors: bool = False


@dataclass(frozen=True)
class Outcome:
    """How a search ended."""

    #: For the log.
    reason: str
    estimates: UnscoredEstimates | None = None
    #: Whether it would have gone on, past its budget or to people who are not listed.
    cut_short: bool = False

    @classmethod
    def of(cls, fusion: Fusion, estimates: UnscoredEstimates | None = None) -> Outcome:
        """For a search that ran out of scores or of budget."""
        if fusion.could_list_more:
            return cls("no listed score is left", estimates, cut_short=True)
        if fusion.budget < fusion.possible:
            return cls("the score budget is spent", estimates, cut_short=True)
        return cls("no score is left", estimates)

    def membership(self) -> float:
        """How much likelier the scores are for a member than for a stranger; 1 if unknown."""
        return self.estimates.membership() if self.estimates else 1.0


SETTLED = "the decision rule is satisfied"


class Method(ABC):
    """A way to choose which scores to compute."""

    #: Whether the user is told of a modality that has no pivots.
    needs_pivots = False
    #: Whether it decides on the paper's sum of lines, without quality, joint models or refiners.
    sums_lines = True

    def guide(self, cost: ScanCost) -> Guide:
        """The index that a modality must load for this method."""
        return "pivots" if self.needs_pivots else None

    @property
    def gives_up(self) -> bool:
        """Whether it may leave most people unscored, so that only the likeliest need be listed."""
        return False

    @abstractmethod
    def search(self, fusion: Fusion, rule: Rule | None) -> Outcome:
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
    needs_pivots = True

    def search(self, fusion: Fusion, rule: Rule | None) -> Outcome:
        guidance = self._guidance(fusion)
        queue = CandidateQueue(fusion.evidence + guidance)
        # With one channel a guess, no score changes the order, so steps can be taken together.
        together = all(len(trait_guess) == 1 for trait_guess in fusion.trait_guesses)
        steps = 0
        while not fusion.exhausted:
            if rule and steps % self.interval == 0 and rule.settled(fusion):
                return Outcome(SETTLED)
            chosen = queue.pop(self.interval if together else 1)
            if not len(chosen):
                break
            for m, hypotheses in self._lowest_error_first(fusion, chosen.tolist()).items():
                taken = np.array(hypotheses)
                affordable = fusion.score(m, taken % fusion.people)
                if len(affordable) and fusion.unscored(hypotheses[0]):
                    queue.push(taken, fusion.evidence[taken] + guidance[taken])
            steps += self.interval if together else 1
        return Outcome.of(fusion)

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
    needs_pivots = True

    def search(self, fusion: Fusion, rule: Rule | None) -> Outcome:
        channels, people = np.divmod(self._order(fusion), fusion.people)
        samples = np.stack([channel.owners.samples for channel in fusion.channels])
        affordable = np.cumsum(samples[channels, people]) <= fusion.budget - fusion.spent
        for m in range(len(fusion.channels)):
            fusion.score(m, people[affordable & (channels == m)])
        return Outcome.of(fusion)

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


class Exhaustive(Method):
    """Every score. A refiner is still asked only about a shortlist."""

    sums_lines = False

    def guide(self, cost: ScanCost) -> Guide:
        """The screen helps to choose the shortlist."""
        return (
            "screen"
            if cost.has_refiner and cost.has_screen and cost.templates >= parameters.FEWEST_INDEXED
            else None
        )

    def search(self, fusion: Fusion, rule: Rule | None) -> Outcome:
        for m in range(len(fusion.channels)):
            fusion.scan(m)
        return Outcome.of(fusion)


class Unimodal(Method):
    """UB: every score of the one modality with the lowest EER(N)."""

    def search(self, fusion: Fusion, rule: Rule | None) -> Outcome:
        for trait_guess in fusion.trait_guesses:
            fusion.scan(min(trait_guess, key=lambda m: fusion.channels[m].error_rate))
        return Outcome.of(fusion)
