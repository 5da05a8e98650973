"""Asking matchers for scores, lazily and at most once. Penetration is what is counted here."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.evidence import Calibrated, Evidence, weigh
from biofuse.engine.fusion import Channel, Screening
from biofuse.engine.models import ScoreModel
from biofuse.engine.search import Guide
from biofuse.engine.tails import ImpostorTails, unchecked
from biofuse.index.members import SearchSet
from biofuse.index.modality import ModalityIndex
from biofuse.index.parameters import VECTORS_FROM
from biofuse.index.screen import Screened, ScreenIndex
from biofuse.index.vectors import Nearest
from biofuse.matchers.faults import Fault
from biofuse.matchers.registry import Spec, registry
from biofuse.matchers.runner import LoadedProbe, Runner, Scores
from biofuse.matchers.starting import starting_model
from biofuse.search import parameters
from biofuse.search.probe import ProbeSample, extract


@dataclass
class Work:
    """What one probe has cost."""

    scores: int = 0
    #: In seconds, since its last answer. `waiting` is for an index to load, once a process.
    scoring: float = 0.0
    vectors: float = 0.0
    screening: float = 0.0
    waiting: float = 0.0


class Scorer:
    """One sample against one modality's templates, by id."""

    def __init__(self, sample: ProbeSample, index: ModalityIndex, work: Work) -> None:
        self.sample, self.index, self._work = sample, index, work
        self.computed = 0
        #: Pairs that gave no score. Of those, the pairs for which the matcher raised, and those
        #: whose template has left the gallery since the search began.
        self.missing = self.raised = self.gone = 0
        self.fault: Fault | None = None
        self.known: dict[int, float] = {}
        #: The latest screening, and whether it is to be the slower pass.
        self.screened: Screened | None = None
        self.thorough = self._lists_nearest = False
        self._scanned: Floats | None = None
        self._nearest: tuple[int, Nearest] | None = None

    @property
    def probe(self) -> LoadedProbe | None:
        """A refiner's template, and a mirror image's, is made only now that it is needed."""
        runner = self.index.runner
        extract([(self.sample, runner)])
        return self.sample.loaded(runner) if self.sample.template(runner.spec) else None

    @property
    def screen_fault(self) -> Fault | None:
        return self.screened.best.scores.fault if self.screened else None

    @property
    def screened_count(self) -> int:
        raised = self.screened.best.scores.raised if self.screened else 0
        return self.index.members.count - raised if self.screened or self._nearest else 0

    def of_rows(self, rows: slice) -> list[float] | None:
        """The scores of these rows of the modality's members; None if any is still to be asked."""
        if self._scanned is not None:
            return self._scanned[rows].tolist()
        ids = self.index.members.rows.ids[rows].tolist()
        return [self.known[id_] for id_ in ids] if all(id_ in self.known for id_ in ids) else None

    def unknown(self, ids: Ints) -> list[int]:
        if self._scanned is not None:
            return []
        return [id_ for id_ in ids.tolist() if id_ not in self.known]

    def ask(self, ids: list[int]) -> None:
        if ids and (probe := self.probe):
            started = time.perf_counter()
            batch = self.index.source.batch(np.array(ids))
            scores = probe.scores(batch)
            self._count(scores, sum(template is None for template in batch.templates), started)
            self.known.update(zip(ids, scores.values.tolist(), strict=True))
        else:
            self.known.update(dict.fromkeys(ids, math.nan))

    def scan(self) -> Floats:
        """Every score, in the order of the members' rows."""
        index, ids = self.index, self.index.members.rows.ids
        if self._scanned is None and (self.known or not self.probe):
            return self._scores(ids)
        if self._scanned is None:
            started, probe = time.perf_counter(), self.sample.loaded(index.runner)
            ranked = index.shards.scan(index.source, index.members.segments, probe)
            self._count(ranked.scores, ranked.gone, started)
            self._scanned = ranked.in_order_of(ids)
        return self._scanned

    def screen(self, keep: int | None, *, prepare: bool) -> Screened:
        """With at least the `keep` best templates; None asks for all.

        With `prepare`, another core meanwhile prepares the probe for scoring.
        """
        if prepare and (probe := self.probe):
            probe.prepare_soon()
        if self.index.vectors and not (self.screened and self._lists_nearest):
            nearest = self.nearest(parameters.NEAREST, prepare=False)
            self.screen_among(np.unique((nearest or self.index.members.rows).people))
            self._lists_nearest = True
        screen_together([self], keep)
        assert self.screened
        return self.screened

    def nearest(self, keep: int, *, prepare: bool) -> Nearest | None:
        """About `keep` templates; None if the gallery is small, or the probe has no vector."""
        index, probe = self.index, self.probe
        if not (probe and index.vectors) or index.members.count < VECTORS_FROM:
            return None
        if self._nearest is None or self._nearest[0] < keep:
            started = time.perf_counter()
            if prepare:
                probe.prepare_soon()
            if not isinstance(code := probe.code, bytes):
                return None
            self._nearest = keep, index.vectors.nearest([code], keep)
            self._work.vectors += time.perf_counter() - started
        return self._nearest[1]

    def screen_among(self, people: Ints) -> None:
        """Only the templates of these people, who are ascending, if the matcher has a screen."""
        index, self._lists_nearest = self.index, False
        if index.vectors and (model := index.screen_model):
            probe, started = self.probe or LoadedProbe(None, index.runner), time.perf_counter()
            rest = np.array([model.ratio.inverse(parameters.UNLISTED_EVIDENCE)])
            self.screened = Screened(index.vectors.screen(probe, people), rest)
            self._work.screening += time.perf_counter() - started

    def channel(
        self, people: SearchSet, trait_guess: int, guide: Guide, *, prepare: bool
    ) -> Channel:
        """The engine's view. Where everyone is listed, the screen runs only if it is asked."""
        index, screening = self.index, None
        listed = people.listed(index.members)
        whole = len(listed.ids) == index.members.count
        if guide == "screen" and (model := index.screen_model):
            if not (listed.unlisted_templates or people.by_vectors):
                values = cache(lambda: self.screen(None, prepare=prepare).values(listed.ids))
                screening = Screening(values, model)
            elif own := self.screened:
                rest = own.best.scores.values if own.rest is None else own.rest
                screening = Screening(cache(lambda: own.values(listed.ids)), model, rest)
        return Channel(
            name=index.modality.name,
            owners=listed.owners,
            score=lambda rows: self._scores(listed.ids[rows]),
            score_all=self.scan if whole and len(listed.ids) > 1 else None,
            model=index.score_model,
            error_rate=index.calibration.error_rate,
            seconds_per_score=index.cost,
            pivots=index.pivots() if guide == "pivots" else None,
            screening=screening,
            trait_guess=trait_guess,
            unlisted_templates=listed.unlisted_templates,
            shortlisted=people.by_vectors,
        )

    def _scores(self, ids: Ints) -> Floats:
        if self._scanned is not None:
            return self._scanned[self.index.members.rows_of(ids)]
        self.ask(self.unknown(ids))
        return np.array([self.known[id_] for id_ in ids.tolist()], dtype=np.float64)

    def _count(self, scores: Scores, gone: int, started: float) -> None:
        self._work.scoring += time.perf_counter() - started
        self._work.scores += len(scores.values)
        self.computed += len(scores.values)
        self.missing += int(np.count_nonzero(np.isnan(scores.values)))
        self.raised += scores.raised
        self.gone += gone
        if scores.fault and (self.fault is None or scores.fault.damaged):
            self.fault = scores.fault


