"""Asking matchers for scores: lazily, at most once, and within the budget.

Penetration is what is counted here.
"""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.index.modality import OpenModality
from biofuse.index.protocol import Candidates
from biofuse.matchers import faults
from biofuse.matchers.runner import LoadedProbe
from biofuse.search.probe import ProbeSample, extract


class Clock:
    """Seconds by stage. While an inner stage runs, the outer one stands still."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._stage, self._since = "engine", time.perf_counter()

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        outer = self.switch(stage)
        try:
            yield
        finally:
            self.switch(outer)

    def switch(self, stage: str) -> str:
        """Returns the stage that was running."""
        now, before = time.perf_counter(), self._stage
        self.seconds[before] += now - self._since
        self._stage, self._since = stage, now
        return before

    def move(self, source: str, target: str, seconds: float) -> None:
        """For time that was measured elsewhere."""
        self.seconds[source] -= seconds
        self.seconds[target] += seconds

    def restart(self) -> None:
        self.switch("engine")
        self.seconds.clear()


def score_budget(possible: int, penetration: float) -> int:
    """The scores that a penetration, from 0 to 1, allows: MP + T in §4.1 of the paper."""
    return math.floor(possible * penetration + 1e-9)


class Budget:
    """The scores that one claimant has cost, and how many more they may."""

    def __init__(self) -> None:
        self.spent, self.most = 0, math.inf
        #: Those of them that only a refiner may spend.
        self.reserved = 0
        #: Whether a score has been refused.
        self.ran_out = False

    def allow(self, scores: float, reserved: int) -> None:
        """So many more, from now on."""
        self.most, self.reserved, self.ran_out = self.spent + scores, reserved, False

    @property
    def is_limited(self) -> bool:
        return self.most < math.inf

    def left(self, modality: OpenModality) -> float:
        reserved = 0 if modality.runner.matcher.refines else self.reserved
        return max(self.most - self.spent - reserved, 0)


class Scores:
    """All of one claimant's. They are kept, so a later search pays only for new ones."""

    def __init__(self) -> None:
        self.budget, self.clock = Budget(), Clock()
        self._of: dict[tuple[ProbeSample, str], SampleScores] = {}

    def of(self, sample: ProbeSample, modality: OpenModality) -> SampleScores:
        earlier = self._of.get(key := (sample, modality.name))
        if earlier and earlier.modality is modality and not earlier.gone:
            return earlier
        self._of[key] = SampleScores(sample, modality, self.budget, self.clock)
        # Template ids mean the same for as long as their source does.
        if earlier and earlier.modality.source is modality.source and not earlier.missing:
            self._of[key].take_over(earlier)
        return self._of[key]


class SampleScores:
    """One sample's against one modality. It is also the `Query` of that modality's index."""

    def __init__(
        self, sample: ProbeSample, modality: OpenModality, budget: Budget, clock: Clock
    ) -> None:
        self.sample, self.modality, self._budget, self._clock = sample, modality, budget, clock
        #: Pairs that were asked for; those of them that gave no score; and of those, the pairs for
        #: which the matcher raised, and those whose template has left the gallery meanwhile.
        self.computed = self.missing = self.raised = self.gone = 0
        self.fault: faults.Fault | None = None
        self.screened = 0
        self.screen_fault: faults.Fault | None = None
        self.prepared_for_screen: Any = None
        self._by_id: dict[int, float] = {}
        self._rows_asked: set[int] = set()
        self._scanned: Floats | None = None

    def take_over(self, earlier: SampleScores) -> None:
        """Keep the scores of an earlier revision of the gallery."""
        self._by_id = earlier._by_id
        if earlier.modality.members is self.modality.members:
            self._scanned, self._rows_asked = earlier._scanned, earlier._rows_asked

    @property
    def probe(self) -> LoadedProbe:
        """A refiner's template is made only now that it is needed."""
        runner = self.modality.runner
        if runner.spec not in self.sample.extractions:
            with self._clock.timing("extraction"):
                extract([(self.sample, runner)])
        return self.sample.loaded(runner)

    @property
    def scores_left(self) -> float:
        return self._budget.left(self.modality)

    def score_people(self, people: Ints) -> None:
        """Ask for all of their scores."""
        self.of_rows(self.modality.members.rows_of(people))

    def of_rows(self, rows: Ints) -> Floats:
        """NaN where the matcher gives none, or the budget does not reach."""
        if self._scanned is not None:
            return self._scanned[rows]
        ids = self.modality.members.rows.ids[rows].tolist()
        due, left = [id_ for id_ in ids if id_ not in self._by_id], self.scores_left
        if len(due) > left:
            due, self._budget.ran_out = due[: int(left)], True
        if due:
            self._by_id.update(zip(due, self._ask(np.array(due)).tolist(), strict=True))
        pairs = zip(rows.tolist(), ids, strict=True)
        self._rows_asked.update(row for row, id_ in pairs if id_ in self._by_id)
        return np.array([self._by_id.get(id_, math.nan) for id_ in ids], dtype=np.float64)

    def scan(self) -> Floats:
        """Every score, in the order of the modality's rows."""
        members = self.modality.members
        if self._scanned is None and (self._by_id or self.scores_left < members.count):
            return self.of_rows(np.arange(members.count))
        if self._scanned is None:
            with self._clock.timing("matcher"):
                found = self.modality.scan.scores(self.probe)
            self._count(found.scores, found.gone)
            self._scanned = found.in_order_of(members.rows.ids)
        return self._scanned

    def known(self) -> Candidates:
        """The people who have been scored so far. A missing score counts as no evidence."""
        members, ratio = self.modality.members.rows, self.modality.calibration.model.ratio
        if (scores := self._scanned) is None:
            members = members.take(np.array(sorted(self._rows_asked), dtype=np.intp))
            scores = np.array([self._by_id[id_] for id_ in members.ids.tolist()], dtype=np.float64)
        ratios = np.nan_to_num(ratio(scores)) if self.missing else ratio(scores)
        return Candidates.of_templates(members.people, ratios, unlisted=0.0)

    def best(self, person: int) -> tuple[float, int] | None:
        """Their best score, or NaN, and its template's id. None if one is still to be asked for."""
        span = self.modality.members.span(person)
        ids = self.modality.members.rows.ids[span].tolist()
        if self._scanned is not None:
            scores = self._scanned[span].tolist()
        elif all(id_ in self._by_id for id_ in ids):
            scores = [self._by_id[id_] for id_ in ids]
        else:
            return None
        given = (pair for pair in zip(scores, ids, strict=True) if not math.isnan(pair[0]))
        return max(given, default=(math.nan, 0))

    def _ask(self, ids: Ints) -> Floats:
        if (probe := self.probe).template is None:
            return np.full(len(ids), np.nan)
        with self._clock.timing("matcher"):
            batch = self.modality.source.batch(ids)
            scores = probe.scores(batch)
        self._count(scores, sum(template is None for template in batch.templates))
        return scores.values

    def _count(self, scores: faults.Scores, gone: int) -> None:
        self._budget.spent += len(scores.values)
        self.computed += len(scores.values)
        self.missing += int(np.count_nonzero(np.isnan(scores.values)))
        self.raised += scores.raised
        self.gone += gone
        if scores.fault and (self.fault is None or scores.fault.damaged):
            self.fault = scores.fault
