"""Gathering the scores that show a modality's degenerate templates.

Suspects come from the pivot scores, from the review queue's duplicates, from the last fit, and,
where scores are cheap, from every pair.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from biofuse.arrays import Floats, Ints, positions
from biofuse.index import parameters
from biofuse.index.pivot_scores import PivotScorer
from biofuse.matchers.parameters import CHEAP_SCORE_SECONDS
from biofuse.matchers.runner import Runner
from biofuse.models.calibration import fit_scores
from biofuse.models.degenerate import DegenerateGroup, GroupFinder, Neighbours
from biofuse.models.fit import TrainingScores
from biofuse.models.parameters import CLIQUE_CANDIDATES, FEWEST_NEIGHBOURS
from biofuse.models.ratios import Line
from biofuse.storage import modalities, reviews, segments
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store


def degenerate_groups(
    store: Store, modality: Modality, runner: Runner, training: TrainingScores
) -> tuple[DegenerateGroup, ...]:
    model = fit_scores(training.genuine, training.impostor.ravel(), training.start.scores)
    if model is None or model.ratio.slope <= 0 or not np.isfinite(training.impostor).any():
        return ()
    return tuple(_Examination(store, modality, runner, training, model.ratio).groups())


class _Examination:
    def __init__(
        self, store: Store, modality: Modality, runner: Runner, stored: TrainingScores, ratio: Line
    ) -> None:
        with store.reading() as db:
            self._gallery = segments.read_enrolled(db, modality.id)
            self._duplicates = reviews.much_duplicated(db)
            (self._modality,) = modalities.read_all(db, modality.id)
        self._runner, self._ratio = runner, ratio
        self._scorer = PivotScorer(store, self._modality, runner)
        self._cheap = runner.in_bulk and self._scorer.cost <= CHEAP_SCORE_SECONDS
        self._size = len(self._gallery.ids)
        rows, columns = (
            positions(self._gallery.samples, own)
            for own in (stored.row_samples, stored.column_samples)
        )
        self._rows, self._columns = rows[rows >= 0], columns[columns >= 0]
        self._matrix = stored.impostor[rows >= 0][:, columns >= 0]
        self._loaded: dict[int, Any] = {}
        self._probes: dict[int, Any] = {}

    def groups(self) -> list[DegenerateGroup]:
        scored = np.flatnonzero(np.isfinite(self._matrix))
        if not len(scored):
            return []
        scored = scored[:: 1 + len(scored) // parameters.USUAL_SCORES]
        rows, columns = np.unravel_index(scored, self._matrix.shape)
        reported = list(self._reported())
        finder = GroupFinder(
            people=self._gallery.people,
            samples=self._gallery.samples,
            ratio=self._ratio,
            score=self._score,
            impostors=self._matrix[rows, columns].astype(np.float64),
            pairs=np.c_[self._rows[rows], self._columns[columns]],
            reachable=self._reachable(reported),
        )
        whole = self._cheap and self._size <= parameters.COMPARED_WHOLE
        return finder.find(
            self._every_pair if whole else lambda: [*reported, *self._by_pivots()],
            parameters.CHEAP_SUSPECTS if self._cheap else parameters.SUSPECTS,
        )

    def _every_pair(self) -> Iterator[Neighbours]:
        everyone, people = np.arange(self._size), self._gallery.people
        loaded = self._load(everyone)
        batch = self._runner.batch(loaded)
        for row, template in enumerate(loaded):
            scores = self._runner.scores(self._runner.prepare(template), batch).values
            scores[people == people[row]] = np.nan
            if np.count_nonzero(self._ratio(scores) > 0) >= FEWEST_NEIGHBOURS:
                yield Neighbours(row, everyone, scores, self._size)

    def _by_pivots(self) -> Iterator[Neighbours]:
        high = self._ratio(self._matrix) > 0
        for own, others, matrix, counts in (
            (self._rows, self._columns, self._matrix, high.sum(axis=1)),
            (self._columns, self._rows, self._matrix.T, high.sum(axis=0)),
        ):
            for at in np.flatnonzero(counts >= FEWEST_NEIGHBOURS).tolist():
                yield Neighbours(
                    int(own[at]), others, matrix[at], int(np.isfinite(matrix[at]).sum())
                )

    def _reported(self) -> Iterator[Neighbours]:
        """What the last fit found, and those who were taken for several other people."""
        gallery = self._gallery
        for rows in self._earlier():
            yield self._against(int(rows[0]), rows[1:] if len(rows) > 1 else self._sample())
        for person, others in list(self._duplicates.items())[: parameters.CHEAP_SUSPECTS]:
            theirs = np.flatnonzero(np.isin(gallery.people, others))
            for row in np.flatnonzero(gallery.people == person)[: parameters.MOST_MATES].tolist():
                yield self._against(row, theirs[: 4 * CLIQUE_CANDIDATES])

    def _earlier(self) -> list[Ints]:
        groups = self._modality.model.degenerate if self._modality.model else ()
        rows = (positions(self._gallery.samples, np.array(group.samples)) for group in groups)
        return [own[own >= 0] for own in rows if own.max() >= 0]

    def _sample(self) -> Ints:
        return np.arange(0, self._size, 1 + self._size // parameters.COMPARED_WHOLE)

    def _against(self, row: int, others: Ints) -> Neighbours:
        return Neighbours(row, others, self._score(row, others), self._size)

    def _reachable(self, reported: list[Neighbours]) -> Ints:
        """In a large gallery, only the templates that have scored high against a suspect."""
        if self._size <= (parameters.CHEAP_REACH if self._cheap else parameters.COMPARED_WHOLE):
            return np.arange(self._size)
        highest = np.nan_to_num(self._matrix, nan=-np.inf).max(axis=1)
        sampled = self._rows[np.argsort(-highest)[: parameters.COMPARED_WHOLE // 2]]
        named = np.isin(self._gallery.people, [p for own in self._duplicates.values() for p in own])
        suspects = np.array([one.row for one in reported], dtype=np.int64)
        return np.unique(
            np.concatenate([sampled, np.flatnonzero(named), suspects, *self._earlier()])
        )

    def _score(self, row: int, others: Ints) -> Floats:
        if not len(others):
            return np.empty(0)
        if row not in self._probes:
            self._probes[row] = self._runner.prepare(self._load(np.array([row]))[0])
        batch = self._runner.batch(self._load(others))
        scores = self._runner.scores(self._probes[row], batch).values.astype(np.float64)
        return np.where(self._gallery.people[others] == self._gallery.people[row], np.nan, scores)

    def _load(self, rows: Ints) -> list[Any]:
        if new := [row for row in rows.tolist() if row not in self._loaded]:
            self._loaded.update(zip(new, self._scorer.load(self._gallery.ids[new]), strict=True))
        return [self._loaded[row] for row in rows.tolist()]
