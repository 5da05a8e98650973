"""The default search: NBS that weighs costs, uses screens and knows when to give up."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Ints
from biofuse.engine import parameters
from biofuse.engine.estimates import UnscoredEstimates
from biofuse.engine.fusion import Channel, Fusion
from biofuse.engine.pivots import pivot_count
from biofuse.engine.pseudo import WhitenedCosine
from biofuse.engine.queue import CandidateQueue
from biofuse.engine.rules import Rule
from biofuse.engine.search import SETTLED, Guide, Method, Outcome, ScanCost

_GAVE_UP = "the chance of an unscored mate is under the miss budget"


def worth_guiding(templates: int, seconds_per_score: float, *, screened: bool) -> bool:
    """Whether choosing what to score can be quicker than scoring everything."""
    scan = templates * seconds_per_score
    if screened:
        return (
            scan > parameters.CHEAP_SCAN_SECONDS_WITH_SCREEN
            and templates >= parameters.FEWEST_INDEXED
        )
    return (
        seconds_per_score > parameters.CHEAP_SCORE_SECONDS and scan > parameters.CHEAP_SCAN_SECONDS
    )


@dataclass(frozen=True)
class AdaptiveSearch(Method):
    """Gives up once the chance that an acceptable mate is unscored is under `miss_budget`.

    It scores at least `candidates` people, so that an answer has runners-up. With 0, it stops
    guiding, and may score nobody, as soon as it could give up; and one mate then makes another no
    less likely, as in a search for duplicates.
    """

    miss_budget: float = parameters.MISS_BUDGET
    candidates: int = 1
    sums_lines = False

    @property
    def gives_up(self) -> bool:
        return self.miss_budget > 0

    def guide(self, cost: ScanCost) -> Guide:
        by_vectors = cost.has_vectors and self.gives_up and not (cost.has_screen or cost.limited)
        if by_vectors and worth_guiding(cost.templates, cost.seconds_per_score, screened=True):
            return "vectors"
        worthwhile = worth_guiding(cost.templates, cost.seconds_per_score, screened=cost.has_screen)
        if cost.limited or worthwhile:
            return "screen" if cost.has_screen else "pivots"
        return None

    def search(self, fusion: Fusion, rule: Rule | None) -> Outcome:
        guided = self._scan_the_cheap(fusion)
        if not guided:
            return Outcome("a scan was quickest", UnscoredEstimates(fusion, [], None))
        # Only a screen predicts scores well enough to skip mates who would be refused.
        screened = any(fusion.channels[m].screening for m in guided)
        floor = rule.floor(fusion) if rule and self.miss_budget and screened else None
        estimates = UnscoredEstimates(fusion, guided, floor)
        for m in guided:
            if rule and self._confirm_leader(fusion, estimates, rule, guided):
                return Outcome(SETTLED, estimates)
            self._guide(fusion, estimates, m, first=m == guided[0])
            if (
                rule
                and not self.candidates
                # A shortlist is short whether or not it holds the mate, so all its channels count.
                and (m == guided[-1] or not fusion.channels[m].shortlisted)
                and estimates.whole_miss_chance(estimates.keys()) < self.miss_budget
            ):
                return Outcome(_GAVE_UP, estimates)
        return self._best_first(fusion, estimates, rule, guided)

    @staticmethod
    def _scan_the_cheap(fusion: Fusion) -> list[int]:
        """Returns the other channels, in order of information per second."""
        guided = []
        for m in sorted(
            range(len(fusion.channels)), key=lambda m: -_information_per_second(fusion.channels[m])
        ):
            channel = fusion.channels[m]
            worthwhile = worth_guiding(
                channel.templates * len(fusion.channels),
                channel.seconds_per_score,
                screened=channel.screening is not None,
            )
            if channel.shortlisted and not channel.screening:
                fusion.score(m, np.arange(fusion.people))
            elif worthwhile or channel.unlisted_templates or fusion.budget < fusion.possible:
                guided.append(m)
            else:
                fusion.scan(m)
        return guided

    def _confirm_leader(
        self, fusion: Fusion, estimates: UnscoredEstimates, rule: Rule, guided: list[int]
    ) -> bool:
        """Score someone who already stands out, before another channel is screened."""
        likely_mates = estimates.likely_mates(max(1, self.candidates))
        if len(likely_mates):
            fusion.complete(int(likely_mates[0]))
            if fusion.spent < self.candidates * len(guided):
                self._advance(fusion, estimates, likely_mates[1:], guided)
        return rule.settled(fusion)

    @staticmethod
    def _guide(fusion: Fusion, estimates: UnscoredEstimates, m: int, *, first: bool) -> None:
        channel = fusion.channels[m]
        if channel.screening:
            values = channel.screening.values()
            estimates.guide(m, channel.owners.best(values), channel.screening.model)
        elif channel.pivots:
            share = (fusion.budget - fusion.spent) / len(fusion.channels)
            count = pivot_count(
                len(channel.owners.person), at_most=share * parameters.PIVOT_BUDGET_SHARE
            )
            guide = channel.pivots.guide(WhitenedCosine, count) if count else None
            # The first channel is the one that gets scanned, so its pivots cost nothing extra.
            if guide and (first or len(fusion.trait_guesses) > 1 or guide.strength >= 1):
                estimates.guide(m, fusion.pivot_distances(m, guide), guide.model)

    def _best_first(
        self, fusion: Fusion, estimates: UnscoredEstimates, rule: Rule | None, guided: list[int]
    ) -> Outcome:
        keys = estimates.keys()
        queue, miss_chance = CandidateQueue(keys.copy()), estimates.whole_miss_chance(keys)
        taken = 0
        lead = fusion.channels[guided[0]]
        least = (
            1
            if lead.screening
            else int(
                parameters.LEAST_ROUND_SECONDS
                / max(lead.seconds_per_score, parameters.CHEAP_SCORE_SECONDS)
            )
        )
        fewest = math.sqrt(fusion.hypotheses) * parameters.FEWEST_SCORED_PER_ROOT
        fewest = min(fewest, parameters.FEWEST_SCORED_AT_MOST)
        while not fusion.exhausted:
            if rule and rule.settled(fusion):
                return Outcome(SETTLED, estimates)
            if rule and taken > fewest and max(miss_chance, 0) < self._allowed(estimates):
                return Outcome(_GAVE_UP, estimates)
            if taken and any(fusion.unlisted):
                # They cost little beside the screen, and one round keeps all cores busy.
                least = max(int(fewest) + 1 - taken, parameters.LEAST_ROUND_AFTER_SCREEN)
            chosen = queue.pop(
                max(self.candidates - taken, 1 + int(taken * parameters.ROUND_GROWTH), least)
            )
            if not len(chosen):
                break
            advanced = self._advance(fusion, estimates, chosen, guided)
            if rule and (leader := fusion.leader()) is not None and estimates.convincing(leader):
                fusion.complete(leader)
            miss_chance -= estimates.miss_chance(keys[chosen])
            keys[advanced] = estimates.keys(advanced)
            miss_chance += estimates.miss_chance(keys[advanced])
            queue.push(advanced, keys[advanced])
            taken += len(chosen)
        if miss_chance < self._allowed(estimates) and any(fusion.unlisted):
            return Outcome(_GAVE_UP, estimates)
        return Outcome.of(fusion, estimates)

    def _allowed(self, estimates: UnscoredEstimates) -> float:
        return (
            estimates.allowed_miss_chance(self.miss_budget) if self.candidates else self.miss_budget
        )

    @staticmethod
    def _advance(
        fusion: Fusion, estimates: UnscoredEstimates, chosen: Ints, guided: list[int]
    ) -> Ints:
        """One more score for each of the chosen. Returns those within the budget."""
        trait_guesses, people = np.divmod(chosen, fusion.people)
        priority = np.array(
            [
                np.where(
                    trait_guesses == fusion.channels[m].trait_guess,
                    estimates.priority(m, people),
                    -np.inf,
                )
                - 1e-6 * place
                for place, m in enumerate(guided)
            ]
        )
        choice = np.where(priority.max(axis=0) > -np.inf, priority.argmax(axis=0), -1)
        advanced = [np.empty(0, dtype=np.intp)]
        for place, m in enumerate(guided):
            if (wanted := choice == place).any():
                advanced.append(fusion.score(m, people[wanted]) + fusion.hypotheses_of(m).start)
        return np.concatenate(advanced)


def _information_per_second(channel: Channel) -> float:
    return information(channel.error_rate) / channel.seconds_per_score


def information(error_rate: float) -> float:
    """How informative a modality with this EER(N) is, in nats."""
    return -math.log(min(max(error_rate, 1e-3), 0.9))
