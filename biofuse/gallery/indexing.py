"""Bringing a modality's index up to date with its templates. Any step can be resumed."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import numpy as np

from biofuse import progress, workers
from biofuse.arrays import Floats, Ints
from biofuse.engine.pivots import draw_pivots, pivot_count
from biofuse.gallery import tables
from biofuse.gallery.modalities import Modality
from biofuse.gallery.store import Store
from biofuse.matchers.runner import Runner

# A screen does the pivots' work better, so a few serve for impostor scores and the paper's methods.
_MOST_PIVOTS_WITH_SCREEN = 16
# Impostor scores wanted for the threshold; more where a matcher scores in bulk.
_IMPOSTORS, _IMPOSTORS_IN_BULK = 5_000, 50_000
_CHUNK = 1000
_MOST_MATES = 4


def search_pivots(templates: int, *, screened: bool) -> int:
    return pivot_count(templates, _MOST_PIVOTS_WITH_SCREEN if screened else math.inf)


class Indexer:
    def __init__(self, store: Store, modality: Modality, runner: Runner) -> None:
        self._store, self._modality, self._runner = store, modality, runner
        with store.reading() as db:
            self._gallery = tables.read_templates(db, modality.id, enrolled=True)
            self._labelled = tables.read_templates(db, modality.id, enrolled=False)
            self._pivots = tables.read_pivots(db, modality.id)
            self._lengths = dict(
                db.execute(
                    """SELECT t.id, length(v.scores) / 4 FROM templates t
                       JOIN vectors v ON v.template = t.id WHERE t.modality = ?""",
                    (modality.id,),
                )
            )
        self._cost = modality.seconds_per_score or math.inf
        #: Pairs for which the matcher gave no score.
        self.missing = 0
        #: False if the matcher scored none of the gallery's own pairs that it was asked for.
        self.between_templates = True

    def update(self) -> None:
        self._sketch()
        width = self._width()
        self._add_pivots(width)
        self._score_gallery(width)
        self._score_labelled(min(len(self._pivots), max(width, 32)))
        cost = self._runner.matcher.cost or self._cost
        if math.isfinite(cost) and cost != self._modality.seconds_per_score:
            with self._store.writing() as db:
                db.execute(
                    "UPDATE modalities SET seconds_per_score = ? WHERE id = ?",
                    (cost, self._modality.id),
                )

    def _sketch(self) -> None:
        screen = self._runner.matcher.screen
        version = screen and screen.version
        with self._store.writing() as db:
            if version != self._modality.screen_version:
                key = (self._modality.id,)
                db.execute(
                    """DELETE FROM sketches
                       WHERE template IN (SELECT id FROM templates WHERE modality = ?)""",
                    key,
                )
                db.execute("UPDATE modalities SET screen_version = ? WHERE id = ?", (version, *key))
            rows = db.execute(
                """SELECT id FROM templates WHERE modality = ?
                   AND id NOT IN (SELECT template FROM sketches)""",
                (self._modality.id,),
            )
            ids = np.array([id_ for (id_,) in rows] if screen else [], dtype=np.int64)
        for chunk in self._chunks("Sketching", len(ids)):
            sketches = map(self._runner.sketch, self._load(ids[chunk]))
            made = [row for row in zip(ids[chunk].tolist(), sketches, strict=True) if row[1]]
            with self._store.writing() as db:
                db.executemany("INSERT INTO sketches VALUES (?, ?)", made)

    def _width(self) -> int:
        """How many pivots every template needs scores against.

        A small gallery's search needs too few to give a threshold, so it is scored against more.
        That is repeated only when the gallery has about doubled.
        """
        size = len(self._gallery.ids)
        width = search_pivots(size, screened=self._runner.matcher.screen is not None)
        wanted = _IMPOSTORS_IN_BULK if self._runner.batches else _IMPOSTORS
        generous = min(size, max(16, size // 2), -(-wanted // max(size, 1)))
        held = sum(self._lengths.get(id_, 0) for id_ in self._gallery.ids.tolist())
        return max(width, generous) if 4 * held <= generous * size else width

    def _add_pivots(self, width: int) -> None:
        if len(self._pivots) >= width:
            return
        # Matchers of one trait draw alike, so that their impostor scores are of the same pairs.
        rng = np.random.default_rng([len(self._pivots), *self._modality.trait.encode()])
        taken = tables.positions(self._gallery.ids, self._pivots)
        self._pivots = self._gallery.ids[draw_pivots(self._gallery.people, taken, width, rng)]
        with self._store.writing() as db:
            new = self._pivots[len(taken) :].tolist()
            db.executemany("INSERT INTO pivots (template) VALUES (?)", [(id_,) for id_ in new])

    def _score_gallery(self, width: int) -> None:
        """Step 2 of §3.3.1. Pivots are the probes, since preparing a probe is the dear part."""
        lengths = np.array([self._lengths.get(id_, 0) for id_ in self._gallery.ids.tolist()])
        short = np.flatnonzero(lengths < width)
        if not len(short):
            return
        first = int(lengths[short].min())
        probes = self._prepare(self._pivots[first:width])
        owners, self.between_templates = self._owners(width), False
        for chunk in self._chunks("Indexing", len(short)):
            rows = short[chunk]
            with self._store.reading() as db:
                vectors = tables.read_vectors(db, self._gallery.ids[rows], width).copy()
            templates = self._load(self._gallery.ids[rows])
            for column, probe in enumerate(probes, first):
                due = (lengths[rows] <= column) & (self._gallery.people[rows] != owners[column])
                vectors[due, column] = self._scores(probe, templates, np.flatnonzero(due))
            self.between_templates |= bool(np.isfinite(vectors).any())
            self._save(self._gallery.ids[rows], vectors, [])

    def _score_labelled(self, width: int) -> None:
        """Each calibration sample against the pivots, as a query is, and against its mates."""
        labelled = self._labelled
        with self._store.reading() as db:
            paired = {probe for (probe,) in db.execute("SELECT DISTINCT probe FROM pairs")}
        mates = {id_: self._mates(row) for row, id_ in enumerate(labelled.ids.tolist())}
        due = np.flatnonzero(
            [
                self._lengths.get(id_, -1) < width or (len(own) > 0 and id_ not in paired)
                for id_, own in mates.items()
            ]
        )
        if not len(due):
            return
        pivots, owners = self._load(self._pivots[:width]), self._owners(width)
        for chunk in self._chunks("Calibrating", len(due), size=32):
            ids = labelled.ids[due[chunk]]
            vectors, pairs = np.full((len(ids), width), np.nan), []
            for at, (id_, probe) in enumerate(zip(ids.tolist(), self._prepare(ids), strict=True)):
                others = np.flatnonzero(owners != labelled.people[due[chunk][at]])
                vectors[at, others] = self._scores(probe, pivots, others)
                own = mates[id_]
                genuine = self._scores(probe, self._load(own), np.arange(len(own)))
                pairs += [(id_, *pair) for pair in zip(own.tolist(), genuine.tolist(), strict=True)]
            self._save(ids, vectors, pairs)

    def _mates(self, row: int) -> Ints:
        """The person's enrolled templates; for someone not enrolled, their first labelled one."""
        person = self._labelled.people[row]
        start, stop = np.searchsorted(self._gallery.people, [person, person + 1])
        if stop > start:
            return self._gallery.ids[start:stop][:_MOST_MATES]
        first = np.searchsorted(self._labelled.people, person)
        return self._labelled.ids[first:row][:1]

    def _owners(self, width: int) -> Ints:
        return self._gallery.people[tables.positions(self._gallery.ids, self._pivots[:width])]

    def _scores(self, probe: Any, templates: list[Any], wanted: Ints) -> Floats:
        if not len(wanted):
            return np.empty(0)
        batch = self._runner.batch([templates[at] for at in wanted.tolist()])
        started = time.perf_counter()
        scores = self._runner.scores(probe, batch)
        missing = int(np.isnan(scores).sum())
        if not missing:
            # The quickest batch is the one least disturbed by warming up and by other work.
            self._cost = min(self._cost, (time.perf_counter() - started) / len(scores))
        self.missing += missing
        return scores

    def _prepare(self, ids: Ints) -> list[Any]:
        jobs: Iterator[tuple[None, list[Future[Any]]]] = (
            (None, [self._runner.start(self._runner.prepare, template)])
            for template in self._load(ids)
        )
        return [probe for _, (probe,) in workers.in_order(jobs)]

    def _load(self, ids: Ints) -> list[Any]:
        with self._store.reading() as db:
            blobs = tables.read_blobs(db, "templates", ids)
        return [self._runner.load(blob) for blob in blobs]

    def _save(self, ids: Ints, vectors: Floats, pairs: list[tuple[int, int, float]]) -> None:
        blobs = [vector.tobytes() for vector in vectors.astype(tables.SCORE_TYPE)]
        with self._store.writing() as db:
            db.executemany(
                "REPLACE INTO vectors VALUES (?, ?)", zip(ids.tolist(), blobs, strict=True)
            )
            db.executemany("REPLACE INTO pairs VALUES (?, ?, ?)", pairs)

    def _chunks(self, label: str, count: int, size: int = _CHUNK) -> Iterator[slice]:
        with progress.bar(f"{label} {self._modality.name}", count, "templates") as bar:
            for start in range(0, count, size):
                yield slice(start, start + size)
                bar.update(min(size, count - start))
