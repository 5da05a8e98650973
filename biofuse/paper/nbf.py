"""Naive Bayes Fusion (§4.3.2) of the scores that one attempt has computed so far."""

from __future__ import annotations

import heapq
import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from biofuse.arrays import Bools, Floats, Ints
from biofuse.models.calibration import ScoreModel

if TYPE_CHECKING:
    from biofuse.paper.pivots import PivotGuide, PivotIndex

# Weights above exp(25) are capped in the running sum, or taking one out would leave only noise.
_CAP = 25.0


class TemplateOwners:
    """Which of `people` owns each template of a modality. `person` has one a row, sorted."""

    def __init__(self, person: Ints, people: int) -> None:
        self.person = person
        self.samples = np.bincount(person, minlength=people)
        self.enrolled = self.samples > 0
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
    error_rate: float = 0.5
    seconds_per_score: float = 1e-3
    pivots: PivotIndex | None = None
    trait_guess: int = 0


class Fusion:
    """Asks channels for scores, within a budget, and keeps Z′ of Eq. 19 for each hypothesis.

    Hypothesis `trait_guess * people + person` says that the claimant is that person.
    Those who have enrolled none of the guessed traits cannot be told from strangers, and their Z′
    is −∞. So is that of `excluded` people.

    `scores_left` says how many more scores the channels will give: at first, MP + T of §4.1.
    """

    def __init__(
        self,
        channels: Sequence[Channel],
        *,
        scores_left: Callable[[], float] = lambda: math.inf,
        stranger_prior: float | None = None,
        excluded: Sequence[int] = (),
    ) -> None:
        self.channels = channels
        self.people = len(channels[0].owners.samples)
        self.trait_guesses = [
            [m for m, channel in enumerate(channels) if channel.trait_guess == trait_guess]
            for trait_guess in range(1 + max(channel.trait_guess for channel in channels))
        ]
        self.scored = [~channel.owners.enrolled for channel in channels]
        self.evidence: Floats = np.zeros(len(self.trait_guesses) * self.people)
        for scored in self.scored:
            scored[list(excluded)] = True
        absent = self._all_scored()
        self.evidence[absent] = -np.inf
        self.hypotheses = int(np.count_nonzero(~absent))
        self.possible = sum(len(channel.owners.person) for channel in channels)
        self.scores_left = scores_left
        #: Whether the budget is too small for every score.
        self.is_limited = scores_left() < self.possible
        self.spent = 0
        #: Seconds spent on pseudo-scores.
        self.pivot_seconds = 0.0
        # P(H0) / P(Hi); 1 is the paper's uniform prior.
        self.stranger_odds = (
            1.0
            if stranger_prior is None
            else self.hypotheses * stranger_prior / (1 - stranger_prior)
        )
        self._scores: dict[int, Floats] = {}
        self._mass: float | None = None
        self._leaders: list[tuple[float, int]] | None = None

    @property
    def exhausted(self) -> bool:
        return self.spent >= self.possible or self.scores_left() <= 0

    @property
    def asked(self) -> Collection[int]:
        """The channels that may have a score."""
        return self._scores.keys()

    def hypotheses_of(self, m: int) -> slice:
        first = self.channels[m].trait_guess * self.people
        return slice(first, first + self.people)

    def scores(self, m: int) -> Floats:
        """Channel m's score for each of its templates, NaN where there is none yet."""
        if m not in self._scores:
            self._scores[m] = np.full(len(self.channels[m].owners.person), np.nan)
        return self._scores[m]

    def score(self, m: int, people: Ints) -> Ints:
        """Score distinct people on channel m, in order, and return those within the budget."""
        channel = self.channels[m]
        people = people[~self.scored[m][people]]
        people = people[np.cumsum(channel.owners.samples[people]) <= self.scores_left()]
        if len(people):
            rows = channel.owners.rows(people)
            self.scores(m)[rows] = scores = channel.score(rows)
            self.scored[m][people] = True
            self.spent += len(rows)
            gain = channel.model.ratio(channel.owners.best(scores, people))
            self._add(people + channel.trait_guess * self.people, _missing_as_neutral(gain))
        return people

    def scan(self, m: int) -> None:
        """Score everyone on channel m."""
        self.score(m, np.arange(self.people))

    def complete(self, hypothesis: int) -> None:
        """Score one hypothesis on every channel that has not scored it."""
        for m in self.unscored(hypothesis):
            self.score(m, np.array([hypothesis % self.people]))

    def pivot_distances(self, m: int, guide: PivotGuide) -> Floats:
        """Steps 1 and 2 of §4.1 on channel m: each person's pseudo-score, or NaN."""
        owners = self.channels[m].owners
        self.score(m, np.unique(owners.person[guide.rows]))
        started = time.perf_counter()
        distances = guide.distances(self.scores(m)[guide.rows])
        self.pivot_seconds += time.perf_counter() - started
        return np.where(self.scored[m], np.nan, -owners.best(-distances))

    def unscored(self, hypothesis: int) -> list[int]:
        """The channels on which this hypothesis has a template but no score yet."""
        trait_guess, person = divmod(hypothesis, self.people)
        return [m for m in self.trait_guesses[trait_guess] if not self.scored[m][person]]

    def best_scores(self, hypothesis: int) -> dict[int, float]:
        """The scores behind this hypothesis's evidence, by channel."""
        trait_guess, person = divmod(hypothesis, self.people)
        found = {}
        for m in self.trait_guesses[trait_guess]:
            rows = self.channels[m].owners.rows(np.array([person]))
            scores = [score for score in self.scores(m)[rows].tolist() if not math.isnan(score)]
            if scores:
                found[m] = max(scores)
        return found

    def leader(self) -> int | None:
        """The hypothesis with the most evidence, if any has evidence in its favour."""
        if self.spent == self.possible:
            best = int(self.evidence.argmax())
            return best if self.evidence[best] > 0 else None
        if self._leaders is None:
            favoured = np.flatnonzero(self.evidence > 0)
            self._leaders = list(
                zip((-self.evidence[favoured]).tolist(), favoured.tolist(), strict=True)
            )
            heapq.heapify(self._leaders)
        while self._leaders and -self._leaders[0][0] != self.evidence[self._leaders[0][1]]:
            heapq.heappop(self._leaders)
        return self._leaders[0][1] if self._leaders else None

    def log_total(self, without: Sequence[int] = ()) -> float:
        """The log of Eq. 18's denominator over P(Hi), less some people's terms."""
        stranger = math.log(self.stranger_odds)
        # Single precision is several times quicker, and enough once the best is kept apart.
        weights = self.evidence.astype(np.float32)
        weights.reshape(-1, self.people)[:, list(without)] = -np.inf
        if weights[best := int(weights.argmax())] == -np.inf:
            return stranger
        weights -= (top := float(self.evidence[best]))
        np.exp(np.maximum(weights, -80, out=weights), out=weights)[best] = 0
        return float(np.logaddexp(top + math.log1p(weights.sum()), stranger))

    def posterior_at_most(self, hypothesis: int | None) -> float:
        """An upper bound on Eq. 18, in O(1), exact for moderate evidence. None is the stranger."""
        if self._mass is None:
            self._mass = _capped_mass(self.evidence)
        if hypothesis is None:
            return self.stranger_odds / (self.stranger_odds + max(self._mass, 0.0))
        evidence = float(self.evidence[hypothesis])
        rivals = max(self._mass - math.exp(min(evidence, _CAP)), 0.0) + self.stranger_odds
        return 1 / (1 + rivals * math.exp(-evidence))

    def ranked(self, count: int) -> list[int]:
        """The hypotheses with the most evidence among those that have a score, best first."""
        evidence = self.evidence
        if self.spent < self.possible:
            evidence = np.where(self._any_scored(), evidence, -np.inf)
        # The count-th best of a subsample is a lower bound, which leaves few to sort.
        sample = np.sort(evidence[:: max(1, len(evidence) // 500)])
        floor = max(sample[-min(count, len(sample))], np.finfo(evidence.dtype).min)
        contenders = np.flatnonzero(evidence >= floor)
        return contenders[np.argsort(-evidence[contenders], kind="stable")[:count]].tolist()

    def _add(self, hypotheses: Ints, gain: Floats) -> None:
        before = self.evidence[hypotheses]
        self.evidence[hypotheses] = after = before + gain
        if self._mass is not None:
            self._mass += _capped_mass(after) - _capped_mass(before)
        if self._leaders is not None:
            for at in np.flatnonzero(after > 0).tolist():
                heapq.heappush(self._leaders, (-float(after[at]), int(hypotheses[at])))

    def _all_scored(self) -> Bools:
        return np.concatenate(
            [
                np.logical_and.reduce([self.scored[m] for m in trait_guess])
                for trait_guess in self.trait_guesses
            ]
        )

    def _any_scored(self) -> Bools:
        found = np.zeros(len(self.evidence), dtype=bool)
        for m, channel in enumerate(self.channels):
            found[self.hypotheses_of(m)] |= self.scored[m] & channel.owners.enrolled
        return found


def _missing_as_neutral(ratios: Floats) -> Floats:
    if math.isnan(ratios.sum()):
        ratios[np.isnan(ratios)] = 0.0
    return ratios


def _capped_mass(evidence: Floats) -> float:
    return float(np.exp(np.minimum(evidence, _CAP), dtype=np.float64).sum())
