"""One candidate's evidence in full: trait by trait, with joint models, refiners and quality.

A trait may be tested in several ways: by its best matcher alone, by all its matchers jointly, and
by each refiner. The tests share the FPIR, and the best counts. Its false-match rate is then put
back on the scale of the best matcher's evidence, whose impostor tail is known. So a useless second
test costs only its share, and one sample's scores are never added as if they were independent.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from biofuse.engine import parameters, shortlist
from biofuse.engine.fusion import Fusion
from biofuse.engine.rules import FpirRule, chance_in, tries
from biofuse.engine.tails import ImpostorTails, limited


@dataclass(frozen=True)
class TraitEvidence:
    #: The channel of the trait's best matcher.
    lead: int
    neg_log_fmr: float
    #: A log-likelihood ratio, before quality is taken into account.
    ratio: float
    #: The most that a low score counts against the person; None if quality is not measured.
    limit: float | None
    #: If a degenerate template gave the score: the −log FMR that a sound one would have had.
    undiscounted: float | None = None

    @property
    def supports(self) -> bool:
        return self.neg_log_fmr >= -math.log(parameters.SUPPORT_FMR)

    @property
    def against(self) -> float:
        """Nats against the person; 0 if the trait is in their favour."""
        return float(
            limited(min(self.ratio, 0.0), self.limit or parameters.UNKNOWN_QUALITY_EVIDENCE)
        )


@dataclass(frozen=True)
class Assessment:
    hypothesis: int
    evidence: float
    #: The chance that a stranger would do this well against anyone in the search.
    stranger_chance: float
    traits: dict[str, TraitEvidence]

    def discounted(self, fusion: Fusion, fpir: float) -> tuple[str, ...]:
        """The traits that would pass, if their templates were not degenerate."""
        return tuple(
            trait
            for trait, own in self.traits.items()
            if own.undiscounted and chance_in(own.undiscounted, fusion.hypotheses) <= fpir
        )

    def chance_alone(self, fusion: Fusion, trait: str) -> float:
        """The stranger chance of one trait by itself."""
        if trait not in self.traits:
            return 1.0
        own = self.traits[trait]
        samples = fusion.channels[own.lead].owners.samples[self.hypothesis % fusion.people]
        return chance_in(own.neg_log_fmr, fusion.hypotheses * int(samples))


def assess(fusion: Fusion, impostors: ImpostorTails, hypothesis: int) -> Assessment:
    """From the scores computed so far."""
    by_trait: dict[str, dict[int, float]] = {}
    for m, score in fusion.best_scores(hypothesis).items():
        channel = fusion.channels[m]
        by_trait.setdefault(impostors.families[channel.name], {})[m] = channel.model.ratio(score)
    traits = {t: _weigh(fusion, impostors, hypothesis, own) for t, own in by_trait.items()}
    if not traits:
        return Assessment(hypothesis, 0.0, 1.0, {})
    evidence = float(sum(limited(trait.ratio, trait.limit) for trait in traits.values()))
    if len(traits) == 1:
        neg_log_fmr = next(iter(traits.values())).neg_log_fmr
    else:
        limits = {fusion.channels[trait.lead].name: trait.limit for trait in traits.values()}
        neg_log_fmr = impostors.limited_sum(limits).neg_log_fmr(evidence)
    count = fusion.hypotheses * tries(fusion, hypothesis, [t.lead for t in traits.values()])
    return Assessment(hypothesis, evidence, chance_in(neg_log_fmr, count), traits)


def _weigh(
    fusion: Fusion, impostors: ImpostorTails, hypothesis: int, ratios: dict[int, float]
) -> TraitEvidence:
    """`ratios` has the log-likelihood ratio of each of the trait's channels that gave a score."""
    channels, person = fusion.channels, hypothesis % fusion.people
    lead = min(ratios, key=lambda m: channels[m].error_rate)
    tail = impostors.tail(frozenset([channels[lead].name]))
    # Each test's part of the FPIR, and its −log FMR.
    tests = [(1.0, tail.neg_log_fmr(ratios[lead]))]
    if len(ratios) > 1:
        joint = impostors.joint(frozenset(channels[m].name for m in ratios))
        total = sum(joint.weights[channels[m].name] * ratio for m, ratio in ratios.items())
        tests.append((joint.fpir_weight, joint.tail.neg_log_fmr(total)))
    refined = fusion.refined_scores(hypothesis)
    for m, ratio in ratios.items():
        for r, refinement in enumerate(channels[m].refinements):
            if (m, r) in refined:
                weight = refinement.base_weight
                total = (1 - weight) * refinement.ratio(refined[m, r]) + weight * ratio
                neg_log_fmr = refinement.neg_log_fmr(total, shortlist.share_of_each_trait(fusion))
                tests.append((refinement.fpir_weight, neg_log_fmr))
            elif refinement.owners.enrolled[person]:
                tests.append((refinement.fpir_weight, 0.0))
    whole = sum(weight for weight, _ in tests)
    best = max(0.0, *(value + math.log(weight / whole) for weight, value in tests))
    ratio = ratios[lead] if len(tests) == 1 else tail.level_at(best)
    if best < -math.log(parameters.SUPPORT_FMR) and ratios[lead] < 0 < tail.levels[0]:
        # A small gallery's tail is a bound that has no negative levels to map back to.
        ratio = ratios[lead]
    qualities = [quality(person) for m in ratios if (quality := channels[m].quality)]
    limit = _limit(min(qualities)) if qualities else None
    if (ceiling := min(_ceiling(fusion, m, person) for m in ratios)) < best:
        # Such a score does not speak for the person, but neither does it speak against them.
        ratio = min(ratio, max(tail.level_at(ceiling), 0.0))
        return TraitEvidence(lead, ceiling, ratio, limit, undiscounted=best)
    return TraitEvidence(lead, best, ratio, limit)


def _ceiling(fusion: Fusion, m: int, person: int) -> float:
    """On the −log FMR of the person's best score, if a degenerate template gave it."""
    channel = fusion.channels[m]
    if not channel.degenerate:
        return math.inf
    rows = channel.owners.rows(np.array([person]))
    scores = fusion.scores(m)[rows]
    at = int(np.nanargmax(scores))
    group = channel.degenerate.get(int(rows[at]))
    return group.neg_log_fmr(float(scores[at])) if group else math.inf


def _limit(quality: float) -> float:
    """In quarters of a nat, so that few distinct tails are needed."""
    limit = np.interp(quality, parameters.LOW_SCORE_QUALITIES, parameters.LOW_SCORE_EVIDENCE)
    return round(4 * float(limit)) / 4


@dataclass(frozen=True)
class EvidenceRule:
    """`FpirRule` on the full evidence: a match is a stranger chance of at most `fpir`."""

    fpir: float
    impostors: ImpostorTails

    def match(self, fusion: Fusion) -> int | None:
        leader = fusion.leader()
        if leader is None or assess(fusion, self.impostors, leader).stranger_chance > self.fpir:
            return None
        return leader

    def settled(self, fusion: Fusion) -> bool:
        leader = fusion.leader()
        return leader is not None and not fusion.unscored(leader) and self.match(fusion) is not None

    def floor(self, fusion: Fusion) -> float:
        return FpirRule(self.fpir, self.impostors).floor(fusion)
