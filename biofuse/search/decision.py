"""The decision: a pure function of the table, of what the witnesses found, and of the policy."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

from biofuse.models.evidence import Evidence
from biofuse.search import parameters
from biofuse.search.table import Assessment, Samples, Table

Says = Literal["supports", "against", "cannot_tell"]
#: Why there is no match. "rival": a sample names someone else. "against": samples speak against the
#: leader. "different": two samples of one trait are of two people. "unsupported": none of the good
#: fingers supports the leader. "required": a required trait does not pass. "shared": it would rest
#: on a sample that several records have. "near": the leader nearly passes.
Fault = Literal[
    "rival", "against", "different", "unsupported", "required", "shared", "near", "stranger"
]


@dataclass(frozen=True, kw_only=True)
class Policy:
    fpir: float
    #: Traits that must each reach `fpir` alone.
    required: tuple[str, ...] = ()

    def passes(self, one: Assessment) -> bool:
        return one.stranger_chance <= self.fpir

    def is_near(self, chance: float) -> bool:
        return chance <= min(parameters.UNCERTAIN_FACTOR * self.fpir, (1 + self.fpir) / 2)


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What the witnesses have looked up about a leader who passes, beside the table."""

    #: Those who were taken for the leader's duplicate; True where a review said that they differ.
    suspected: Mapping[int, bool] = field(default_factory=dict)
    #: By record: the traits in which it and the leader do not have two captures of one person.
    shared: Mapping[int, Collection[str]] = field(default_factory=dict)
    #: Two presented samples' evidence of each other.
    between: Mapping[tuple[int, int], Evidence] = field(default_factory=dict)
    #: The kinds, such as fingers, that a person has several of and the leader has on file, and of
    #: which a good sample was presented.
    kinds_presented: Collection[str] = ()


@dataclass(frozen=True, kw_only=True)
class Verdict:
    leader: Assessment | None = None
    #: None for a match.
    fault: Fault | None = None
    at_fault: Samples = frozenset()
    rival: Assessment | None = None
    #: Other records that match too, or are known as the leader's possible duplicates.
    also: tuple[Assessment, ...] = ()


def decide(table: Table, policy: Policy, findings: Findings) -> Verdict:
    leader, passes = leader_of(table, policy)
    if leader and passes:
        return _witnessed(table, policy, findings, leader)
    return _refused(table, policy, leader)


def leader_of(table: Table, policy: Policy) -> tuple[Assessment | None, bool]:
    """The best candidate or the claimed person, and whether they pass before any veto."""
    if (nomination := table.nomination) and not _degenerate(table, nomination.leader.person):
        cells = table.assess(nomination.leader.person, table.presented).cells
        return replace(nomination.leader, cells=cells), nomination.accepted
    if table.claimed is not None:
        leader: Assessment | None = table.assess(table.claimed, table.presented)
    else:
        leader = next(iter(table.ranked(table.presented)), None)
    return leader, leader is not None and policy.passes(leader)


def says(table: Table, person: int) -> dict[int, Says]:
    """What each presented sample says of this person."""
    supporting, failing = _supporting(table, person), _failing(table, person)
    return {
        s: "supports" if s in supporting else "against" if s in failing else "cannot_tell"
        for s in table.presented
    }


def refutes(chances: list[float], witnesses: int) -> bool:
    """Whether low scores are too rare to be honest, given the share of mates who get each."""
    ordered = sorted(chances)
    for count in range(1, len(ordered) + 1):
        # Fisher's method for the lowest few, times the ways to choose them.
        depth = -sum(map(math.log, ordered[:count]))
        chance = math.exp(-depth) * sum(depth**j / math.factorial(j) for j in range(count))
        if chance * math.comb(witnesses, count) <= parameters.VETO_CHANCE:
            return True
    return False


def doubtful(table: Table, person: int) -> Samples:
    """Those of several samples that do not support the person."""
    return table.presented - _supporting(table, person) if len(table.samples) > 1 else frozenset()


