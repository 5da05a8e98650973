"""From a probe's channels to a verdict: search, refine, check for conflict, apply the policy."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from biofuse.engine import parameters, shortlist
from biofuse.engine.evidence import Assessment, EvidenceRule, assess
from biofuse.engine.fusion import Fusion
from biofuse.engine.rules import FpirRule, PosteriorRule, Rule
from biofuse.engine.search import Method, Outcome
from biofuse.engine.tails import ImpostorTails


@dataclass(frozen=True, kw_only=True)
class Policy:
    fpir: float
    #: The paper's A. If given, a posterior above it decides, and not `fpir`.
    threshold: float | None = None
    #: Traits that must each reach `fpir` alone.
    required: tuple[str, ...] = ()
    checks_conflicts: bool = True
    #: Whether a group of degenerate templates is judged by its own scores. A search for duplicates
    #: does without, since the group may be one person under many names.
    discounts_groups: bool = True
    #: The most hypotheses to refine, if fewer than the refiners allow.
    most_refined: int | None = None
    #: Whether to give the best refined candidates all their scores, even if they are far from
    #: passing. An answer's runners-up need that, and a search for duplicates does not.
    scores_runners_up: bool = True


@dataclass(frozen=True)
class Rival:
    """Someone else, whom one trait names by itself in a search of its own."""

    fusion: Fusion
    #: Where that search's channels are among the attempt's.
    channels: list[int]
    assessment: Assessment


@dataclass(frozen=True, kw_only=True)
class Verdict:
    outcome: Outcome
    #: The leading hypotheses, best first.
    leaders: list[Assessment]
    #: Why the best is not accepted; None if it is.
    cause: Literal["stranger", "uncertain", "conflict"] | None
    #: The traits that contradict the best, or that are required and do not pass.
    traits_at_fault: tuple[str, ...] = ()
    rival: Rival | None = None
    #: Traits that do not support the best, and whose search alone ran out of budget or of people.
    unchecked: tuple[str, ...] = ()
    #: Traits by which the best would pass, if their templates were not degenerate.
    degenerate: tuple[str, ...] = ()

    @property
    def cut_short(self) -> bool:
        """Whether it might change if more people were listed."""
        return bool(self.unchecked) or (self.outcome.cut_short and self.cause is not None)

    @property
    def match(self) -> int | None:
        return None if self.cause else self.leaders[0].hypothesis

    @property
    def stranger_chance(self) -> float:
        return self.leaders[0].stranger_chance if self.leaders else 1.0


def decide(fusion: Fusion, method: Method, impostors: ImpostorTails, policy: Policy) -> Verdict:
    """Afterwards `fusion` holds the leaders' final evidence, and cannot be searched further."""
    decider = _Decider(fusion, method, impostors, policy)
    verdict = decider.search()
    if verdict.leaders:
        verdict = decider.check_required(decider.check_conflict(verdict))
    for leader in verdict.leaders:
        fusion.revise(leader.hypothesis, leader.evidence)
    return verdict


