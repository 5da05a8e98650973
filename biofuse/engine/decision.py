"""The decision: a function of the table and the policy, with no side effects.

Where the table cannot settle it yet, the verdict says what is `wanted`. The search fills that in,
and asks again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

from biofuse.engine import parameters
from biofuse.engine.evidence import Stage
from biofuse.engine.table import Assessment, Samples, Scope, Table

Says = Literal["supports", "against", "cannot_tell"]
#: Why there is no match. "rival": a sample names someone else. "against": samples speak against the
#: leader. "different": two samples of one trait are of two people. "shared": it would rest on a
#: sample that several records have. "reading": another reading of a sample would match.
Fault = Literal[
    "rival", "against", "different", "required", "shared", "reading", "near", "budget", "stranger"
]


@dataclass(frozen=True, kw_only=True)
class Policy:
    fpir: float
    #: Traits that must each reach `fpir` alone.
    required: tuple[str, ...] = ()
    #: True to list every record that matches, with no veto, as a search for duplicates does.
    every: bool = False

    def passes(self, one: Assessment) -> bool:
        return one.stranger_chance <= self.fpir

    def is_near(self, chance: float) -> bool:
        return chance <= min(parameters.UNCERTAIN_FACTOR * self.fpir, (1 + self.fpir) / 2)


@dataclass(frozen=True)
class Comparison:
    """Some people's cells of some samples, up to a stage."""

    people: tuple[int, ...]
    samples: Samples
    stage: Stage


@dataclass(frozen=True, kw_only=True)
class Verdict:
    #: If this is set, nothing else is final.
    wanted: Scope | Comparison | None = None
    leader: Assessment | None = None
    #: None for a match.
    fault: Fault | None = None
    at_fault: Samples = frozenset()
    rival: Assessment | None = None
    #: Other records that match too, or are known as the leader's possible duplicates.
    also: tuple[Assessment, ...] = ()
    #: Samples that do not support the leader, and that a budget kept from being checked.
    unchecked: Samples = frozenset()


def decide(table: Table, policy: Policy) -> Verdict:
    presented = table.presented
    ranked = table.ranked(presented)
    if policy.every:
        found = tuple(filter(policy.passes, ranked))
        wanted = None if Scope(presented) in table.searched else Scope(presented)
        return Verdict(wanted=wanted, fault="stranger", also=found)
    leader = ranked[0] if ranked else None
    if table.claimed is not None:
        leader = table.assess(table.claimed, presented)
    accepted = leader is not None and policy.passes(leader)
    if table.nominated:
        nominee, accepted = table.nominated
        if not any(cell.if_sound for cell in table.rows[nominee.person].values()):
            leader = replace(nominee, cells=table.assess(nominee.person, presented).cells)
        else:
            accepted = leader is not None and policy.passes(leader)
    if leader and accepted:
        return _witnessed(table, policy, presented, leader)
    return replace(
        verdict := _refused(table, policy, presented, leader), leader=verdict.leader or leader
    )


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


def _refused(
    table: Table, policy: Policy, presented: Samples, leader: Assessment | None
) -> Verdict:
    """A claimant is a stranger only after every reading has been searched for among everyone."""
    claimed = table.claimed is not None
    readings = frozenset(range(len(table.samples))) - presented
    if (first := Scope(presented, claimed)) not in table.searched:
        return Verdict(wanted=first)
    degenerate = [p for p, row in table.rows.items() if any(c.if_sound for c in row.values())]
    if_sound = (table.assess(person, presented, if_sound=True) for person in degenerate)
    sharing = sorted(filter(policy.passes, if_sound), key=lambda one: -one.strength)
    if one := next((one for one in sharing if table.claimed in (None, one.person)), None):
        return Verdict(
            leader=table.assess(one.person, presented),
            fault="shared",
            at_fault=frozenset(s for s, t in one.cells if table.rows[one.person][s, t].if_sound),
            also=tuple(other for other in sharing if other is not one),
        )
    if claimed and (rival := next(filter(policy.passes, table.ranked(presented)), None)):
        return Verdict(fault="rival", at_fault=frozenset(s for s, _ in rival.cells), rival=rival)
    if readings and (read := next(filter(policy.passes, table.ranked(readings)), None)):
        return Verdict(fault="reading", at_fault=frozenset(s for s, _ in read.cells))
    scopes = [Scope(presented), *[Scope(readings, True)] * claimed, Scope(readings)]
    if wanted := next((s for s in scopes if s.samples and s not in table.searched), None):
        return Verdict(wanted=wanted)
    if leader and (
        policy.is_near(leader.stranger_chance)
        or any(policy.passes(table.assess(leader.person, frozenset([s]))) for s in presented)
    ):
        return Verdict(fault="near")
    return Verdict(fault="stranger" if table.searched[Scope(presented)] else "budget")


