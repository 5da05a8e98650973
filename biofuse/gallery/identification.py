"""Searching a snapshot for one probe, and saying what was found."""

from __future__ import annotations

import math
import time
from dataclasses import replace

import numpy as np

from biofuse.engine.adaptive import AdaptiveSearch
from biofuse.engine.channel import Channel, Roster
from biofuse.engine.fusion import Fusion
from biofuse.engine.outlook import Outlook
from biofuse.engine.search import Exhaustive, Method, NaiveBayesSearch, PivotOrder
from biofuse.errors import InputError
from biofuse.gallery.acquisition import Probe
from biofuse.gallery.options import Options, method_of, rule_of
from biofuse.gallery.results import Candidate, Identification, Seconds, Stages
from biofuse.gallery.snapshot import Shelf, Snapshot
from biofuse.matchers.scorer import Scorer


class Claim:
    """A probe before one snapshot. It keeps its scores, so a second search pays only for more."""

    def __init__(self, snapshot: Snapshot, probe: Probe) -> None:
        self._snapshot, self._probe = snapshot, probe
        self._scorers: dict[str, Scorer] = {}
        self._spent_before = 0
        self._outlook: Outlook | None = None

    def identify(self, options: Options) -> Identification:
        shelves = self._shelves()
        if not shelves:
            return self._nothing_to_compare()
        method = method_of(options)
        papers = isinstance(method, NaiveBayesSearch | PivotOrder)
        forced = (options.penetration or 1) < 1
        guides = [
            shelf.default_guide(len(shelves), forced=forced)
            if isinstance(method, AdaptiveSearch)
            else shelf.loaded("pivots" if papers else None)
            for shelf in shelves
        ]
        started = time.perf_counter()
        channels = [
            shelf.channel(self._scorer(shelf), reading, guide)
            for shelf, reading, guide in zip(shelves, self._readings(shelves), guides, strict=True)
        ]
        result = self._search(shelves, channels, self._snapshot.names, method, options, started)
        notices = [
            f"{c.name} has no pivots; it was searched without"
            for c in channels
            if papers and not c.pivots
        ]
        notices += [notice for shelf in self._presented() if (notice := shelf.notice)]
        return replace(result, warnings=(*result.warnings, *notices)) if notices else result

    def moved_to(self, snapshot: Snapshot) -> Claim:
        """The same probe before a later revision, with the scores of unchanged modalities."""
        later = Claim(snapshot, self._probe)
        before = {shelf.modality.name: shelf.ids for shelf in self._snapshot.shelves}
        for shelf in snapshot.shelves:
            name = shelf.modality.name
            if name in self._scorers and np.array_equal(shelf.ids, before[name]):
                later._scorers[name] = self._scorers[name]
        later._spent_before = self._spent() - later._spent()
        return later

    def verify(self, name: str, options: Options) -> Identification:
        """The same decision on a gallery of one."""
        if name not in self._snapshot.places:
            raise InputError(f"{name} is not enrolled; `biofuse info --people` lists who is")
        person = self._snapshot.places[name]
        shelves = [shelf for shelf in self._shelves() if shelf.roster.enrolled[person]]
        if not shelves:
            if self._shelves():
                self._probe.failures.append(f"{name} has enrolled none of these traits")
            return self._nothing_to_compare()
        started = time.perf_counter()
        channels = [
            self._one_person(shelf, person, reading)
            for shelf, reading in zip(shelves, self._readings(shelves), strict=True)
        ]
        return self._search(shelves, channels, [name], Exhaustive(), options, started)

    def membership(self) -> float:
        """After a search: how much likelier what it saw is for a member than for a stranger."""
        return self._outlook.membership() if self._outlook else 1.0

    def _spent(self) -> int:
        return self._spent_before + sum(scorer.computed for scorer in self._scorers.values())

    def _shelves(self) -> list[Shelf]:
        """One matcher that awaits calibration does not keep the others from answering."""
        return [shelf for shelf in self._presented() if shelf.calibrated] or self._presented()

    def _presented(self) -> list[Shelf]:
        return [s for s in self._snapshot.shelves if s.modality.name in self._probe.templates]

    def _readings(self, shelves: list[Shelf]) -> list[int]:
        traits = list(dict.fromkeys(shelf.modality.trait for shelf in shelves))
        return [traits.index(s.modality.trait) if self._probe.bare else 0 for s in shelves]

    def _scorer(self, shelf: Shelf) -> Scorer:
        name = shelf.modality.name
        if name not in self._scorers:
            self._scorers[name] = Scorer(self._probe.templates[name], shelf.templates)
        return self._scorers[name]

    def _one_person(self, shelf: Shelf, person: int, reading: int) -> Channel:
        scorer, own = self._scorer(shelf), shelf.roster.rows(np.array([person]))
        return replace(
            shelf.channel(scorer, reading, None),
            roster=Roster(np.zeros(len(own), dtype=int), 1),
            score=lambda rows: scorer(own[rows]),
            score_all=None,
        )

    def _search(
        self,
        shelves: list[Shelf],
        channels: list[Channel],
        names: list[str],
        method: Method,
        options: Options,
        started: float,
    ) -> Identification:
        fusion = Fusion(
            channels, penetration=options.penetration or 1, stranger_prior=options.prior
        )
        if not fusion.budget:
            raise InputError(
                f"--penetration is a percentage, and this allows none of the "
                f"{fusion.possible:,} scores"
            )
        rule = rule_of(options, self._snapshot.impostors)
        if isinstance(method, AdaptiveSearch):
            self._outlook = method.explore(fusion, rule)
        else:
            method.search(fusion, rule)
        match = rule.match(fusion)
        candidates = _candidates(fusion, shelves, names, options.top)
        missing = [
            f"{name} gave no score for {scorer.missing} of {scorer.computed} pairs"
            for name, scorer in self._scorers.items()
            if scorer.missing
        ]
        probe, clock, seconds = self._probe, fusion.clock, time.perf_counter() - started
        return Identification(
            probe=probe.label,
            decision="no_match" if match is None else "match",
            person=None if match is None else names[match % fusion.people],
            posterior=candidates[0].posterior if candidates else 0.0,
            candidates=candidates,
            scores_computed=self._spent(),
            scores_possible=fusion.possible,
            screened=sum(scorer.screened for scorer in self._scorers.values()),
            seconds=Seconds(extract=probe.seconds, search=seconds),
            stages=Stages(
                decoding=probe.decode_seconds,
                extraction=probe.seconds - probe.decode_seconds,
                pseudo_scores=clock.pseudo_scores.seconds,
                matcher=clock.matcher.seconds,
                engine=seconds - clock.pseudo_scores.seconds - clock.matcher.seconds,
            ),
            warnings=(*self._probe.failures, *self._probe.notes, *missing),
        )

    def _nothing_to_compare(self) -> Identification:
        failures = self._probe.failures
        return Identification(
            probe=self._probe.label,
            decision="failed" if failures else "no_match",
            seconds=Seconds(extract=self._probe.seconds, search=0.0),
            warnings=tuple(self._probe.notes if failures else ["the gallery is empty"]),
            reason="; ".join(failures) or None,
        )


def _candidates(
    fusion: Fusion, shelves: list[Shelf], names: list[str], top: int
) -> tuple[Candidate, ...]:
    """The best people, each under their best reading; their posterior is over all readings."""
    log_total = fusion.log_total()
    candidates: dict[int, Candidate] = {}
    for hypothesis in fusion.ranked(top * len(fusion.readings)):
        person = hypothesis % fusion.people
        scores = fusion.best_scores(hypothesis)
        if scores and person not in candidates and len(candidates) < top:
            readings = fusion.evidence[person :: fusion.people].tolist()
            candidates[person] = Candidate(
                person=names[person],
                posterior=min(1.0, sum(math.exp(evidence - log_total) for evidence in readings)),
                scores=by_modality(shelves, scores),
            )
    return tuple(candidates.values())


def by_modality(shelves: list[Shelf], scores: dict[int, float]) -> dict[str, float]:
    """The engine's scores by channel, under their modalities' names and in the matchers' units."""
    return {shelves[m].modality.name: shelves[m].runner.sign * score for m, score in scores.items()}