class _Decider:
    def __init__(
        self, fusion: Fusion, method: Method, impostors: ImpostorTails, policy: Policy
    ) -> None:
        self._fusion, self._method, self._impostors, self._policy = (
            fusion,
            method,
            impostors,
            policy,
        )
        self._on_lines = method.sums_lines or policy.threshold is not None

    def search(self) -> Verdict:
        outcome, leaders, accepted = self._on_sum_of_lines() if self._on_lines else self._in_full()
        if accepted:
            return Verdict(outcome=outcome, leaders=leaders, cause=None)
        for one in leaders:
            if traits := one.discounted(self._fusion, self._policy.fpir):
                leaders = [one, *(other for other in leaders if other is not one)]
                return Verdict(
                    outcome=outcome, leaders=leaders, cause="uncertain", degenerate=traits
                )
        near = parameters.UNCERTAIN_FACTOR * self._policy.fpir
        uncertain = bool(leaders) and leaders[0].stranger_chance <= min(
            near, (1 + self._policy.fpir) / 2
        )
        return Verdict(
            outcome=outcome, leaders=leaders, cause="uncertain" if uncertain else "stranger"
        )

    def _on_sum_of_lines(self) -> tuple[Outcome, list[Assessment], bool]:
        fusion, threshold = self._fusion, self._policy.threshold
        by_fpir = FpirRule(self._policy.fpir, self._impostors)
        rule: Rule = by_fpir if threshold is None else PosteriorRule(threshold)
        outcome = self._method.search(fusion, rule)
        leaders = [
            replace(
                one,
                evidence=float(fusion.evidence[h]),
                stranger_chance=max(
                    by_fpir.stranger_chance(fusion, h),
                    one.stranger_chance if one.discounted(fusion, 1.0) else 0.0,
                ),
            )
            for h in fusion.ranked(1)
            if (one := assess(fusion, self._impostors, h)).traits
        ]
        if threshold is None or any(one.discounted(fusion, 1.0) for one in leaders):
            return outcome, leaders, self._passes(leaders)
        return outcome, leaders, bool(leaders) and rule.match(fusion) is not None

    def _in_full(self) -> tuple[Outcome, list[Assessment], bool]:
        fusion, size = self._fusion, shortlist.shortlist_size(self._fusion)
        if self._policy.most_refined is not None:
            size = min(size, self._policy.most_refined)
        reserved = min(size, int(fusion.budget * parameters.REFINING_BUDGET_SHARE)) * fusion.limited
        fusion.budget -= reserved
        outcome = self._method.search(fusion, EvidenceRule(self._policy.fpir, self._impostors))
        fusion.budget += reserved
        # Degenerate templates may have the highest scores, and must not hide a mate's.
        count = parameters.ASSESSED if len(fusion.channels) > 1 else 1
        degenerate = sum(len(channel.degenerate) for channel in fusion.channels)
        assessed = set(fusion.ranked(count + min(degenerate, parameters.MOST_REFINED)))
        leaders, refined = self._rank(assessed), 0
        for hypotheses in (
            shortlist.rounds(fusion, size) if size and not self._passes(leaders) else ()
        ):
            totals = shortlist.refine(fusion, hypotheses, refined + np.arange(len(hypotheses)))
            refined += len(hypotheses)
            best = np.argsort(-totals, kind="stable")[:2]
            if not self._policy.scores_runners_up:
                best = best[totals[best] > math.log(fusion.hypotheses) + parameters.PROMISING]
            for hypothesis in hypotheses[best].tolist():
                fusion.complete(hypothesis)
                assessed.add(hypothesis)
            leaders = self._rank(assessed)
            if self._passes(leaders):
                break
        if refined:
            reason = f"{outcome.reason}, and {refined} candidates were then refined"
            outcome = Outcome(reason, cut_short=outcome.cut_short)
        return outcome, leaders, self._passes(leaders)

    def check_conflict(self, verdict: Verdict) -> Verdict:
        """The traits of one claimant must not point to different people.

        A leader who is refused is checked too if one trait alone would accept them.
        """
        fusion, best = self._fusion, verdict.leaders[0]
        guess = fusion.trait_guesses[best.hypothesis // fusion.people]
        by_trait: dict[str, list[int]] = {}
        for m in guess:
            by_trait.setdefault(self._impostors.families[fusion.channels[m].name], []).append(m)
        partly = any(best.chance_alone(fusion, t) <= self._policy.fpir for t in best.traits)
        if not self._policy.checks_conflicts or len(by_trait) < 2 or (verdict.cause and not partly):
            return verdict
        doubtful = [t for t in by_trait if t not in best.traits or not best.traits[t].supports]
        verdict = self._refine_leader(verdict, doubtful)
        best = verdict.leaders[0]
        doubtful = [t for t in doubtful if t not in best.traits or not best.traits[t].supports]
        against = {t: best.traits[t].against if t in best.traits else 0.0 for t in doubtful}
        for trait in doubtful:
            rival, finished = self._rival(by_trait[trait], best.hypothesis % fusion.people)
            if not finished:
                verdict = replace(verdict, unchecked=(*verdict.unchecked, trait))
            if rival:
                chance = max(rival.assessment.stranger_chance, 1e-300)
                if chance <= self._policy.fpir / len(doubtful) or (
                    against[trait] + math.log(chance) <= parameters.CONFLICT_EVIDENCE
                ):
                    return replace(verdict, cause="conflict", traits_at_fault=(trait,), rival=rival)
        if sum(against.values()) <= parameters.CONFLICT_EVIDENCE:
            return replace(
                verdict, cause="conflict", traits_at_fault=tuple(t for t in against if against[t])
            )
        return verdict

    def check_required(self, verdict: Verdict) -> Verdict:
        if verdict.cause:
            return verdict
        verdict = self._refine_leader(verdict, self._unmet(verdict.leaders[0]))
        best = verdict.leaders[0]
        if not (unmet := self._unmet(best)):
            return verdict
        contradicted = any(
            t in best.traits and best.traits[t].against <= parameters.REQUIRED_CONFLICT
            for t in unmet
        )
        return replace(
            verdict, cause="conflict" if contradicted else "uncertain", traits_at_fault=tuple(unmet)
        )

    def _unmet(self, best: Assessment) -> list[str]:
        fpir = self._policy.fpir
        return [t for t in self._policy.required if best.chance_alone(self._fusion, t) > fpir]

    def _refine_leader(self, verdict: Verdict, traits: list[str]) -> Verdict:
        """Give the leader every chance on these traits, before they are held against them."""
        fusion, hypothesis = self._fusion, verdict.leaders[0].hypothesis
        if self._on_lines or not traits:
            return verdict
        for m in fusion.trait_guesses[hypothesis // fusion.people]:
            if self._impostors.families[fusion.channels[m].name] in traits:
                for r in range(len(fusion.channels[m].refinements)):
                    fusion.refine(m, r, np.array([hypothesis % fusion.people]))
        leaders = [assess(fusion, self._impostors, hypothesis), *verdict.leaders[1:]]
        return replace(
            verdict, leaders=leaders, cause=None if self._passes(leaders) else verdict.cause
        )

    def _rival(self, channels: list[int], person: int) -> tuple[Rival | None, bool]:
        """Search one trait alone, without this person, and say whether the budget sufficed."""
        fusion = self._fusion
        own = [replace(fusion.channels[m], trait_guess=0) for m in channels]
        possible = sum(channel.templates for channel in own)
        share = min(1.0, (fusion.budget - fusion.spent) / possible) if fusion.limited else 1.0
        alone = Fusion(own, penetration=share, excluded=[person])
        if not (alone.hypotheses and alone.budget):
            return None, not alone.hypotheses
        alone.clock = fusion.clock
        policy = Policy(fpir=self._policy.fpir, most_refined=self._policy.most_refined)
        verdict = _Decider(alone, self._method, self._impostors, policy).search()
        leaders = verdict.leaders
        if fusion.limited:
            fusion.budget -= alone.spent + alone.spent_refining
        if verdict.cut_short:
            return None, False
        if leaders and leaders[0].stranger_chance <= parameters.RIVAL_CHANCE:
            return Rival(alone, channels, leaders[0]), True
        return None, not (alone.limited and alone.exhausted)

    def _rank(self, hypotheses: set[int]) -> list[Assessment]:
        assessed = (assess(self._fusion, self._impostors, h) for h in sorted(hypotheses))
        return sorted((one for one in assessed if one.traits), key=lambda one: -one.evidence)

    def _passes(self, leaders: list[Assessment]) -> bool:
        return bool(leaders) and leaders[0].stranger_chance <= self._policy.fpir
