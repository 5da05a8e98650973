"""Reading a modality's templates, sketches and codes, with bounded caches of the latest."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from biofuse.arrays import Ints
from biofuse.index import parameters
from biofuse.index.members import Members, Segment
from biofuse.matchers.faults import Fault, usable
from biofuse.matchers.runner import Batch, Runner
from biofuse.matchers.sketching import JoinedSketches, Sketches
from biofuse.storage import segments, templates
from biofuse.storage.store import Store


class _Latest:
    """The values that were read last, by template id."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._values: OrderedDict[int, Any] = OrderedDict()

    def get(self, ids: Ints, read: Callable[[Ints], Sequence[Any]]) -> list[Any]:
        found = list(map(self._values.get, wanted := ids.tolist()))
        if absent := [at for at, value in enumerate(found) if value is None]:
            for at, value in zip(absent, read(ids[absent]), strict=True):
                found[at] = value
            with self._lock:
                self._values.update((wanted[at], found[at]) for at in absent if usable(found[at]))
                while len(self._values) > self._most:
                    self._values.popitem(last=False)
        return found

    def forget(self, ids: Iterable[int]) -> None:
        with self._lock:
            for id_ in ids:
                self._values.pop(id_, None)


class TemplateSource:
    """By id. A template that has left the gallery is None, as all are once its file is replaced."""

    def __init__(self, store: Store, history: int, runner: Runner) -> None:
        self._store, self._history, self.runner = store, history, runner
        refines, self._code_bytes = runner.matcher.refines, runner.sketcher.code_bytes
        self._loaded = _Latest(
            parameters.MOST_LOADED_REFINED if refines else parameters.MOST_LOADED
        )
        self._sketches = _Latest(parameters.MOST_SKETCHES_KEPT)
        self._references: dict[object, tuple[Ints, Sketches]] = {}

    def stored(self, ids: Ints) -> list[bytes | Fault | None]:
        with self._store.reading() as db:
            return templates.read(db, ids) if self._same_file else [None] * len(ids)

    def batch(self, ids: Ints) -> Batch:
        """The templates, loaded."""
        loaded = self._loaded.get(ids, lambda own: list(map(self.runner.load, self.stored(own))))
        return self.runner.batch(loaded)

    def sketches(self, ids: Ints) -> list[bytes | None]:
        return self._read(ids, self._code_bytes, None)

    def kept_sketches(self, ids: Ints) -> list[bytes | None]:
        """For a gallery so small that a sketch is likely to be wanted again."""
        return self._sketches.get(ids, self.sketches)

    def codes(self, ids: Ints) -> list[bytes | None]:
        return self._read(ids, 0, self._code_bytes)

    def packed_segment(self, segment: Segment) -> JoinedSketches:
        """Its codes if the matcher has vectors, and else its sketches."""
        parts, start = [], 0
        whole: list[tuple[int | None, int]] = [(None, len(segment.ids))]
        for stored, count in segment.stored or whole:
            ids, start = segment.ids[start : start + count], start + count
            with self._store.reading() as db:
                if not self._same_file:
                    return JoinedSketches.of([None] * len(segment.ids))
                parts.append(segments.read_sketches(db, ids, stored, self._code_bytes))
        return JoinedSketches.joined(parts)

    def reference(
        self,
        members: Members,
        read: Callable[[Ints], list[bytes | None]],
        pack: Callable[[Runner, JoinedSketches], tuple[Sketches, bool]],
    ) -> Sketches:
        """An even sample of the members' codes or sketches, packed."""
        ids = members.reference_ids
        if (kept := self._references.get(pack)) and np.array_equal(kept[0], ids):
            return kept[1]
        packed, is_sound = pack(self.runner, JoinedSketches.of(read(ids)))
        if is_sound:
            self._references[pack] = ids, packed
        return packed

    def best_quality(self, ids: Ints) -> int | None:
        with self._store.reading() as db:
            return templates.best_quality(db, ids)

    def forget(self, ids: Ints) -> None:
        """These have been added, changed or removed."""
        for cache in (self._loaded, self._sketches):
            cache.forget(ids.tolist())
        kept = self._references.copy().items()
        self._references = {pack: one for pack, one in kept if not np.isin(ids, one[0]).any()}

    def _read(self, ids: Ints, start: int, stop: int | None) -> list[bytes | None]:
        with self._store.reading() as db:
            if not self._same_file:
                return [None] * len(ids)
            stored = templates.read_sketches(db, ids)
        return stored.cut(start, stop)

    @property
    def _same_file(self) -> bool:
        return self._store.history == self._history
