"""What the operations of one open gallery share: its file, its matchers and its index."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from biofuse import workers
from biofuse.index.shards import LocalShards, Shards
from biofuse.index.snapshot import Snapshot
from biofuse.index.update import bring_up_to_date
from biofuse.matchers.runner import Runners
from biofuse.storage import audit, copies, modalities
from biofuse.storage.modalities import Modality
from biofuse.storage.queries import Transaction
from biofuse.storage.store import Store


class GalleryState:
    """With `create`, a file that does not exist is made when it is first needed."""

    def __init__(self, path: Path, *, create: bool, key: str | None) -> None:
        self._path, self.key = path, key
        self.opened = None if create and not path.exists() else Store(path, create=create, key=key)
        self.runners = Runners()
        #: Called after `changing`, so that erased people leave other layers' memory too.
        self.after_erasing: list[Callable[[], None]] = []
        self.shards: Shards = LocalShards()
        self._current: Snapshot | None = None
        self._lock = threading.RLock()
        if self.opened:
            copies.discard_drafts(self.opened)

    def close(self) -> None:
        self._current = None
        if self.opened:
            self.opened.close()

    @property
    def store(self) -> Store:
        if self.opened is None:
            with self._lock:
                self.opened = self.opened or Store(self._path, create=True, key=self.key)
        return self.opened

    def modalities(self) -> list[Modality]:
        if self.opened is None and not self._path.exists():
            return []
        with self.store.reading() as db:
            return modalities.read_all(db)

    def snapshot(self) -> Snapshot:
        workers.claim_process()
        store = self.store
        with self._lock:
            revision = store.revision()
            if self._current is None or self._current.revision != revision:
                self._current = Snapshot(store, self.runners, self.shards, self._current)
            return self._current

    @contextmanager
    def changing(self) -> Iterator[Transaction]:
        """One transaction that may move or erase templates. The index then follows it."""
        with self.changing_in_steps(), self.store.writing() as db:
            yield db

    @contextmanager
    def changing_in_steps(self) -> Iterator[None]:
        """The same for a block that makes its own transactions."""
        store = self.store
        with store.sole_writer():
            yield
            bring_up_to_date(store, self.runners)
        copies.discard_drafts(store)
        if self._current:
            # Erased templates leave the index now, and not at the next search.
            self.snapshot()
        for forget in self.after_erasing:
            forget()

    def record_reading(self, action: str, result: str, person: int | None = None) -> None:
        """For work that changes nothing, and so must not fail where it cannot write."""
        if self.store.writable:
            with self.store.recording() as db:
                audit.record(db, action, result, person)
