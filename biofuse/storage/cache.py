"""An evaluation's cache.db: work that a stopped run need not do again."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlcipher3

from biofuse.errors import InputError
from biofuse.storage.queries import Transaction


class Cache:
    """Values under keys that name everything they depend on, so that none can be stale."""

    def __init__(self, db: Transaction) -> None:
        self._db = db

    @staticmethod
    def key(*parts: object) -> bytes:
        return hashlib.sha256(repr(parts).encode()).digest()

    def get(self, key: bytes) -> bytes | None:
        row = self._db.execute("SELECT value FROM cache WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def put(self, key: bytes, value: bytes, *, lasting: bool = False) -> None:
        # The third column, `template`, marks all that `finish` deletes.
        self._db.execute("REPLACE INTO cache VALUES (?, ?, ?)", (key, value, not lasting))

    def finish(self) -> None:
        """People share the output folder, so a finished run leaves only lasting values in it."""
        self._db.execute("DELETE FROM cache WHERE template")
        self._db.execute("VACUUM")


@contextmanager
def opened(path: Path) -> Iterator[Cache]:
    path.touch(0o600)
    try:
        with closing(sqlcipher3.connect(path, isolation_level=None)) as db:
            if db.execute("SELECT 1 FROM sqlite_master WHERE tbl_name != 'cache'").fetchone():
                raise InputError(f"{path} is no evaluation's cache; name another folder for --out")
            db.execute("PRAGMA synchronous = OFF")
            db.execute(
                "CREATE TABLE IF NOT EXISTS cache (key BLOB PRIMARY KEY, value BLOB, template)"
            )
            yield Cache(db)
    except sqlcipher3.Error as error:
        raise InputError(
            f"cannot use {path} ({error}); if it is an earlier run's cache, delete it"
        ) from error
