"""A modality's loaded templates."""

from __future__ import annotations

import numpy as np

from biofuse.arrays import Ints, positions
from biofuse.matchers.runner import Batch, Runner, usable
from biofuse.storage import templates
from biofuse.storage.store import Store
from biofuse.storage.templates import TemplateRows


class TemplateCache:
    """Templates by row, each read and loaded when it is first scored."""

    def __init__(self, store: Store, runner: Runner, rows: TemplateRows) -> None:
        self._store, self.runner, self.rows = store, runner, rows
        self.count = len(rows.ids)
        self._loaded = np.full(self.count, None, dtype=object)
        self._present = np.zeros(self.count, dtype=bool)
        self._everything: Batch | None = None

    def stored(self, rows: Ints) -> list[bytes | None]:
        """Their bytes; None for one that has left the gallery."""
        with self._store.reading() as db:
            return templates.read_unchanged(db, self.rows.ids[rows], self.rows.digests[rows])

    def best_quality(self, rows: Ints) -> int | None:
        with self._store.reading() as db:
            return templates.best_quality(db, self.rows.ids[rows])

    def batch(self, rows: Ints) -> Batch:
        absent = rows[~self._present[rows]]
        if len(absent):
            for row, data in zip(absent.tolist(), self.stored(absent), strict=True):
                self._loaded[row] = template = self.runner.load(data)
                self._present[row] = usable(template)
        return self.runner.batch(self._loaded[rows].tolist())

    def everything(self) -> Batch:
        batch = self._everything or self.batch(np.arange(self.count))
        if self._everything is None and self._present.all():
            self._everything = batch
        return batch

    def holds(self, rows: TemplateRows) -> bool:
        """Whether these are its own templates, in the same order."""
        own = self.rows
        return np.array_equal(own.ids, rows.ids) and np.array_equal(own.digests, rows.digests)

    def for_rows(self, rows: TemplateRows) -> TemplateCache:
        """The cache of a later revision, with all that is loaded and still there."""
        if self.holds(rows):
            return self
        at = positions(self.rows.ids, rows.ids)
        kept = (at >= 0) & (self.rows.digests[at] == rows.digests)
        later = TemplateCache(self._store, self.runner, rows)
        later._present[kept] = self._present[at[kept]]
        later._loaded[kept] = self._loaded[at[kept]]
        return later
