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
from biofuse.engine.models import GuideModel, ScoreModel

if TYPE_CHECKING:
    from biofuse.engine.pivots import PivotGuide, PivotIndex

# Weights above exp(25) are capped in the running sum, or taking one out would leave only noise.
_CAP = 25.0


def score_budget(possible: int, penetration: float) -> int:
    """MP + T: the scores that a required penetration, from 0 to 1, allows."""
    return math.floor(possible * penetration + 1e-9)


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
    #: In a large gallery, `owners` lists only the best-screened. This counts the rest.
    unlisted_templates: int = 0
    #: Whether the vectors chose those, and have ruled out the rest.
    shortlisted: bool = False

    @property
    def templates(self) -> int:
        return len(self.owners.person) + self.unlisted_templates


class Fusion:
    """Asks channels for scores, within a budget, and keeps Z′ of Eq. 19 for each hypothesis.

    Hypothesis `trait_guess * people + person` says that the claimant is that person.
    Those who have enrolled none of the guessed traits cannot be told from strangers, and their Z′
    is −∞. So is that of `excluded` people.

    `unlisted` has, for each trait guess, the people whom the channels do not list. They count as
    hypotheses that have no score.
    """

    def __init__(
        self,
        channels: Sequence[Channel],
        *,
        penetration: float = 1.0,
        stranger_prior: float | None = None,
        excluded: Sequence[int] = (),
        unlisted: Sequence[int] = (),
    ) -> None:
        self.channels = channels
        self.people = len(channels[0].owners.samples)
        self.trait_guesses = [
            [m for m, channel in enumerate(channels) if channel.trait_guess == trait_guess]
            for trait_guess in range(1 + max(channel.trait_guess for channel in channels))
        ]
        self.scored = [~channel.owners.enrolled for channel in channels]
        self.evidence: Floats = np.zeros(len(self.trait_guesses) * self.people)
        self.hypotheses = len(self.evidence)
        for scored in self.scored:
            scored[list(excluded)] = True
        self._everyone = not excluded and all(channel.owners.one_each for channel in channels)
        if not self._everyone:
            absent = self._all_scored()
            self.evidence[absent] = -np.inf
            self.hypotheses -= int(np.count_nonzero(absent))
        self.listed = self.hypotheses
        self.unlisted = list(unlisted) or [0] * len(self.trait_guesses)
        self.hypotheses += sum(self.unlisted)
        self.could_list_more = any(self.unlisted) and not channels[0].shortlisted
        self.possible = sum(channel.templates for channel in channels)
        self.budget = score_budget(self.possible, penetration)
        self.spent = 0
        #: Seconds spent on pivots' pseudo-scores.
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
        return self.spent >= self.budget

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
        people = people[np.cumsum(channel.owners.samples[people]) <= self.budget - self.spent]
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
        channel = self.channels[m]
        rows = channel.owners.all_rows
        if m in self._scores or len(rows) > self.budget - self.spent:
            self.score(m, np.arange(self.people))
            return
        self._scores[m] = scores = channel.score_all() if channel.score_all else channel.score(rows)
        self.scored[m][:] = True
        self.spent += len(rows)
        gain = channel.owners.best(scores) * channel.model.ratio.slope
        gain += channel.model.ratio.intercept
        if len(self.channels) == 1 and self._everyone:
            # Saves one pass over the gallery, which matters when a scan is one matrix product.
            self.evidence = _missing_as_neutral(gain)
        else:
            self.evidence[self.hypotheses_of(m)] += _missing_as_neutral(gain)
        self._mass = self._leaders = None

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
        stranger = math.log(self.stranger_odds + sum(self.unlisted))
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
            self._mass = _capped_mass(self.evidence) + sum(self.unlisted)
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

    def promising(self, count: int) -> Ints:
        """The likeliest hypotheses, best first, by the screens' evidence plus the scores'."""
        promise = np.where(np.isneginf(self.evidence), -np.inf, 0.0)
        for m, channel in enumerate(self.channels):
            ratios = channel.model.ratio(channel.owners.best(self.scores(m)))
            if channel.screening:
                values = channel.owners.best(channel.screening.values())
                # Only the best-screened have a score. A low one must not put them behind the rest.
                own = np.nan_to_num(ratios) if self.scored[m].all() else np.fmax(ratios, 0)
                own = own + np.nan_to_num(channel.screening.model.ratio(values))
            else:
                own = np.nan_to_num(ratios, nan=float(np.nanmin(ratios, initial=0)))
            promise[self.hypotheses_of(m)] += own
        count = min(count, self.listed)
        best = np.argpartition(-promise, count - 1)[:count]
        return best[np.lexsort((best, -promise[best]))]

    def outstanding(self, count: int) -> list[int]:
        """Up to `count` people a channel, each of whom it alone makes likelier than not."""
        found = []
        for m, scores in self._scores.items():
            channel = self.channels[m]
            rows = np.flatnonzero(scores > channel.model.ratio.inverse(math.log(self.hypotheses)))
            rows = rows[self.evidence[self.hypotheses_of(m)][channel.owners.person[rows]] > -np.inf]
            found += channel.owners.person[rows[np.argsort(-scores[rows])[:count]]].tolist()
        return found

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
