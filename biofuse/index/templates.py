"""Reading a modality's templates and sketches, and a bounded cache of loaded templates."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

from biofuse.arrays import Ints
from biofuse.index import parameters
from biofuse.index.members import Segment
from biofuse.index.parts import SketchPart, TemplatePart
from biofuse.matchers.faults import Fault
from biofuse.matchers.runner import Batch, JoinedSketches, Runner, usable
from biofuse.storage import segments, templates
from biofuse.storage.store import Store


class TemplateSource:
    """By id. A template that has left the gallery is None, as all are once its file is replaced."""

    def __init__(self, store: Store, history: int, runner: Runner) -> None:
        self._store, self._history, self.runner = store, history, runner
        self._most = (
            parameters.MOST_LOADED_REFINED if runner.matcher.refines else parameters.MOST_LOADED
        )
        self._loaded: OrderedDict[int, Any] = OrderedDict()
        self._lock = threading.Lock()

    def stored(self, ids: Ints) -> list[bytes | Fault | None]:
        with self._store.reading() as db:
            return templates.read(db, ids) if self._same_file else [None] * len(ids)

    def sketches(self, ids: Ints) -> list[bytes | None]:
        return self._sketch_bytes(ids, self.runner.code_bytes, None)

    def first_stage(self, ids: Ints) -> list[bytes | None]:
        """Their codes if the matcher has vectors, and else their sketches."""
        return self._sketch_bytes(ids, 0, self.runner.code_bytes or None)

    def _sketch_bytes(self, ids: Ints, start: int, stop: int | None) -> list[bytes | None]:
        with self._store.reading() as db:
            if not self._same_file:
                return [None] * len(ids)
            return templates.read_sketches(db, ids, start, stop)

    def best_quality(self, ids: Ints) -> int | None:
        with self._store.reading() as db:
            return templates.best_quality(db, ids)

    def sketch_part(self, segment: Segment) -> SketchPart:
        with self._store.reading() as db:
            joined = (
                segments.read_sketches(db, segment.ids, segment.stored, self.runner.code_bytes)
                if self._same_file
                else JoinedSketches.of([None] * len(segment.ids))
            )
        return SketchPart(segment.ids, segment.people, joined)

    def template_part(self, segment: Segment) -> TemplatePart:
        return TemplatePart(segment.ids, segment.people, self.stored(segment.ids))

    def batch(self, ids: Ints) -> Batch:
        """Loaded. The least recently used make room for them."""
        wanted = ids.tolist()
        with self._lock:
            found = [self._loaded.pop(id_, None) for id_ in wanted]
        if absent := [at for at, template in enumerate(found) if template is None]:
            for at, data in zip(absent, self.stored(ids[absent]), strict=True):
                found[at] = self.runner.load(data)
        with self._lock:
            self._loaded.update(pair for pair in zip(wanted, found, strict=True) if usable(pair[1]))
            while len(self._loaded) > self._most:
                self._loaded.popitem(last=False)
        return self.runner.batch(found)

    def forget(self, ids: Iterable[int]) -> None:
        with self._lock:
            for id_ in ids:
                self._loaded.pop(id_, None)

    @property
    def _same_file(self) -> bool:
        return self._store.history == self._history
