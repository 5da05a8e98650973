"""Bringing a modality's stored index up to date with its templates. Any step can be resumed."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import numpy as np

from biofuse import progress, workers
from biofuse.arrays import Bools, Floats, Ints, positions
from biofuse.engine.pivots import draw_pivots, search_pivots, threshold_pivots
from biofuse.index import parameters
from biofuse.matchers.faults import Fault
from biofuse.matchers.runner import Runner
from biofuse.storage import modalities, scores, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store
from biofuse.storage.templates import TemplateRows


class IndexBuilder:
    """Makes each sketch and pivot score that is missing, also one that failed in an earlier run."""

    def __init__(self, store: Store, modality: Modality, runner: Runner) -> None:
        self._store, self._modality, self._runner = store, modality, runner
        with store.reading() as db:
            self._gallery = templates.read_rows(db, modality.id, enrolled=True)
            self._labelled = templates.read_rows(db, modality.id, enrolled=False)
            self._pivots = scores.read_pivots(db, modality.id)
            self._lengths = scores.vector_lengths(db, modality.id)
        self._cost = modality.seconds_per_score or math.inf
        self._missing_scores = self._missing_sketches = 0
        self._score_fault: Fault | None = None
        self._sketch_fault: Fault | None = None
        self._scores_between_templates = True

    def update(self) -> list[str]:
        """Returns a warning for each part that is still incomplete."""
        self._sketch()
        width = self._width()
        self._add_pivots(width)
        self._score_gallery(width)
        self._score_labelled(min(len(self._pivots), max(width, parameters.CALIBRATION_PIVOTS)))
        cost = self._runner.matcher.cost or self._cost
        if math.isfinite(cost) and cost != self._modality.seconds_per_score:
            with self._store.writing() as db:
                modalities.set_cost(db, self._modality.id, cost)
        return list(self._warnings())

    def _warnings(self) -> Iterator[str]:
        name, again = self._modality.name, "the next `biofuse enroll` or `reextract` tries again"
        if self._sketch_fault:
            yield (
                f"the screen of {name} failed on {self._missing_sketches} templates: "
                f"{self._sketch_fault.description}; {again}"
            )
        if self._score_fault:
            yield (
                f"{name} gave no score for {self._missing_scores} pairs: "
                f"{self._score_fault.description}; {again}"
            )
        elif self._missing_scores and not self._scores_between_templates:
            yield (
                f"{name} gives no scores between enrolled templates, "
                "so it is searched without pivots"
            )
        elif self._missing_scores:
            yield f"{name} gave no score for {self._missing_scores} pairs"

    def _sketch(self) -> None:
        screen = self._runner.matcher.screen
        with self._store.writing() as db:
            if (version := screen.version if screen else None) != self._modality.screen_version:
                templates.reset_sketches(db, self._modality.id, version)
            ids = templates.lacking_sketches(db, self._modality.id)
        for chunk in self._chunks("Sketching", len(ids) if screen else 0, parameters.CHUNK):
            made = []
            for id_, template in zip(ids[chunk].tolist(), self._load(ids[chunk]), strict=True):
                sketch = self._runner.sketch(template)
                if isinstance(sketch, Fault):
                    self._sketch_fault = self._sketch_fault or sketch
                    self._missing_sketches += 1
                elif sketch:
                    made.append((id_, sketch))
            with self._store.writing() as db:
                templates.add_sketches(db, made)

    def _width(self) -> int:
        """How many pivots every template needs scores against.

        A small gallery's search needs too few to give a threshold, so it is scored against more.
        That is repeated only when the gallery has about doubled.
        """
        if self._runner.matcher.refines:
            return 0
        size = len(self._gallery.ids)
        width = search_pivots(size, screened=self._runner.matcher.screen is not None)
        for_threshold = threshold_pivots(size, in_bulk=self._runner.batches)
        held = int(self._lengths_of(self._gallery).sum())
        return max(width, for_threshold) if 4 * held <= for_threshold * size else width

    def _add_pivots(self, width: int) -> None:
        if len(self._pivots) >= width:
            return
        # Matchers of one trait draw alike, so that their impostor scores are of the same pairs.
        rng = np.random.default_rng([len(self._pivots), *self._modality.trait.encode()])
        taken = positions(self._gallery.ids, self._pivots)
        self._pivots = self._gallery.ids[draw_pivots(self._gallery.people, taken, width, rng)]
        with self._store.writing() as db:
            scores.add_pivots(db, self._pivots[len(taken) :])

    def _score_gallery(self, width: int) -> None:
        """Step 2 of §3.3.1. Pivots are the probes, since preparing a probe costs most."""
        ids = self._gallery.ids
        vectors, lengths, due = self._vectors(self._gallery, width)
        pending = np.flatnonzero(due.any(axis=1) | (self._lengths_of(self._gallery) < lengths))
        columns = np.flatnonzero(due.any(axis=0))
        probes = self._prepare(self._pivots[columns])
        for chunk in self._chunks("Indexing", len(pending), parameters.CHUNK):
            rows = pending[chunk]
            loaded = self._load(ids[rows])
            for column, probe in zip(columns, probes, strict=True):
                wanted = np.flatnonzero(due[rows, column])
                vectors[rows[wanted], column] = self._scores(probe, loaded, wanted)
            with self._store.writing() as db:
                scores.save_vectors(db, ((int(ids[r]), vectors[r, : lengths[r]]) for r in rows))
        self._scores_between_templates = not due.any() or bool(np.isfinite(vectors).any())

    def _score_labelled(self, width: int) -> None:
        """Each calibration sample against the pivots, as a probe is, and against its mates."""
        ids = self._labelled.ids
        vectors, lengths, due = self._vectors(self._labelled, width)
        with self._store.reading() as db:
            paired = scores.fully_paired(db)
        mates = [self._mates(row) for row in range(len(ids))]
        unpaired = [len(own) > 0 and id_ not in paired for id_, own in zip(ids, mates, strict=True)]
        pending = np.flatnonzero(due.any(axis=1) | np.array(unpaired, dtype=bool))
        pivots = self._load(self._pivots[: vectors.shape[1] if len(pending) else 0])
        for chunk in self._chunks("Calibrating", len(pending), parameters.CALIBRATION_CHUNK):
            rows, pairs = pending[chunk], []
            for row, probe in zip(rows, self._prepare(ids[rows]), strict=True):
                wanted, own = np.flatnonzero(due[row]), mates[row]
                vectors[row, wanted] = self._scores(probe, pivots, wanted)
                genuine = self._scores(probe, self._load(own), np.arange(len(own)))
                pairs += [
                    (int(ids[row]), *p) for p in zip(own.tolist(), genuine.tolist(), strict=True)
                ]
            with self._store.writing() as db:
                scores.save_vectors(db, ((int(ids[r]), vectors[r, : lengths[r]]) for r in rows))
                scores.save_pairs(db, pairs)

    def _vectors(self, rows: TemplateRows, width: int) -> tuple[Floats, Ints, Bools]:
        """The stored pivot scores, the length that each vector should have, and the scores due."""
        lengths = np.maximum(self._lengths_of(rows), width)
        pivots = self._pivots[: lengths.max(initial=0)]
        with self._store.reading() as db:
            vectors = scores.read_vectors(db, rows.ids, len(pivots)).copy()
        owners = self._gallery.people[positions(self._gallery.ids, pivots)]
        wanted = (np.arange(len(pivots)) < lengths[:, None]) & (rows.people[:, None] != owners)
        return vectors, lengths, wanted & np.isnan(vectors)

    def _lengths_of(self, rows: TemplateRows) -> Ints:
        return np.array([self._lengths.get(id_, 0) for id_ in rows.ids.tolist()], dtype=np.int64)

    def _mates(self, row: int) -> Ints:
        """The person's enrolled templates; for someone not enrolled, their first labelled one."""
        person = self._labelled.people[row]
        start, stop = np.searchsorted(self._gallery.people, [person, person + 1])
        if stop > start:
            return self._gallery.ids[start:stop][: parameters.MOST_MATES]
        first = np.searchsorted(self._labelled.people, person)
        return self._labelled.ids[first:row][:1]

    def _scores(self, probe: Any, loaded: list[Any], wanted: Ints) -> Floats:
        if not len(wanted):
            return np.empty(0)
        batch = self._runner.batch([loaded[at] for at in wanted.tolist()])
        started = time.perf_counter()
        result = self._runner.scores(probe, batch)
        missing = int(np.isnan(result.values).sum())
        if not missing:
            # The quickest batch is the one least disturbed by warming up and by other work.
            self._cost = min(self._cost, (time.perf_counter() - started) / len(wanted))
        self._missing_scores += missing
        self._score_fault = self._score_fault or result.fault
        return result.values

    def _prepare(self, ids: Ints) -> list[Any]:
        jobs: Iterator[tuple[None, list[Future[Any]]]] = (
            (None, [self._runner.start(self._runner.prepare, template)])
            for template in self._load(ids)
        )
        return [probe for _, (probe,) in workers.in_order(jobs)]

    def _load(self, ids: Ints) -> list[Any]:
        with self._store.reading() as db:
            stored = templates.read(db, ids)
        return [self._runner.load(data) for data in stored]

    def _chunks(self, label: str, count: int, size: int) -> Iterator[slice]:
        with progress.bar(f"{label} {self._modality.name}", count, "templates") as bar:
            for start in range(0, count, size):
                yield slice(start, start + size)
                bar.update(min(size, count - start))