def _witnessed(table: Table, policy: Policy, presented: Samples, leader: Assessment) -> Verdict:
    """Every sample is a witness, and may veto the match."""
    person, suspected = leader.person, table.suspected(leader.person)
    pending = {other for other, differs in suspected.items() if not differs}
    doubtful = presented - _supporting(table, person) if len(presented) > 1 else frozenset()
    unmet = {
        trait: own
        for trait in policy.required
        for own in [_of_trait(table, presented, leader, trait)]
        if not policy.passes(table.assess(person, own))
    }
    for people, samples, stage in (
        ((person,), doubtful, Stage.SCORED),
        ((person,), doubtful.union(*unmet.values()), Stage.FINAL),
        ((person, *suspected) if suspected else (), presented, Stage.FINAL),
    ):
        if not table.out_of_budget and any(_lacks(table, p, samples, stage) for p in people):
            return Verdict(wanted=Comparison(people, samples, stage))

    # By sample, everyone else whom it names alone; and the best of them, named or not.
    ranked = {s: table.ranked(frozenset([s])) for s in presented} if len(table.rows) > 1 else {}
    others = {s: [one for one in own if one.person != person] for s, own in ranked.items()}
    limit = dict.fromkeys(doubtful, max(policy.fpir, parameters.NAMING_CHANCE))
    named = {
        s: {one.person for one in own if one.stranger_chance <= limit.get(s, policy.fpir)}
        for s, own in others.items()
    }
    named = {s: own for s, own in named.items() if own}
    both = {s for s in named if policy.passes(table.assess(person, frozenset([s])))}
    duplicates = {other for s in both for other in named[s]} | pending
    rivals = {
        s: one for s in named for one in others[s][::-1] if one.person in named[s] - duplicates
    }
    if rivals:
        s = max(rivals, key=lambda s: rivals[s].strength)
        return Verdict(leader=leader, fault="rival", at_fault=frozenset([s]), rival=rivals[s])
    alone = {s: Scope(frozenset([s])) for s in sorted(doubtful - named.keys())}
    if wanted := next((scope for scope in alone.values() if scope not in table.searched), None):
        return Verdict(wanted=wanted)

    also = tuple(
        one
        for other in sorted(table.rows.keys() - {person})
        for one in [table.assess(other, presented, as_claimed=False)]
        if policy.passes(one) or (other in pending and not _vetoing(table, other, {}))
    )
    verdict = Verdict(
        leader=leader,
        also=tuple(sorted(also, key=lambda one: -one.strength)),
        unchecked=frozenset(s for s, scope in alone.items() if not table.searched[scope]),
    )
    nearest = {
        s: one for s in doubtful for one in others.get(s, ())[::-1] if one.person not in duplicates
    }
    if at_fault := _vetoing(table, person, nearest):
        return replace(verdict, fault="against", at_fault=at_fault)
    if at_fault := _different(table, presented, doubtful):
        return replace(verdict, fault="different", at_fault=at_fault)
    shared = frozenset(
        s
        for s in both
        for other in others[s]
        if other.stranger_chance <= min(policy.fpir, parameters.SHARED_CHANCE)
        for _, trait in table.assess(person, frozenset([s])).cells
        if trait in table.shared(person, other.person)
    )
    if shared and not policy.passes(table.assess(person, presented - shared)):
        return replace(verdict, fault="shared", at_fault=shared)
    if unmet:
        return replace(verdict, fault="required", at_fault=frozenset().union(*unmet.values()))
    return verdict


def _of_trait(table: Table, presented: Samples, leader: Assessment, trait: str) -> Samples:
    """Those that name the trait, or that were taken for the leader's."""
    named = (s for s in presented if table.samples[s].trait == trait)
    return frozenset([*named, *(s for s, enrolled in leader.cells if enrolled == trait)])


def _lacks(table: Table, person: int, samples: Samples, stage: Stage) -> bool:
    row = table.rows.get(person)
    return row is None or any(s in samples and cell.stage < stage for (s, _), cell in row.items())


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
        if cell.mate_chance is not None and s not in supporting and not table.samples[s].reading:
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


def _different(table: Table, presented: Samples, doubtful: Samples) -> Samples:
    """Good samples of a trait that a person has only one of, which do not match one another."""
    good = [s for s in sorted(presented) if table.samples[s].single and not table.samples[s].poor]
    pairs = [p for p in combinations(good, 2) if len({table.samples[s].trait for s in p}) == 1]
    return frozenset(
        s
        for pair in pairs
        if doubtful.intersection(pair)
        and refutes([table.between(*pair).mate_chance or 1], len(pairs))
        for s in pair
    )
