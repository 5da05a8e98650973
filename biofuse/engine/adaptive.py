"""The default search: NBS that weighs costs, uses screens and knows when to give up."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Ints
from biofuse.engine.channel import Channel
from biofuse.engine.frontier import Frontier
from biofuse.engine.fusion import Fusion
from biofuse.engine.outlook import Outlook
from biofuse.engine.pivots import pivot_count
from biofuse.engine.pseudo import WhitenedCosine
from biofuse.engine.rules import Rule
from biofuse.engine.search import pivot_distances

MISS_BUDGET = 0.001
# Steering costs about 3 µs a score and 2 ms a search. Under these, it could add more than 10%.
_CHEAP_SCORE = 30e-6
_CHEAP_SCAN = 20e-3
_CHEAP_SCAN_WITH_SCREEN = 2.5e-3
# A round takes this share of the people taken so far: few rounds, and little overshoot.
_GROWTH = 1 / 8
# Without a screen a search may run to the end, so a round must outweigh its own 0.2 ms.
_LEAST_ROUND_SECONDS = 2.5e-3


def worth_steering(templates: int, seconds_per_score: float, *, screened: bool) -> bool:
    """Whether choosing what to score can be quicker than scoring everything."""
    scan = templates * seconds_per_score
    if screened:
        return scan > _CHEAP_SCAN_WITH_SCREEN and pivot_count(templates) > 0
    return seconds_per_score > _CHEAP_SCORE and scan > _CHEAP_SCAN


@dataclass(frozen=True)
class AdaptiveSearch:
    """Gives up once the chance that an acceptable mate is unscored is under `miss_budget`.

    It scores at least `candidates` people, so that an answer has runners-up. With 0, it stops
    guiding, and may score nobody, as soon as it could give up.
    """

    miss_budget: float = MISS_BUDGET
    candidates: int = 1

    def search(self, fusion: Fusion, rule: Rule | None) -> None:
        self.explore(fusion, rule)

    def explore(self, fusion: Fusion, rule: Rule | None) -> Outlook:
        """Search, and return what is then known of those who were not scored."""
        steered = self._scan_the_cheap(fusion)
        if not steered:
            return Outlook(fusion, [], None)
        # Only a screen foretells scores well enough to write off mates who would be refused.
        screened = any(fusion.channels[m].screening for m in steered)
        floor = rule.floor(fusion) if rule and self.miss_budget and screened else None
        outlook = Outlook(fusion, steered, floor)
        for m in steered:
            if rule and self._confirm_favourite(fusion, outlook, rule, steered):
                return outlook
            self._guide(fusion, outlook, m, first=m == steered[0])
            if rule and not self.candidates and outlook.risk(outlook.keys()) < self.miss_budget:
                return outlook
        self._best_first(fusion, outlook, rule, steered)
        return outlook

    @staticmethod
    def _scan_the_cheap(fusion: Fusion) -> list[int]:
        """Returns the other channels, those that tell most for their cost first."""
        steered = []
        for m in sorted(range(len(fusion.channels)), key=lambda m: -_merit(fusion.channels[m])):
            channel = fusion.channels[m]
            templates = len(channel.roster.owners)
            if fusion.budget < fusion.possible or worth_steering(
                templates * len(fusion.channels),
                channel.seconds_per_score,
                screened=channel.screening is not None,
            ):
                steered.append(m)
            else:
                fusion.scan(m)
        return steered

    def _confirm_favourite(
        self, fusion: Fusion, outlook: Outlook, rule: Rule, steered: list[int]
    ) -> bool:
        """Try someone who already stands out, before paying to guide another channel."""
        favourites = outlook.favourites(max(1, self.candidates))
        if len(favourites):
            outlook.complete(int(favourites[0]))
            if fusion.spent < self.candidates * len(steered):
                self._advance(fusion, outlook, favourites[1:], steered)
        return rule.settled(fusion)

    @staticmethod
    def _guide(fusion: Fusion, outlook: Outlook, m: int, *, first: bool) -> None:
        channel = fusion.channels[m]
        if channel.screening:
            values = fusion.clock.pseudo_scores(channel.screening.values)
            outlook.guide(m, channel.roster.best(values), channel.screening.model)
        elif channel.pivots:
            share = (fusion.budget - fusion.spent) / len(fusion.channels)
            count = pivot_count(len(channel.roster.owners), at_most=share * 2 / 3)
            guide = channel.pivots.guide(WhitenedCosine, count) if count else None
            # The first channel is the one that gets scanned, so its pivots cost nothing extra.
            if guide and (first or len(fusion.readings) > 1 or guide.strength >= 1):
                outlook.guide(m, pivot_distances(fusion, m, guide), guide.model)

    def _best_first(
        self, fusion: Fusion, outlook: Outlook, rule: Rule | None, steered: list[int]
    ) -> None:
        keys = outlook.keys()
        frontier, risk = Frontier(keys.copy()), outlook.risk(keys)
        taken = 0
        lead = fusion.channels[steered[0]]
        least = (
            1
            if lead.screening
            else int(_LEAST_ROUND_SECONDS / max(lead.seconds_per_score, _CHEAP_SCORE))
        )
        # Beside the cost of guiding, a look at the first few is free.
        fewest = math.sqrt(fusion.hypotheses) / 16
        while not fusion.exhausted and not (rule and rule.settled(fusion)):
            if rule and taken > fewest and max(risk, 0) < outlook.allowance(self.miss_budget):
                return
            chosen = frontier.pop(max(self.candidates - taken, 1 + int(taken * _GROWTH), least))
            if not len(chosen):
                return
            advanced = self._advance(fusion, outlook, chosen, steered)
            if rule and (leader := fusion.leader()) is not None and outlook.convincing(leader):
                outlook.complete(leader)
            risk -= outlook.risk(keys[chosen])
            keys[advanced] = outlook.keys(advanced)
            risk += outlook.risk(keys[advanced])
            frontier.push(advanced, keys[advanced])
            taken += len(chosen)

    @staticmethod
    def _advance(fusion: Fusion, outlook: Outlook, chosen: Ints, steered: list[int]) -> Ints:
        """One more score for each of the chosen. Returns those that the budget paid for."""
        readings, people = np.divmod(chosen, fusion.people)
        appeal = np.array(
            [
                np.where(readings == fusion.channels[m].reading, outlook.appeal(m, people), -np.inf)
                - 1e-6 * place
                for place, m in enumerate(steered)
            ]
        )
        choice = np.where(appeal.max(axis=0) > -np.inf, appeal.argmax(axis=0), -1)
        advanced = [np.empty(0, dtype=np.intp)]
        for place, m in enumerate(steered):
            if (wanted := choice == place).any():
                advanced.append(fusion.score(m, people[wanted]) + fusion.hypotheses_of(m).start)
        return np.concatenate(advanced)


def _merit(channel: Channel) -> float:
    """What a score tells, for what it costs."""
    return information(channel.error_rate) / channel.seconds_per_score


def information(error_rate: float) -> float:
    """How much a modality with this EER(N) tells."""
    return -math.log(min(max(error_rate, 1e-3), 0.9))
