"""Connecting to a gallery's file, plain or encrypted, and explaining SQLite's errors.

Every gallery is opened by the SQLite inside SQLCipher, so the system's own version does not matter.
An encrypted one is a SQLCipher 4 database with that library's default settings.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlcipher3

from biofuse.errors import DamagedGallery, GalleryBusy, GalleryError, InputError, WrongKey
from biofuse.storage import parameters
from biofuse.storage.queries import Transaction, format_of

_CIPHER_PAGE_BYTES = 4096
# SQLite's primary result codes.
_BUSY, _LOCKED, _IOERR, _CORRUPT, _FULL, _NOTADB = 5, 6, 10, 11, 13, 26


def connect(path: Path, key: str | None) -> tuple[Transaction, bool]:
    """And whether the file is encrypted. A plain file needs no key, and an empty one takes it."""
    db = _connect(_uri(path))
    try:
        if db.execute("PRAGMA page_count").fetchone()[0] or key is None:
            return db, False
    except Exception as error:
        db.close()
        if _code(error) != _NOTADB or path.stat().st_size % _CIPHER_PAGE_BYTES:
            raise
    db.close()
    if key is None:
        raise WrongKey(
            f"{path} is encrypted, or is not a biofuse gallery; "
            "give its key in BIOFUSE_KEY or with --key-file"
        )
    return with_key(path, key), True


def with_key(path: Path, key: str | None) -> Transaction:
    """None is for a plain file. Deriving the page key takes a quarter of a second."""
    if key is not None and not key.isprintable():
        raise InputError("a key is one line of printable characters")
    db = _connect(_uri(path))
    try:
        if key is not None:
            db.execute("PRAGMA key = '{}'".format(key.replace("'", "''")))
        db.execute("PRAGMA cipher_log_level = NONE")
        db.execute("PRAGMA page_count")
    except Exception as error:
        db.close()
        if _code(error) != _NOTADB:
            raise
        raise WrongKey(f"the key does not open {path}; check BIOFUSE_KEY or --key-file") from None
    return db


def to_nothing() -> Transaction:
    return _connect(":memory:")


def in_memory(db: Transaction, path: Path, key: str | None) -> Transaction:
    """A copy of the gallery that `db` has open."""
    copy = to_nothing()
    if key is None:
        db.backup(copy)
    else:
        attach(copy, path, "file", key)
        copy.execute("SELECT sqlcipher_export('main', 'file')")
        copy.execute(f"PRAGMA user_version = {format_of(db)}")
        copy.execute("DETACH file")
    configure(copy)
    return copy


def attach(db: Transaction, path: Path, name: str, key: str | None) -> None:
    db.execute("ATTACH ? AS ? KEY ?", (_uri(path), name, key or ""))


def given_key(key: str | None) -> str | None:
    """By default `BIOFUSE_KEY`. An empty one is a mistake that would leave a gallery plain."""
    if (key := os.environ.get("BIOFUSE_KEY") if key is None else key) == "":
        raise InputError("the key is empty; set BIOFUSE_KEY to the gallery's key, or unset it")
    return key


def checked_key(key: str) -> str:
    """For a key that is about to be set."""
    if len(key) < parameters.SHORTEST_KEY or not key.isprintable():
        raise InputError(f"a key needs at least {parameters.SHORTEST_KEY} printable characters")
    return key


def configure(db: Transaction) -> None:
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA trusted_schema = OFF")
    # On macOS an ordinary fsync leaves the data in the disk's cache, which a power cut loses.
    db.execute("PRAGMA fullfsync = ON")
    # A statement's own journal would otherwise spill personal data into a temporary file.
    db.execute("PRAGMA temp_store = MEMORY")
    db.execute(f"PRAGMA cache_size = -{parameters.CACHE_BYTES // 1024}")


@contextmanager
def translated(path: Path, written: Path | None = None) -> Iterator[None]:
    """`written` is the file that is being written, if that is another one."""
    try:
        yield
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise damaged(path, "malformed text") from error
    except sqlcipher3.Error as error:
        raise _explained(error, path, written or path) from error


def damaged(path: Path, how: object) -> DamagedGallery:
    return DamagedGallery(f"{path} is damaged ({how}); run `biofuse restore`, or enroll again")


def _connect(uri: str) -> Transaction:
    return sqlcipher3.connect(
        uri,
        uri=True,
        timeout=parameters.BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=parameters.STATEMENTS_KEPT,
    )


def _uri(path: Path) -> str:
    """Unlike text, it holds a name that is not UTF-8. "rw" never creates a file."""
    # SQLite takes no host, so a Windows share's becomes the start of the path.
    return re.sub("^file://(?!/)", "file:////", path.resolve().as_uri()) + "?mode=rw"


def _code(error: Exception) -> int:
    """0 if the error is the binding's own."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explained(error: Exception, path: Path, written: Path) -> GalleryError:
    code = _code(error)
    if code == _NOTADB:
        return DamagedGallery(f"{path} is not a biofuse gallery")
    # The binding's one operational error with no code is for stored text that is not UTF-8.
    if code == _CORRUPT or (not code and isinstance(error, sqlcipher3.OperationalError)):
        return damaged(path, error if code else "malformed text")
    if code in (_FULL, _IOERR):
        return GalleryError(
            f"cannot write {written} ({error}); free some space and run the command again"
        )
    if code in (_BUSY, _LOCKED):
        return GalleryBusy(f"another process is holding {path}; try again when it has finished")
    return GalleryError(
        f"cannot use {path} ({error}); if it is damaged, move it away and run `biofuse restore`"
    )
