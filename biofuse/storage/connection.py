"""Connecting to a gallery's file, plain or encrypted, and explaining SQLite's errors.

An encrypted gallery is a SQLCipher 4 database with that library's default settings.
"""

from __future__ import annotations

import json
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from biofuse.errors import GalleryError, InputError
from biofuse.storage import parameters

_CIPHER_PAGE_BYTES = 4096


def connect(path: Path, key: str | None) -> tuple[sqlite3.Connection, bool]:
    """And whether the file is encrypted. A plain file needs no key, and an empty one takes it."""
    db = _open(path, sqlite3 if key is None else cipher_library())
    try:
        if db.execute("PRAGMA page_count").fetchone()[0] or key is None:
            return db, False
    except Exception as error:
        db.close()
        if "not a database" not in str(error) or path.stat().st_size % _CIPHER_PAGE_BYTES:
            raise
    db.close()
    if key is None:
        raise GalleryError(
            f"{path} is encrypted, or is not a biofuse gallery; "
            "give its key in BIOFUSE_KEY or with --key-file"
        )
    return with_key(path, key), True


def with_key(path: Path, key: str | None) -> sqlite3.Connection:
    """Through SQLCipher, also with no key. Deriving the page key takes a quarter of a second."""
    if key is not None and not key.isprintable():
        raise InputError("a key is one line of printable characters")
    db = _open(path, cipher_library())
    try:
        if key is not None:
            db.execute("PRAGMA key = '{}'".format(key.replace("'", "''")))
        db.execute("PRAGMA cipher_log_level = NONE")
        db.execute("PRAGMA page_count")
    except Exception as error:
        db.close()
        if "not a database" not in str(error):
            raise
        raise GalleryError(
            f"the key does not open {path}; check BIOFUSE_KEY or --key-file"
        ) from None
    return db


def in_memory(db: sqlite3.Connection, path: Path, key: str | None) -> sqlite3.Connection:
    """A copy of the gallery that `db` has open."""
    library = sqlite3 if isinstance(db, sqlite3.Connection) else cipher_library()
    copy = library.connect(":memory:", isolation_level=None, check_same_thread=False)
    if key is None:
        db.backup(copy)
    else:
        copy.execute("ATTACH ? AS file KEY ?", (str(path), key))
        copy.execute("SELECT sqlcipher_export('main', 'file')")
        copy.execute(f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]}")
        copy.execute("DETACH file")
    configure(copy)
    return copy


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


def cipher_library() -> Any:
    import sqlcipher3  # A plain gallery need not pay for this import.

    return sqlcipher3


def configure(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA trusted_schema = OFF")
    # A statement's own journal would otherwise spill personal data into a temporary file.
    db.execute("PRAGMA temp_store = MEMORY")
    db.execute(f"PRAGMA cache_size = -{parameters.CACHE_BYTES // 1024}")


@contextmanager
def translated(path: Path, written: Path | None = None) -> Iterator[None]:
    """`written` is the file that is being written, if that is another one."""
    try:
        yield
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise GalleryError(_explain(path, "malformed text")) from error
    except Exception as error:
        if isinstance(error, (sqlite3.Error, sys.modules.get("sqlcipher3", sqlite3).Error)):
            raise GalleryError(_explain(path, str(error), written)) from error
        raise


def _open(path: Path, library: Any) -> sqlite3.Connection:
    # "rw" never creates a file, and falls back to reading where writing is not allowed.
    return library.connect(
        f"{path.resolve().as_uri()}?mode=rw",
        uri=True,
        timeout=parameters.BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


def _explain(path: Path, message: str, written: Path | None = None) -> str:
    if "not a database" in message:
        return f"{path} is not a biofuse gallery"
    if any(sign in message for sign in ("malformed", "no such", "decode")):
        return f"{path} is damaged ({message}); run `biofuse restore`, or enroll again"
    if "full" in message or "I/O" in message:
        return (
            f"cannot write {written or path} ({message}); free some space and run the command again"
        )
    if "locked" in message:
        return f"another process is holding {path}; try again when it has finished"
    return f"cannot use {path}: {message}"
