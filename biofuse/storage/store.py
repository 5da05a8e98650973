"""The SQLite file: opening it, transactions, and the one-writer lock."""

from __future__ import annotations

import json
import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from biofuse.errors import GalleryError
from biofuse.storage import changes, parameters
from biofuse.storage.schema import APPLICATION_ID, FORMAT, MIGRATIONS

_log = logging.getLogger(__name__)

#: What `Store.reading` and `Store.writing` give, and this package's functions take.
Transaction = sqlite3.Connection


class _FileState(NamedTuple):
    #: Its device and inode.
    file: tuple[int, int]
    size: int
    modified: int


class GalleryBusy(GalleryError):
    """Another process is writing."""


class Store:
    """Threads may share one: they take turns on its connection.

    It uses a rollback journal and not WAL, so that a gallery at rest is one file, can be read
    from read-only media, and keeps no removed data in a log.
    """

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        self._turn = threading.RLock()
        self._writer = threading.Lock()
        self._verified = False
        #: How often the file has been changed by anything but this store.
        self._outside_changes = 0
        #: It changes when the file becomes another gallery, in which ids may mean other things.
        self.history = 0
        self._position: changes.Position | None = None
        self._file_written: tuple[int, int] | None = None
        if path.is_dir():
            raise GalleryError(f"{path} is a folder; a gallery is one file, such as people.db")
        if create and not path.exists():
            _create(path)
        self._absolute = path.absolute()
        self._seen = self._file_state()
        with self._translated():
            self._db = _connect(path)
        try:
            self._check(create)
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        with self._turn:
            self._db.close()

    def revision(self) -> tuple[int, int]:
        """A value that changes whenever the gallery does, also when its file is replaced."""
        with self.reading() as db:
            return self.revision_in(db)

    def revision_in(self, db: Transaction) -> tuple[int, int]:
        return self._outside_changes, db.execute("SELECT revision FROM state").fetchone()[0]

    def ping(self) -> None:
        """Raise if the file is gone or is no gallery. It never waits for this store's own work."""
        if self._turn.acquire(blocking=False):
            try:
                self.revision()
            finally:
                self._turn.release()

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """One consistent state of the gallery. Keep it short: commits wait for it."""
        with self._turn:
            self._follow_file()
            with self._transaction("BEGIN") as db:
                yield db

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """All or nothing. Call it under `sole_writer`."""
        with self._turn:
            self._follow_file()
            if self._file_written not in (None, self._seen.file):
                raise GalleryError(f"{self.path} was replaced while being written; try again")
            with self._own_change(), self._transaction("BEGIN IMMEDIATE") as db:
                before = db.total_changes
                yield db
                if db.total_changes != before:
                    db.execute("UPDATE state SET revision = revision + 1")
                    changes.prune(db)
                position = changes.latest(db)
            self._position = position

    @contextmanager
    def sole_writer(self, *, at_once: bool = False) -> Iterator[None]:
        """Held for a whole enrollment or removal, which is many transactions.

        With `at_once` it raises `GalleryBusy` sooner than wait, or migrate the gallery.
        """
        if at_once and (self._writer.locked() or self._position is None):
            raise GalleryBusy(f"{self.path} cannot be written at once")
        with self._writer, _locked(self.path, 0 if at_once else parameters.WRITER_WAIT_SECONDS):
            with self._turn:
                self._follow_file()
                self._verify()
                self._migrate()
                self._file_written = self._seen.file
            try:
                yield
            finally:
                self._file_written = None

    def _file_state(self) -> _FileState:
        try:
            status = self._absolute.stat()
        except (FileNotFoundError, NotADirectoryError):
            raise GalleryError(
                f"no gallery at {self.path}; make one with `biofuse enroll`"
            ) from None
        return _FileState((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns)

    def _follow_file(self) -> None:
        """Open the file again if anything else has changed it.

        A connection keeps reading a file that has been replaced. Nor does it notice a backup
        copied over the file, if the two have had the same number of transactions.
        """
        state = self._file_state()
        if state == self._seen:
            return
        with self._translated():
            self._db.execute("PRAGMA foreign_keys")  # Raises if the store has been closed.
            connection = _connect(self._absolute)
        self._db.close()
        self._db, self._verified = connection, False
        self._outside_changes += 1
        # If the check fails, no state of the file counts as seen, and the next call tries again.
        self._seen = self._seen._replace(size=-1)
        self._check(create=False, verify=state.file != self._seen.file)
        self._seen = state
        _log.debug("the gallery's file was changed from outside, and has been opened again")

    @contextmanager
    def _own_change(self) -> Iterator[None]:
        yield
        if (state := self._file_state()).file == self._seen.file:
            self._seen = state

    def _verify(self) -> None:
        """In a larger file, SQLite notices damage only in the pages that a command reads."""
        if not self._verified and self._file_state().size < parameters.VERIFIED_BYTES:
            with self._transaction("BEGIN") as db:
                if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                    raise sqlite3.DatabaseError("malformed pages")
            self._verified = True

    def _check(self, create: bool, *, verify: bool = True) -> None:
        with self._translated():
            self._db.execute("PRAGMA foreign_keys = ON")
            self._db.execute("PRAGMA secure_delete = ON")
            self._db.execute("PRAGMA trusted_schema = OFF")
            # A statement's own journal would otherwise spill personal data into a temporary file.
            self._db.execute("PRAGMA temp_store = MEMORY")
            self._db.execute(f"PRAGMA cache_size = -{parameters.CACHE_BYTES // 1024}")
            self._db.execute(f"PRAGMA page_size = {parameters.PAGE_BYTES}")
        with self._transaction("BEGIN") as db:
            application, version, pages = (
                db.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", "page_count")
            )
        size = self._file_state().size
        if size == 0 and pages == 0:
            if not create:
                raise GalleryError(f"{self.path} is empty; make a gallery with `biofuse enroll`")
            self.path.chmod(0o600)
        elif application != APPLICATION_ID:
            raise GalleryError(f"{self.path} is not a biofuse gallery")
        elif version > FORMAT:
            raise GalleryError(
                f"{self.path} has format {version}, and this biofuse reads up to {FORMAT}; "
                "upgrade biofuse"
            )
        if verify:
            self._verify()
        if version == 0:
            self._migrate()
        with self._transaction("BEGIN") as db:
            self.history += not changes.reaches(db, self._position)
            self._position = changes.latest(db)

    def _migrate(self) -> None:
        with self._transaction("BEGIN") as db:
            if (version := format_of(db)) >= FORMAT:
                return
        # With foreign keys on, dropping a table would delete the rows that refer to it.
        self._db.execute("PRAGMA foreign_keys = OFF")
        try:
            with self._own_change(), self._transaction("BEGIN IMMEDIATE") as db:
                for step in chain.from_iterable(MIGRATIONS[format_of(db) :]):
                    if isinstance(step, str):
                        db.execute(step)
                    else:
                        step(db)
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT}")
        finally:
            self._db.execute("PRAGMA foreign_keys = ON")
        _log.info("brought the gallery from format %d to %d", version, FORMAT)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._turn, self._translated():
            try:
                self._db.execute(begin)
                yield self._db
                self._db.execute("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, json.JSONDecodeError, UnicodeDecodeError) as error:
            if not isinstance(error, sqlite3.Error):
                raise GalleryError(_explain(self.path, "malformed text")) from error
            raise GalleryError(_explain(self.path, str(error))) from error


def format_of(db: Transaction) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


@contextmanager
def _locked(path: Path, wait_seconds: float) -> Iterator[None]:
    from filelock import FileLock, Timeout  # Searches need not pay for this import.

    lock_path = Path(f"{path.resolve()}.lock")
    lock = FileLock(lock_path, mode=0o600)
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        raise GalleryBusy(
            f"another process is writing to {path}; try again when it has finished"
        ) from None
    except OSError as error:
        raise GalleryError(f"cannot write beside {path}: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            lock_path.unlink()
        lock.release()


def _create(path: Path) -> None:
    """Under another name first, so that a gallery exists whole or not at all."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _locked(path, parameters.WRITER_WAIT_SECONDS):
            if not path.exists():
                draft.touch(0o600)
                Store(draft, create=True).close()
                draft.replace(path)
    except OSError as error:
        raise GalleryError(f"cannot create {path}: {error.strerror}") from None


def _connect(path: Path) -> sqlite3.Connection:
    # "rw" never creates a file, and falls back to reading where writing is not allowed.
    return sqlite3.connect(
        f"{path.resolve().as_uri()}?mode=rw",
        uri=True,
        timeout=parameters.BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


def _explain(path: Path, message: str) -> str:
    if "not a database" in message:
        return f"{path} is not a biofuse gallery"
    if any(sign in message for sign in ("malformed", "no such", "decode")):
        return f"{path} is damaged ({message}); restore it from a backup, or enroll again"
    if "full" in message or "I/O" in message:
        return f"cannot write {path} ({message}); free some space and run the command again"
    if "locked" in message:
        return f"another process is holding {path}; try again when it has finished"
    return f"cannot use {path}: {message}"
