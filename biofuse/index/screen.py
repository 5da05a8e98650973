"""A modality's packed sketches."""

from __future__ import annotations

from concurrent.futures import Future

from biofuse.arrays import Ints
from biofuse.matchers.runner import Runner, Sketches, usable
from biofuse.storage import templates
from biofuse.storage.store import Store


class ScreenIndex:
    """Loaded once, on another core if the matcher allows it."""

    def __init__(self, store: Store, runner: Runner, ids: Ints) -> None:
        self._store, self._runner, self._ids = store, runner, ids
        self._loading: Future[Sketches] | None = None

    def load(self) -> Future[Sketches]:
        if self._loading is None or (self._loading.done() and self._loading.exception()):
            self._loading = self._runner.start(self._read, self._ids)
        return self._loading

    @property
    def complete(self) -> bool:
        """Whether every template's sketch is loaded, so that a later revision can keep it."""
        if self._loading is None or not self._loading.done() or self._loading.exception():
            return False
        sketches = self._loading.result()
        return bool(sketches.present.all()) and usable(sketches.packed)

    def _read(self, ids: Ints) -> Sketches:
        with self._store.reading() as db:
            sketches = templates.read_sketches(db, ids)
        return self._runner.pack_sketches(sketches)
