"""The one table that holds personal data, kept so that erasing leaves no copy in the file.

SQLite zeroes what is deleted, but when it moves rows between pages it can leave copies that it
never zeroes. It moves no row of a table that is only appended to. So a row of `contents` is never
deleted or resized: a trigger overwrites it with zeros, and a later value of its size reuses it.

An index would move too, so names and checksums are looked up by short hashes.
"""

from __future__ import annotations

import sqlite3
import zlib


def put(db: sqlite3.Connection, data: bytes | None) -> int | None:
    """Store a value, and return its id."""
    if data is None:
        return None
    query = "SELECT id FROM free_contents WHERE size = ? LIMIT 1"
    if (free := db.execute(query, (len(data),)).fetchone()) is None:
        return append(db, data)
    db.execute("DELETE FROM free_contents WHERE size = ? AND id = ?", (len(data), *free))
    db.execute("UPDATE contents SET data = ? WHERE id = ?", (data, *free))
    return free[0]


def append(db: sqlite3.Connection, data: bytes) -> int | None:
    return db.execute("INSERT INTO contents (data) VALUES (?)", (data,)).lastrowid


def name_bucket(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace")) & (2**18 - 1)


def digest_bucket(digest: bytes) -> int:
    return int.from_bytes(digest[:3], "big")
