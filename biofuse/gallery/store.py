"""The SQLite file: opening it, transactions, and the one-writer lock."""

from __future__ import annotations

import json
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from biofuse.errors import GalleryError
from biofuse.gallery.schema import APPLICATION_ID, FORMAT, MIGRATIONS

_BUSY_SECONDS = 60
_WRITER_WAIT_SECONDS = 5
# Reading all of a larger file would slow every cold search.
_ALWAYS_VERIFIED_BYTES = 64 * 2**20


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
        if path.is_dir():
            raise GalleryError(f"{path} is a folder; a gallery is one file, such as people.db")
        if create and not path.exists():
            _create(path)
        if not path.exists():
            raise GalleryError(f"no gallery at {path}; make one with `biofuse enroll`")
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

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent state of the gallery. Keep it short: commits wait for it."""
        with self._transaction("BEGIN") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing."""
        with self._transaction("BEGIN IMMEDIATE") as db:
            changes = db.total_changes
            yield db
            if db.total_changes != changes:
                db.execute("UPDATE state SET revision = revision + 1")

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """Held for a whole enrollment or removal, which is many transactions."""
        with self._writer, _locked(self.path):
            self._verify()
            yield

    def copy(self) -> bytes:
        """The whole file, in one consistent state."""
        with tempfile.TemporaryDirectory() as scratch, self._turn, self._translated():
            with closing(sqlite3.connect(Path(scratch) / "copy")) as copy:
                self._db.backup(copy)
            return (Path(scratch) / "copy").read_bytes()

    def finish_erasure(self) -> None:
        """Rebuild the file after a removal. Zeroing misses copies left when pages were split."""
        with self._turn, self._translated():
            if self._db.execute("SELECT erasure_pending FROM state").fetchone()[0]:
                self._db.execute("VACUUM")
                self._db.execute("UPDATE state SET erasure_pending = 0")

    def _verify(self) -> None:
        """Once: nothing is ever written into a damaged file."""
        if not self._verified:
            with self.reading() as db:
                if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                    raise sqlite3.DatabaseError("malformed pages")
            self._verified = True

    def _check(self, create: bool) -> None:
        with self._translated():
            self._db.execute("PRAGMA foreign_keys = ON")
            self._db.execute("PRAGMA secure_delete = ON")
            self._db.execute("PRAGMA trusted_schema = OFF")
        with self.reading() as db:
            application, version, pages = (
                db.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", "page_count")
            )
        if self.path.stat().st_size == 0 and pages == 0:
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
        if version < FORMAT or self.path.stat().st_size < _ALWAYS_VERIFIED_BYTES:
            self._verify()
        if version < FORMAT:
            self._migrate()

    def _migrate(self) -> None:
        with self.writing() as db:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            for step in MIGRATIONS[version:]:
                for statement in step:
                    db.execute(statement)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {FORMAT}")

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


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout  # Searches need not pay for this import.

    lock_path = Path(f"{path.resolve()}.lock")
    lock = FileLock(lock_path, mode=0o600)
    try:
        lock.acquire(timeout=_WRITER_WAIT_SECONDS)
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
        with _locked(path):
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
        timeout=_BUSY_SECONDS,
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