def screen_together(scorers: Iterable[Scorer], keep: int | None) -> None:
    """Those of one index share a pass over it, and its time."""
    due: dict[tuple[ModalityIndex, bool], dict[Scorer, LoadedProbe]] = {}
    for one in scorers:
        done = one.screened
        if one.index.vectors:
            continue
        if not done or (done.rest is not None and len(done.best.ids) < (keep or np.inf)):
            probe = one.probe or LoadedProbe(None, one.index.runner)
            due.setdefault((one.index, one.thorough), {})[one] = probe
    for (index, thorough), own in due.items():
        assert isinstance(index.first_stage, ScreenIndex)
        started = time.perf_counter()
        found = index.first_stage.screen(list(own.values()), keep, thorough=thorough)
        for one, screened in zip(own, found, strict=True):
            one.screened = screened
            one._work.screening += (time.perf_counter() - started) / len(own)


@dataclass
class PairScorer:
    """Two samples against each other, by the tails that hold without a gallery's impostors."""

    runners: Sequence[Runner]
    #: Those that a gallery has fitted, in place of the plugins' own.
    models: Mapping[Spec, ScoreModel] = field(default_factory=dict)
    work: Work = field(default_factory=Work)

    def scores(
        self, first: ProbeSample, second: ProbeSample, *, refined: bool = True
    ) -> dict[Runner, float]:
        """By each matcher that both have a template of, and that gives one. Refiners come last."""
        scores: dict[Runner, float] = {}
        for runner in sorted(self.runners, key=lambda runner: bool(runner.matcher.refines)):
            if runner.matcher.refines:
                if not (refined and registry().base_of(runner.spec, [r.spec for r in scores])):
                    continue
                extract((one, runner) for one in (first, second))
            if first.template(runner.spec) and second.template(runner.spec):
                self.work.scores += 1
                batch = runner.batch([second.loaded(runner).template])
                scores[runner] = float(first.loaded(runner).scores(batch).values[0])
        return {runner: score for runner, score in scores.items() if not math.isnan(score)}

    def weigh(self, scores: Mapping[Runner, float], *samples: ProbeSample) -> Evidence | None:
        """None if no calibrated matcher gave a score. Given the `samples`, a low one counts."""
        matchers = []
        for runner in scores:
            start = starting_model(runner.matcher)
            base = registry().base_of(runner.spec, [other.spec for other in scores])
            if model := self.models.get(runner.spec) or start.scores:
                name, tail = str(runner.spec), unchecked(start.tail)
                matchers.append(
                    Calibrated(
                        name=name,
                        model=model,
                        tail=tail,
                        start=start,
                        base=str(base) if base else None,
                    )
                )
        if all(matcher.base for matcher in matchers):
            return None
        named = {str(runner.spec): score for runner, score in scores.items()}
        quality = (lambda: lowest(*(sample.quality for sample in samples))) if samples else None
        return weigh(matchers, named, ImpostorTails({}, {}), quality=quality)

    def evidence(self, first: ProbeSample, second: ProbeSample) -> Evidence | None:
        return self.weigh(self.scores(first, second), first, second)


def lowest(*qualities: int | None) -> int | None:
    """A pair's quality, if both are known."""
    return None if None in qualities else min(quality or 0 for quality in qualities)
