"""The paper's pivot index of a stored modality, with any pivot scores that enrollment left out."""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Floats, Ints, positions
from biofuse.errors import GalleryError
from biofuse.index.members import Members
from biofuse.index.pivot_scores import PivotScorer
from biofuse.index.protocol import Candidates, Query, Reach
from biofuse.matchers.runner import Runner
from biofuse.models.pivot_choice import search_pivots
from biofuse.models.ratios import Line
from biofuse.paper.pivots import GenuinePairs, PivotIndex
from biofuse.storage import scores
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store
from biofuse.storage.templates import TemplateRows


@dataclass(frozen=True)
class _Loaded:
    ids: Ints
    pivots: Ints
    modality: Modality
    index: PivotIndex | None


class Pivots:
    """One revision's. While the pivots and the model stay, only new templates' scores are read."""

    stage = "pseudo_scores"

    def __init__(
        self,
        store: Store,
        modality: Modality,
        runner: Runner,
        members: Members,
        ratio: Line,
        earlier: Pivots | None,
    ) -> None:
        self._store, self._modality, self._runner = store, modality, runner
        self._members, self._rows, self._ratio = members, members.rows, ratio
        self._loaded: _Loaded | None = earlier._loaded if earlier else None
        self._current, self._may_save, self._lock = False, True, threading.Lock()

    def load(self) -> None:
        if index := self.index():
            index.whitened_guide(math.inf)

    def search(self, query: Query, reach: Reach) -> Candidates:
        budget = query.scores_left / reach.lists
        index = self.index()
        if not (guide := index.whitened_guide(budget) if index else None):
            return self._members.as_candidates()
        scores = query.of_rows(guide.rows)
        ratios = guide.model.ratio(guide.distances(scores))
        ratios[guide.rows] = self._ratio(scores)
        return Candidates.of_templates(self._rows.people, np.nan_to_num(ratios))

    def index(self) -> PivotIndex | None:
        """None if the gallery is too small to have pivots."""
        with self._lock:
            if self._loaded is None or not self._current:
                self._loaded, self._current = self._load(), True
            return self._loaded.index

    def _load(self) -> _Loaded:
        screened = self._runner.matcher.screen is not None
        ids, earlier = self._rows.ids, self._loaded
        with self._store.reading() as db:
            pivots = scores.read_pivots(db, self._modality.id)
        pivots = pivots[: self._runner.fixed_pivots or search_pivots(len(ids), screened=screened)]
        # A pivot that was enrolled after this revision is left out.
        rows = positions(ids, pivots)
        known = rows >= 0
        if (
            earlier
            and earlier.index
            and earlier.modality.model is self._modality.model
            and np.array_equal(earlier.pivots, pivots[known])
        ):
            sources = positions(earlier.ids, ids)
            added = self._vectors(self._rows.take(sources < 0), pivots)[:, known]
            index: PivotIndex | None = earlier.index.changed(sources, rows[known], added)
        else:
            with self._store.reading() as db:
                pairs = scores.read_pairs(db, self._modality.id)
                probes, mates = (
                    scores.read_vectors(db, own, len(pivots))[:, known].copy()
                    for own in (pairs.probes, pairs.mates)
                )
            vectors = self._vectors(self._rows, pivots)[:, known]
            at = positions(ids, pairs.mates)
            mates[at >= 0] = vectors[at[at >= 0]]
            index = PivotIndex.of(
                rows[known], vectors, self._ratio, GenuinePairs(probes, mates, pairs.scores)
            )
        return _Loaded(ids, pivots[known], self._modality, index)

    def _vectors(self, rows: TemplateRows, pivots: Ints) -> Floats:
        with self._store.reading() as db:
            vectors = scores.read_vectors(db, rows.ids, len(pivots)).copy()
            lacking = np.flatnonzero(scores.vector_lengths(db, rows.ids) < len(pivots))
        if len(lacking) and len(pivots):
            scorer = PivotScorer(self._store, self._modality, self._runner)
            vectors[lacking] = scorer.complete(
                rows.take(lacking), pivots, len(pivots), lambda made: self._save(pivots, made)
            )
        return vectors

    def _save(self, pivots: Ints, vectors: list[tuple[int, Floats]]) -> None:
        """For later processes. A search goes on without this if the gallery cannot be written."""
        try:
            if self._may_save:
                with self._store.sole_writer(at_once=True), self._store.writing() as db:
                    current = scores.read_pivots(db, self._modality.id)[: len(pivots)]
                    if np.array_equal(current, pivots):
                        scores.save_vectors(db, vectors)
        except GalleryError:
            self._may_save = False
