"""Scoring stored templates against a modality's pivots."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import numpy as np

from biofuse import progress, workers
from biofuse.arrays import Bools, Floats, Ints, positions
from biofuse.index import parameters
from biofuse.matchers.faults import Fault
from biofuse.matchers.runner import Runner
from biofuse.storage import scores, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store
from biofuse.storage.templates import TemplateRows

Save = Callable[[list[tuple[int, Floats]]], None]


class PivotScorer:
    """It keeps the least time that a score took, and counts the scores that were not given."""

    def __init__(self, store: Store, modality: Modality, runner: Runner) -> None:
        self._store, self._modality, self._runner = store, modality, runner
        self.cost = modality.seconds_per_score or math.inf
        self.given = self.missing = 0
        self.fault: Fault | None = None

    def complete(self, rows: TemplateRows, pivots: Ints, width: int, save: Save) -> Floats:
        """Step 2 of §3.3.1. Pivots are the probes, since preparing a probe costs most."""
        vectors, lengths, due, short = self.vectors(rows, pivots, width)
        pending = np.flatnonzero(due.any(axis=1) | short)
        columns = np.flatnonzero(due.any(axis=0))
        probes = self.prepare(pivots[columns])
        for chunk in self.chunks("Indexing", len(pending), parameters.CHUNK):
            own = pending[chunk]
            loaded = self.load(rows.ids[own])
            for column, probe in zip(columns, probes, strict=True):
                wanted = np.flatnonzero(due[own, column])
                vectors[own[wanted], column] = self.scores(probe, loaded, wanted)
            save([(int(rows.ids[row]), vectors[row, : lengths[row]]) for row in own])
        return vectors

    def vectors(
        self, rows: TemplateRows, pivots: Ints, width: int
    ) -> tuple[Floats, Ints, Bools, Bools]:
        """The stored scores, the length that each vector should have, the scores due, and the
        vectors that are too short."""
        with self._store.reading() as db:
            stored = np.minimum(scores.vector_lengths(db, rows.ids), len(pivots))
            lengths = np.maximum(stored, width)
            pivots = pivots[: lengths.max(initial=width)]
            vectors = scores.read_vectors(db, rows.ids, len(pivots)).copy()
            held = templates.read_among(db, self._modality.id, pivots.tolist())
        owners = np.append(held.people, 0)[positions(held.ids, pivots)]
        wanted = (np.arange(len(pivots)) < lengths[:, None]) & (rows.people[:, None] != owners)
        return vectors, lengths, wanted & np.isnan(vectors), stored < lengths

    def scores(self, probe: Any, loaded: list[Any], wanted: Ints) -> Floats:
        if not len(wanted):
            return np.empty(0)
        batch = self._runner.batch([loaded[at] for at in wanted.tolist()])
        started = time.perf_counter()
        result = self._runner.scores(probe, batch)
        missing = int(np.isnan(result.values).sum())
        if not missing:
            # The quickest batch is the one least disturbed by warming up and by other work.
            self.cost = min(self.cost, (time.perf_counter() - started) / len(wanted))
        self.given, self.missing = self.given + len(wanted) - missing, self.missing + missing
        self.fault = self.fault or result.fault
        return result.values

    def prepare(self, ids: Ints) -> list[Any]:
        jobs: Iterator[tuple[None, list[Future[Any]]]] = (
            (None, [self._runner.start(self._runner.prepare, template)])
            for template in self.load(ids)
        )
        return [probe for _, (probe,) in workers.in_order(jobs)]

    def load(self, ids: Ints) -> list[Any]:
        with self._store.reading() as db:
            stored = templates.read(db, ids)
        return [self._runner.load(data) for data in stored]

    def chunks(self, label: str, count: int, size: int) -> Iterator[slice]:
        with progress.bar(f"{label} {self._modality.name}", count, "templates") as bar:
            for start in range(0, count, size):
                yield slice(start, start + size)
                bar.update(min(size, count - start))
