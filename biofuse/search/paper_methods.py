"""The methods of `biofuse.paper` on a gallery: scores as channels, and the result as a table."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from biofuse.arrays import Ints
from biofuse.index.snapshot import Snapshot
from biofuse.paper import methods, nbs
from biofuse.paper.adaptive import AdaptiveSearch
from biofuse.paper.fused_tails import FusedTails
from biofuse.paper.nbf import Channel, Fusion, TemplateOwners
from biofuse.paper.rules import FpirRule, PosteriorRule
from biofuse.search.candidates import CandidateList
from biofuse.search.cascade import refine
from biofuse.search.scores import SampleScores
from biofuse.search.search import Method, Search, Stop
from biofuse.search.table import (
    Assessment,
    Cell,
    FirstMatch,
    Guess,
    Nomination,
    Samples,
    Table,
    Wanted,
)


class Channels:
    """Some samples' scores of some people, as the paper's methods take them."""

    def __init__(self, search: Search, samples: Samples, people: Ints) -> None:
        self._search, self.people = search, people
        #: For each channel: its guess at the samples' traits, and its scores.
        self.queries = [
            (guess, query)
            for guess, cells in enumerate(_fused_cells(search, samples))
            for cell in cells
            for query in search.matchers[cell]
        ]
        self.channels = [self._channel(guess, query) for guess, query in self.queries]

    def add_pivots(self, m: int) -> None:
        modality = self.queries[m][1].modality
        self._search.load(modality, modality.pivots)
        self.channels[m] = replace(self.channels[m], pivots=modality.pivots.index())

    def fusion(self, prior: float | None = None) -> Fusion:
        first = self.queries[0][1]
        return Fusion(
            self.channels,
            scores_left=lambda: first.scores_left,
            stranger_prior=prior,
            excluded=self.people.searchsorted(self._search.excluded).tolist(),
        )

    def person(self, hypothesis: int) -> int:
        return int(self.people[hypothesis % len(self.people)])

    def _channel(self, guess: int, query: SampleScores) -> Channel:
        self._search.load(modality := query.modality)
        rows = modality.members.rows_of(self.people)
        owners = self.people.searchsorted(modality.members.rows.people[rows])
        return Channel(
            name=modality.name,
            owners=TemplateOwners(owners, len(self.people)),
            score=lambda own: (
                query.scan()[own]
                if len(own) == modality.members.count
                else query.of_rows(rows[own])
            ),
            model=modality.calibration.model,
            error_rate=modality.calibration.error_rate,
            seconds_per_score=modality.cost,
            trait_guess=guess,
        )


@dataclass(frozen=True)
class ByLines:
    """The paper's decision on the sum of lines: by the FPIR, or by a threshold on Eq. 18."""

    threshold: float | None
    prior: float | None
    asks_refiners: ClassVar[bool] = False
    tries_mirrored: ClassVar[bool] = False

    def rule(self, snapshot: Snapshot, fpir: float) -> FpirRule | PosteriorRule:
        if self.threshold is None:
            return FpirRule(fpir, fused_tails(snapshot))
        return PosteriorRule(self.threshold)

    def nominate(self, search: Search, fpir: float) -> None:
        """By Naive Bayes Fusion of the scores that are known."""
        table, snapshot = search.table, search.snapshot
        people = snapshot.everyone if table.claimed is None else np.array([table.claimed])
        channels = Channels(search, table.presented, people)
        fusion = Fusion(channels.channels, stranger_prior=self.prior)
        for m, (_, query) in enumerate(channels.queries):
            fusion.score(m, np.flatnonzero(np.isin(people, query.known().people)))
        if not (ranked := fusion.ranked(1)):
            return
        search.add_rows([person := channels.person(ranked[0])])
        chance = FpirRule(fpir, fused_tails(snapshot)).stranger_chance(fusion, ranked[0])
        accepted = chance <= fpir
        if self.threshold is not None:
            accepted = PosteriorRule(self.threshold).match(fusion) is not None
        places = np.flatnonzero(np.isin(people, list(table.rows)))
        totals = fusion.evidence.reshape(-1, len(people))[:, places].max(axis=0)
        table.nomination = Nomination(
            Assessment(person, 0.0, chance, float(fusion.evidence[ranked[0]])),
            accepted,
            dict(zip(people[places].tolist(), totals.tolist(), strict=True)),
            fusion.log_total(without=places.tolist()),
        )


@dataclass(frozen=True)
class PaperMethod(ByLines):
    """The paper's search and its decision."""

    method: nbs.Method

    def fill(self, search: Search, samples: Samples, wanted: Wanted) -> Stop:
        channels = Channels(search, samples, search.snapshot.everyone)
        for m, (_, query) in enumerate(channels.queries if self.method.needs_pivots else ()):
            channels.add_pivots(m)
            if not channels.channels[m].pivots:
                search.warnings.append(
                    f"{query.modality.name} has no pivots; it was searched without"
                )
        fusion, rule = channels.fusion(self.prior), self.rule(search.snapshot, wanted.fpir)
        self.method.search(fusion, rule)
        _finish(search, samples, fusion, wanted)
        if rule.settled(fusion):
            return Stop.MATCH if rule.match(fusion) is not None else Stop.NOBODY_LEFT
        return Stop.BUDGET if fusion.is_limited else Stop.NOBODY_LEFT


