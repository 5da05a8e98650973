"""Naive Bayes Fusion (§4.3.2) of the scores that one attempt has computed so far."""

from __future__ import annotations

import heapq
import math
from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from biofuse.arrays import Bools, Floats, Ints
from biofuse.engine.channel import Channel
from biofuse.engine.clock import Clock

# Weights above exp(25) are capped in the running sum, or taking one out would leave only noise.
_CAP = 25.0


def score_budget(possible: int, penetration: float) -> int:
    """MP + T: the scores that a required penetration, from 0 to 1, allows."""
    return math.floor(possible * penetration + 1e-9)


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
        self.unlisted = list(unlisted) or [
            max(channels[m].unlisted_people for m in guess) for guess in self.trait_guesses
        ]
        self.hypotheses += sum(self.unlisted)
        self.possible = sum(channel.templates for channel in channels)
        self.budget = score_budget(self.possible, penetration)
        self.spent = 0
        #: Each refined person's best score, by channel and refinement; and the scores it took.
        self.refined: dict[tuple[int, int], dict[int, float]] = {}
        self.spent_refining = 0
        self.limited = self.budget < self.possible
        self.clock = Clock()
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
            self.scores(m)[rows] = scores = self.clock.matcher(channel.score, rows)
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
        self._scores[m] = scores = self.clock.matcher(
            channel.score_all or partial(channel.score, rows)
        )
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

    def refine(self, m: int, r: int, people: Ints) -> None:
        """Score distinct people on refinement r of channel m, as far as a limited budget goes."""
        refinement, known = self.channels[m].refinements[r], self.refined.setdefault((m, r), {})
        owners = refinement.owners
        people = people[
            owners.enrolled[people] & np.array([p not in known for p in people.tolist()], bool)
        ]
        if self.limited:
            people = people[np.cumsum(owners.samples[people]) <= self.budget - self.spent]
            self.budget -= int(owners.samples[people].sum())
        if len(people):
            scores = self.clock.matcher(refinement.score, owners.rows(people))
            self.spent_refining += len(scores)
            known.update(zip(people.tolist(), owners.best(scores, people).tolist(), strict=True))

    def refined_scores(self, hypothesis: int) -> dict[tuple[int, int], float]:
        """By channel and refinement."""
        trait_guess, person = divmod(hypothesis, self.people)
        return {
            (m, r): score
            for (m, r), known in self.refined.items()
            if self.channels[m].trait_guess == trait_guess
            and not math.isnan(score := known.get(person, math.nan))
        }

    def revise(self, hypothesis: int, evidence: float) -> None:
        """Put a final figure in place of a hypothesis's sum of lines, for its posterior."""
        self.evidence[hypothesis] = evidence
        self._mass = self._leaders = None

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

    def log_total(self) -> float:
        """The log of Eq. 18's denominator over P(Hi). It visits every listed hypothesis."""
        stranger = math.log(self.stranger_odds + sum(self.unlisted))
        best = int(self.evidence.argmax())
        top = float(self.evidence[best])
        # Single precision is several times quicker, and enough once the best is kept apart.
        weights = np.subtract(self.evidence, top, dtype=np.float32)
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
