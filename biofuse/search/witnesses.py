"""Before a match is returned, every sample is a witness. This asks for what they lack."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from biofuse.matchers.registry import registry
from biofuse.models.evidence import Evidence, Stage
from biofuse.search import decision, parameters
from biofuse.search.decision import Findings, Policy
from biofuse.search.pairing import as_any_trait, extract_pairs
from biofuse.search.pairs import PairScorer
from biofuse.search.probe import Probe, ProbeSample, enrolled_samples
from biofuse.search.search import Search, Stop
from biofuse.search.table import Assessment, Wanted


@dataclass
class Witnesses:
    search: Search
    probe: Probe
    policy: Policy
    #: How a sample is searched for alone.
    wanted: Wanted
    #: The samples that have been searched for alone, and how each search ended.
    searched: dict[int, Stop] = field(default_factory=dict)

    def hear(self) -> Findings:
        """Of the leader, if they pass; and again if what is found makes someone else the leader."""
        findings: dict[int, Findings] = {}
        while True:
            leader, passes = decision.leader_of(self.search.table, self.policy)
            if leader is None or not passes:
                return Findings()
            if leader.person in findings:
                return findings[leader.person]
            findings[leader.person] = self._about(leader)

    def _about(self, leader: Assessment) -> Findings:
        search, table, person = self.search, self.search.table, leader.person
        search.compare([person], decision.doubtful(table, person), Stage.SCORED)
        required = decision.unmet(table, self.policy, leader)
        search.compare([person], decision.doubtful(table, person).union(*required), Stage.FINAL)
        if suspected := search.snapshot.suspected(person):
            search.compare([person, *suspected], table.presented, Stage.FINAL)
        doubtful = decision.doubtful(table, person)
        for sample in sorted(doubtful - self.searched.keys()):
            if decision.decide(table, self.policy, Findings(suspected=suspected)).rival:
                break
            self.searched[sample] = search.among_everyone(frozenset([sample]), self.wanted)
        named = decision.others_named(table, self.policy, person)
        return Findings(
            suspected=suspected,
            shared={
                other: search.snapshot.traits
                if suspected.get(other)
                else self._shared(person, other)
                for other in {one.person for s in named.keys() - doubtful for one in named[s]}
            },
            between={
                pair: self._pairs.evidence(*(search.pairing.samples[s] for s in pair)) or Evidence()
                for pair in decision.pairs_of_one_trait(table)
                if doubtful.intersection(pair)
            },
            kinds_presented=self._kinds_presented(person),
        )

    def _kinds_presented(self, person: int) -> set[str]:
        """A finger counts even if nobody has enrolled that one, so that it was not compared."""
        snapshot, declared, table = self.search.snapshot, registry().traits, self.search.table
        if len(self.probe.samples) == 1:
            return set()
        on_file = {snapshot.traits[trait].kind for trait in snapshot.traits_of(person)}
        kinds = {kind for kind in on_file if len(declared.singles(kind)) > 1}
        presented = {one.kind for one in table.samples if one.kind in kinds and not one.poor}
        for sample in self.probe.samples:
            kind = declared.of(sample.trait or "").kind
            if kind in kinds - presented and not sample.extractions:
                with self.search.clock.timing("extraction"):
                    extract_pairs(as_any_trait(snapshot, [sample]))
                if any(map(sample.template, sample.extractions)) and not sample.poor:
                    presented.add(kind)
        return presented

    def _shared(self, person: int, other: int) -> Collection[str]:
        """Every trait if the records are of two people, and else those with a copied sample."""
        snapshot = self.search.snapshot
        copied, chances = set(), dict[str, float]()
        records = (enrolled_samples(snapshot, one).values() for one in (person, other))
        for first, second in list(product(*records))[: parameters.MOST_COMPARED**2]:
            trait = first.trait or ""
            if trait != second.trait or not (evidence := self._pairs.evidence(first, second)):
                continue
            if snapshot.traits[trait].single:
                chances[trait] = max(chances.get(trait, 0.0), evidence.mate_chance or 1.0)
            if evidence.mate_chance == 1 and self._is_copy(first, second):
                copied.add(trait)
        failing = [chance for chance in chances.values() if chance < 1]
        return snapshot.traits if decision.refutes(failing, len(failing)) else copied

    def _is_copy(self, first: ProbeSample, second: ProbeSample) -> bool:
        alike, itself = (
            self._pairs.weigh(self._pairs.scores(first, one, refined=False))
            for one in (second, first)
        )
        return bool(alike and itself and alike.ratio >= parameters.COPY_SHARE * itself.ratio)

    @cached_property
    def _pairs(self) -> PairScorer:
        snapshot = self.search.snapshot
        modalities = [snapshot.opened(modality) for modality in snapshot.modalities]
        if self.search.method.asks_refiners:
            modalities += [one for m in snapshot.modalities for one in snapshot.refiners(m)]
        own = {one.spec: one for one in modalities if one.calibrated}
        models = {spec: one.calibration.model for spec, one in own.items()}
        return PairScorer([one.runner for one in own.values()], models, self.search.budget)