@dataclass(frozen=True)
class ByPosterior(ByLines):
    """One of our searches, and the paper's decision."""

    threshold: float
    method: Method

    def fill(self, search: Search, samples: Samples, wanted: Wanted) -> Stop:
        people, prior = search.table.people, self.prior or 0.0
        # That is enough even if nobody else is scored, so that each has a likelihood ratio of 1.
        evidence = math.log(self.threshold / (1 - self.threshold) * people / (1 - prior))
        probable = _Probable(
            fpir=1 - self.threshold,
            miss_budget=wanted.miss_budget,
            candidates=wanted.candidates,
            evidence=evidence,
        )
        return self.method.fill(search, samples, probable)


@dataclass(frozen=True, kw_only=True)
class _Probable(FirstMatch):
    evidence: float

    def is_met(self, table: Table, samples: Samples) -> bool:
        return any(one.evidence > self.evidence for one in table.ranked(samples))


def named(
    name: str, ours: Method | None, threshold: float | None, prior: float | None
) -> Method | None:
    """`ours` is our own method of that name, if there is one."""
    if ours and threshold is not None:
        return ByPosterior(threshold, prior, ours)
    method = methods.method_named(name)
    return PaperMethod(threshold, prior, method) if method else None


def adaptive_search(search: Search, samples: Samples, wanted: Wanted) -> Stop:
    """The default for matchers that offer only `score`. Any cheap ones are scanned first."""
    channels = Channels(search, samples, search.snapshot.everyone)
    cheap = [search.index_of(q.modality) is q.modality.scan for _, q in channels.queries]
    for m in np.flatnonzero(np.logical_not(cheap)).tolist():
        channels.add_pivots(m)
    fusion = channels.fusion()
    for m in np.flatnonzero(cheap).tolist():
        fusion.scan(m)
    if fusion.hypotheses:
        AdaptiveSearch(
            fusion, _TableRule(search, channels, samples, wanted), wanted.candidates
        ).run()
    scored = _finish(search, samples, fusion, wanted)
    if wanted.is_met(search.table, samples):
        return Stop.MATCH
    search.budget.ran_out |= fusion.is_limited and fusion.exhausted
    return refine(search, scored, samples, wanted)


@dataclass
class _TableRule:
    """It ends the search when the table has what is wanted, by a leader whose scores are all in."""

    search: Search
    channels: Channels
    samples: Samples
    wanted: Wanted
    _added: set[int] = field(default_factory=set)

    def settled(self, fusion: Fusion) -> bool:
        if (leader := _finished_leader(fusion)) is not None and leader not in self._added:
            self._added.add(leader)
            self.search.add_rows([self.channels.person(leader)])
        return self.wanted.is_met(self.search.table, self.samples)

    def miss_budget(self, fusion: Fusion) -> float:
        leader = _finished_leader(fusion)
        odds = 0.0 if leader is None else math.exp(min(fusion.evidence[leader], 50))
        return self.wanted.miss_budget_given(odds / fusion.hypotheses)


def fused_tails(snapshot: Snapshot) -> FusedTails:
    tails = {
        names: tail for m in snapshot.modalities if m.model for names, tail in m.model.tails.items()
    }
    return FusedTails(tails, {modality.name: modality.trait for modality in snapshot.modalities})


def _finished_leader(fusion: Fusion) -> int | None:
    leader = fusion.leader()
    return None if leader is None or fusion.unscored(leader) else leader


def _finish(search: Search, samples: Samples, fusion: Fusion, wanted: Wanted) -> CandidateList:
    """Give the best a row in the table. Returns everyone who has a score."""
    search.clock.move("engine", "pseudo_scores", fusion.pivot_seconds)
    scored = search.scored(search.queries(samples))
    search.add_rows(scored.leading(wanted.candidates))
    return scored


def _fused_cells(search: Search, samples: Samples) -> list[list[Cell]]:
    """The sets of these samples' cells that are fused. Each has a guess of every kind."""
    by_kind = [[*_turns(guesses, samples)] for guesses in search.table.guesses.values()]
    return [
        [cell for turns in by_kind if turns for cell in turns[at % len(turns)]]
        for at in range(max(map(len, by_kind)))
    ]


def _turns(guesses: Sequence[Guess], samples: Samples) -> Iterator[list[Cell]]:
    """Samples of one trait are not independent, so they take turns. A trait with fewer repeats."""
    for guess in guesses:
        own = {
            trait: sorted(places & samples) for trait, places in guess.items() if places & samples
        }
        for turn in range(max(map(len, own.values()), default=0)):
            yield [(places[turn % len(places)], trait) for trait, places in own.items()]