def unmet(table: Table, policy: Policy, leader: Assessment) -> list[Samples]:
    """The samples of each required trait that does not pass alone."""
    found = []
    for trait in policy.required:
        named = (s for s in table.presented if table.samples[s].trait == trait)
        own = frozenset([*named, *(s for s, enrolled in leader.cells if enrolled == trait)])
        if not policy.passes(table.assess(leader.person, own)):
            found.append(own)
    return found


def others_named(table: Table, policy: Policy, person: int) -> dict[int, list[Assessment]]:
    """By sample, everyone else whom it names alone, best first.

    The limit does not rise with the FPIR, or a looser one would turn more members away.
    """
    limits = dict.fromkeys(table.presented, min(policy.fpir, parameters.SECOND_RECORD_CHANCE))
    limits |= dict.fromkeys(doubtful(table, person), parameters.NAMING_CHANCE)
    return {
        s: named
        for s, limit in limits.items()
        if (named := [one for one in _others(table, s, person) if one.stranger_chance <= limit])
    }


def pairs_of_one_trait(table: Table) -> list[tuple[int, int]]:
    """Good samples of a trait that a person has only one of, which must match one another."""
    good = [s for s, sample in enumerate(table.samples) if sample.single and not sample.poor]
    return [
        (a, b) for a, b in combinations(good, 2) if table.samples[a].trait == table.samples[b].trait
    ]


def _refused(table: Table, policy: Policy, leader: Assessment | None) -> Verdict:
    presented = table.presented
    if_sound = (
        table.assess(p, presented, if_sound=True) for p in table.rows if _degenerate(table, p)
    )
    sharing = sorted(filter(policy.passes, if_sound), key=lambda one: -one.strength)
    if one := next((one for one in sharing if table.claimed in (None, one.person)), None):
        return Verdict(
            leader=table.assess(one.person, presented),
            fault="shared",
            at_fault=frozenset(s for s, t in one.cells if table.rows[one.person][s, t].if_sound),
            also=tuple(other for other in sharing if other is not one),
        )
    rivals = filter(policy.passes, table.ranked(presented) if table.claimed is not None else ())
    if rival := next((one for one in rivals if one.person != table.claimed), None):
        at_fault = frozenset(s for s, _ in rival.cells)
        return Verdict(leader=leader, fault="rival", at_fault=at_fault, rival=rival)
    is_near = leader is not None and (
        policy.is_near(leader.stranger_chance)
        or any(policy.passes(table.assess(leader.person, frozenset([s]))) for s in presented)
    )
    return Verdict(leader=leader, fault="near" if is_near else "stranger")


def _witnessed(table: Table, policy: Policy, findings: Findings, leader: Assessment) -> Verdict:
    """Every sample is a witness, and may veto the match."""
    person, named = leader.person, others_named(table, policy, leader.person)
    pending = {other for other, differs in findings.suspected.items() if not differs}
    # A sample that names the leader and someone else shows a duplicate, and not a second claimant.
    both = {s for s in named if policy.passes(table.assess(person, frozenset([s])))}
    duplicates = pending | {one.person for s in both for one in named[s]}
    if rivals := [(s, one) for s in named for one in named[s] if one.person not in duplicates]:
        s, rival = max(rivals, key=lambda pair: pair[1].strength)
        return Verdict(leader=leader, fault="rival", at_fault=frozenset([s]), rival=rival)

    verdict = Verdict(leader=leader, also=_also(table, policy, person, pending))
    nearest = {
        s: one
        for s in doubtful(table, person)
        for one in _others(table, s, person)[::-1]
        if one.person not in duplicates
    }
    if at_fault := _vetoing(table, person, nearest):
        return replace(verdict, fault="against", at_fault=at_fault)
    if at_fault := _different(table, findings):
        return replace(verdict, fault="different", at_fault=at_fault)
    shared = frozenset(
        s
        for s in both
        for other in named[s]
        for _, trait in table.assess(person, frozenset([s])).cells
        if trait in findings.shared.get(other.person, ())
    )
    if shared and not policy.passes(table.assess(person, table.presented - shared)):
        return replace(verdict, fault="shared", at_fault=shared)
    if required := unmet(table, policy, leader):
        return replace(verdict, fault="required", at_fault=frozenset().union(*required))
    for kind in findings.kinds_presented:
        own = frozenset(s for s in table.presented if table.samples[s].kind == kind)
        if not (own & _supporting(table, person) or policy.passes(table.assess(person, own))):
            return replace(verdict, fault="unsupported", at_fault=own)
    return verdict


