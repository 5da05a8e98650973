"""Estimates, from scores and pseudo-scores, of who may still turn out to be the mate."""

from __future__ import annotations

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from biofuse.arrays import Bools, Floats, Ints
from biofuse.engine import parameters
from biofuse.engine.fusion import Fusion
from biofuse.engine.models import Forecast, GuideModel
from biofuse.engine.queue import CandidateQueue

# Evidence forecast for a mate when nothing is known of mates: enough for any threshold.
_UNLIMITED = 1e3
# A logistic distribution's standard deviation over its scale.
_LOGISTIC = math.pi / math.sqrt(3)


class _Estimate(NamedTuple):
    """For each person, on one channel: G, and the F that they would score as the mate."""

    ratio: Floats
    mean: Floats
    variance: Floats


class UnscoredEstimates:
    """Given its real score, a pseudo-score says nothing more, so F replaces G and is not added.

    With a `floor`, a hypothesis also counts only by its chance of ending above that evidence:
    a mate who would be refused anyway is not worth finding.
    """

    def __init__(self, fusion: Fusion, channels: list[int], floor: float | None) -> None:
        self._fusion, self._floor = fusion, floor
        self._estimates = {m: self._unguided(m, fusion.people) for m in channels}
        self._unlisted = {m: self._unguided(m, 1) for m in channels if fusion.could_list_more}
        self._informed = fusion.spent > 0
        #: Everyone's keys by trait guess, and the scores that had been spent when they were made.
        self._kept: dict[int, tuple[int, Floats]] = {}

    def guide(self, m: int, pseudo_scores: Floats, model: GuideModel) -> None:
        """Take in channel m's pseudo-score for each person, NaN where there is none."""
        self._estimates[m] = self._guided(m, pseudo_scores, model)
        self._kept.pop(self._fusion.channels[m].trait_guess, None)
        if (screening := self._fusion.channels[m].screening) and screening.unlisted is not None:
            # Each channel's sample is shifted, since one position in two samples is two people.
            sample = np.roll(np.resize(screening.unlisted, parameters.UNLISTED_SAMPLE), m)
            self._unlisted[m] = self._guided(m, sample, model)
        self._informed = True

    def keys(self, hypotheses: Ints | None = None) -> Floats:
        """The log of each one's weight as the unfound mate; −∞ once all its scores are in."""
        fusion = self._fusion
        if hypotheses is None:
            everyone = range(len(fusion.trait_guesses))
            return np.concatenate([self._all_keys(trait_guess) for trait_guess in everyone])
        if len(fusion.trait_guesses) == 1:
            return self._keys(0, hypotheses)
        trait_guesses, people = np.divmod(hypotheses, fusion.people)
        keys = np.empty(len(hypotheses))
        for trait_guess in np.unique(trait_guesses).tolist():
            keys[trait_guesses == trait_guess] = self._keys(
                trait_guess, people[trait_guesses == trait_guess]
            )
        return keys

    def miss_chance(self, keys: Floats) -> float:
        """The chance that a member's search ends with its mate among these hypotheses.

        It is a bound over all searches, and needs no prior: a likelihood ratio's mean over
        impostors is the share of mates that look like them.
        """
        people = self._fusion.hypotheses
        return float(np.exp(np.minimum(keys, math.log(people))).sum()) / people

    def whole_miss_chance(self, keys: Floats) -> float:
        """The same, with the people who are not listed."""
        return self.miss_chance(keys) + self._unlisted_chance(self._floor)

    def membership(self) -> float:
        """How much likelier all that was seen is for a member than for a stranger."""
        everyone = range(len(self._fusion.trait_guesses))
        weights = np.concatenate([self._weights(r, slice(None))[0] for r in everyone])
        return self.miss_chance(weights) + self._unlisted_chance(None)

    def allowed_miss_chance(self, miss_budget: float) -> float:
        """What may be left. A fully scored leader makes every other mate less likely."""
        fusion = self._fusion
        leader = fusion.leader()
        if leader is None or fusion.unscored(leader):
            return miss_budget
        odds = math.exp(min(fusion.evidence[leader], 50)) / fusion.hypotheses
        # Below 1, so that nobody who is likely in their own right is left unscored.
        return min(miss_budget * max(1, odds), max(miss_budget, 0.5))

    def likely_mates(self, count: int) -> Ints:
        """The best few of one trait guess, if the first is already likelier than not."""
        if self._informed:
            keys = self.keys()
            best, people = int(keys.argmax()), self._fusion.people
            if keys[best] > math.log(self._fusion.hypotheses):
                first = best - best % people
                return first + CandidateQueue(keys[first : first + people]).pop(count)
        return np.empty(0, dtype=np.intp)

    def likely(self, count: int) -> Ints:
        """Up to `count` with scores to come, who are each likelier than not to be a mate."""
        keys = self.keys()
        likely = np.flatnonzero(keys > math.log(self._fusion.hypotheses))
        return likely[np.argsort(-keys[likely], kind="stable")[:count]]

    def convincing(self, hypothesis: int) -> bool:
        return bool(self._fusion.evidence[hypothesis] > math.log(self._fusion.hypotheses))

    def priority(self, m: int, people: Ints) -> Floats:
        """How much channel m is the one to score next for each; −∞ where it has been."""
        screened = self._fusion.channels[m].screening is not None
        priority = np.maximum(self._estimates[m].ratio[people], 0) if screened else 0.0
        return np.where(self._fusion.scored[m][people], -np.inf, priority)

    def _all_keys(self, trait_guess: int) -> Floats:
        spent = self._fusion.spent
        if self._kept.get(trait_guess, (None,))[0] != spent:
            self._kept[trait_guess] = spent, self._keys(trait_guess, slice(None))
        return self._kept[trait_guess][1]

    def _keys(self, trait_guess: int, people: Ints | slice) -> Floats:
        weight, pending = self._weights(trait_guess, people)
        if self._floor is not None:
            # Within 0.7 above the log of the logistic's tail, and far quicker to compute.
            weight -= np.maximum(self._shortfall(trait_guess, people, self._floor), 0)
        return np.where(pending, weight, -np.inf)

    def _weights(self, trait_guess: int, people: Ints | slice) -> tuple[Floats, Bools]:
        """F where there is a score and G where there is none; and who has scores to come."""
        weight = self._evidence(trait_guess, people)
        pending = np.zeros(len(weight), dtype=bool)
        for m in self._fusion.trait_guesses[trait_guess]:
            if m in self._fusion.asked:
                weight += self._low_score_limit(m, people)
            if m in self._estimates:
                unscored = ~self._fusion.scored[m][people]
                pending |= unscored
                weight += unscored * self._estimates[m].ratio[people]
        return weight, pending

    def _shortfall(self, trait_guess: int, people: Ints | slice, floor: float) -> Floats:
        """How far below the floor each would end as the mate, in units of a logistic's scale."""
        mean = self._evidence(trait_guess, people)
        variance = np.full(len(mean), 1e-6)
        for m in self._estimates.keys() & self._fusion.trait_guesses[trait_guess]:
            unscored = ~self._fusion.scored[m][people]
            mean += unscored * self._estimates[m].mean[people]
            variance += unscored * self._estimates[m].variance[people]
        return (floor - mean) * (_LOGISTIC / np.sqrt(variance))

    def _evidence(self, trait_guess: int, people: Ints | slice) -> Floats:
        return self._fusion.evidence.reshape(-1, self._fusion.people)[trait_guess][people].astype(
            float
        )

    def _low_score_limit(self, m: int, people: Ints | slice) -> Floats:
        """Evidence to add back to low scores, when ordering the search.

        With a poor sample a mate scores like an impostor, which a line for F cannot express. So a
        low score counts against a person by at most the log of the share of mates who score low.
        """
        channel = self._fusion.channels[m]
        worst = parameters.LOW_SCORE_LIMIT_UNKNOWN
        if channel.model.mates:
            mean, spread = self._in_evidence(m, channel.model.mates, np.zeros(1))
            worst = -float(np.logaddexp(0, mean[0] * _LOGISTIC / max(spread, 1e-6)))
        scores = self._fusion.scores(m)
        if isinstance(people, slice):
            best = channel.owners.best(scores)
        else:
            best = channel.owners.best(scores[channel.owners.rows(people)], people)
        return parameters.LOW_SCORE_DISCOUNT * np.fmax(
            max(worst, parameters.LOW_SCORE_LIMIT) - channel.model.ratio(best), 0
        )

    def _unlisted_chance(self, floor: float | None) -> float:
        """From a sample of their pseudo-scores. None of them has a score."""
        chance = 0.0
        for guess, count in zip(self._fusion.trait_guesses, self._fusion.unlisted, strict=True):
            if count and self._fusion.could_list_more:
                own = [self._unlisted[m] for m in guess if m in self._unlisted]
                keys, mean, variance = (reduce(np.add, column) for column in zip(*own, strict=True))
                if floor is not None:
                    shortfall = (floor - mean) * _LOGISTIC / np.sqrt(variance + 1e-6)
                    keys = keys - np.maximum(shortfall, 0)
                chance += self.miss_chance(keys) * count / len(keys)
        return chance

    def _unguided(self, m: int, people: int) -> _Estimate:
        mates = self._fusion.channels[m].model.mates
        mean, spread = self._in_evidence(m, mates, np.zeros(1)) if mates else (_UNLIMITED, 0.0)
        return _Estimate(*(np.broadcast_to(x, people) for x in (0.0, mean, spread**2)))

    def _guided(self, m: int, pseudo_scores: Floats, model: GuideModel) -> _Estimate:
        plain, missing = self._unguided(m, len(pseudo_scores)), np.isnan(pseudo_scores)
        mean, variance = plain.mean, plain.variance
        if model.forecast and self._floor is not None:
            predicted, spread = self._in_evidence(m, model.forecast, pseudo_scores)
            mean = np.where(missing, mean, predicted)
            variance = np.where(missing, variance, spread**2)
        return _Estimate(np.where(missing, 0.0, model.ratio(pseudo_scores)), mean, variance)

    def _in_evidence(self, m: int, forecast: Forecast, pseudo: Floats) -> tuple[Floats, float]:
        ratio = self._fusion.channels[m].model.ratio
        return ratio(forecast.mean(pseudo)), abs(ratio.slope) * forecast.spread