def _others(table: Table, sample: int, person: int) -> list[Assessment]:
    """Everyone else by this sample alone, best first."""
    return [one for one in table.ranked(frozenset([sample])) if one.person != person]


def _also(table: Table, policy: Policy, person: int, pending: set[int]) -> tuple[Assessment, ...]:
    others = (table.assess(p, table.presented, as_claimed=False) for p in sorted(table.rows))
    also = (
        one
        for one in others
        if one.person != person
        and (policy.passes(one) or (one.person in pending and not _vetoing(table, one.person, {})))
    )
    return tuple(sorted(also, key=lambda one: -one.strength))


def _degenerate(table: Table, person: int) -> bool:
    return any(cell.if_sound for cell in table.rows[person].values())


def _supporting(table: Table, person: int) -> set[int]:
    values: dict[int, list[float]] = {}
    for (s, _), cell in table.rows.get(person, {}).items():
        values.setdefault(s, []).append(cell.neg_log_fmr)
    needed = {s: math.log(len(own) / table.samples[s].support_fmr) for s, own in values.items()}
    return {s for s, own in values.items() if max(own) >= needed[s]}


def _failing(table: Table, person: int) -> dict[int, float]:
    """The samples that speak against the person, each with the share of mates who score as low.

    A poor one cannot tell by itself, and speaks only beside a good one of its kind.
    """
    supporting, chances = _supporting(table, person), dict[int, float]()
    for (s, _), cell in table.rows.get(person, {}).items():
        if cell.mate_chance is not None and s not in supporting:
            chances[s] = max(chances.get(s, 0.0), cell.mate_chance)
    # Two samples of an undeclared trait may be of two eyes, say, of which one is enrolled.
    met = {table.samples[s].trait for s in supporting if table.samples[s].single is None}
    chances = {s: c for s, c in chances.items() if c < 1 and table.samples[s].trait not in met}
    kinds = {table.samples[s].kind for s in chances if not table.samples[s].poor}
    return {s: chance for s, chance in chances.items() if table.samples[s].kind in kinds}


def _vetoing(table: Table, person: int, nearest: dict[int, Assessment]) -> Samples:
    """Each kind's failing samples are weighed together, and never set against the support."""
    failing, supporting = _failing(table, person), _supporting(table, person)
    for s in failing.keys() & nearest.keys():
        failing[s] *= min(max(nearest[s].stranger_chance / parameters.RIVAL_CHANCE, 1e-9), 1.0)
    vetoing: set[int] = set()
    for kind in table.guesses:
        own = [s for s in sorted(failing) if table.samples[s].kind == kind]
        witnesses = len(own) + sum(table.samples[s].kind == kind for s in supporting)
        if refutes([failing[s] for s in own], witnesses):
            vetoing.update(own)
    return frozenset(vetoing)


def _different(table: Table, findings: Findings) -> Samples:
    """Good samples of a trait that a person has only one of, which do not match one another."""
    pairs = len(pairs_of_one_trait(table))
    differing = (p for p, one in findings.between.items() if refutes([one.mate_chance or 1], pairs))
    return frozenset(s for pair in differing for s in pair)
