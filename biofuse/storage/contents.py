"""The one table that holds personal data, kept so that erasing leaves no copy in the file.

SQLite zeroes what is deleted, but when it moves rows between pages it can leave copies that it
never zeroes. It moves no row of a table that is only appended to. So a row of `contents` is never
deleted or resized: a trigger overwrites it with zeros, and a later value of its size reuses it.

An index would move too, so names and digests are looked up by short hashes.

Each value has a checksum. It also covers a label that says whose the value is, so that a damaged
link between two rows is noticed like a damaged value.
"""

from __future__ import annotations

import unicodedata
import zlib
from collections.abc import Iterable, Iterator

from biofuse.errors import DamagedRecord
from biofuse.samples.names import folded
from biofuse.storage.queries import Transaction

CHECKSUM_BYTES = 4


def put(db: Transaction, data: bytes | None, label: object = "") -> int | None:
    """Store a value, and return its id."""
    if data is None:
        return None
    query = "SELECT id FROM free_contents WHERE size = ? LIMIT 1"
    if (free := db.execute(query, (len(data),)).fetchone()) is None:
        return append(db, data, label)
    db.execute("DELETE FROM free_contents WHERE size = ? AND id = ?", (len(data), *free))
    row = (data, checksum(data, label), *free)
    db.execute("UPDATE contents SET data = ?, checksum = ? WHERE id = ?", row)
    return free[0]


def append(db: Transaction, data: bytes, label: object = "") -> int | None:
    row = (checksum(data, label), data)
    return db.execute("INSERT INTO contents (checksum, data) VALUES (?, ?)", row).lastrowid


def get(db: Transaction, id_: int | None, label: object, what: str) -> bytes | None:
    """It raises `DamagedRecord`, which starts with `what`."""
    if id_ is None:
        return None
    row = db.execute("SELECT data, checksum FROM contents WHERE id = ?", (id_,)).fetchone()
    if not (row and is_sound(row[0], row[1], label)):
        raise DamagedRecord(f"{what} is damaged; restore the gallery from a backup")
    return row[0]


def checksum(data: bytes, label: object = "") -> bytes:
    return zlib.crc32(data, zlib.crc32(str(label).encode())).to_bytes(CHECKSUM_BYTES, "big")


def is_sound(data: object, stored: object, label: object = "") -> bool:
    return isinstance(data, bytes) and stored == checksum(data, label)


def sound_values(joined: bytes, sizes: Iterable[int]) -> Iterator[bytes | None]:
    """From unlabelled values end to end, each after its checksum. A damaged one gives None."""
    end = 0
    for size in sizes:
        start = end + CHECKSUM_BYTES
        stored, data, end = joined[end:start], joined[start : start + size], start + size
        yield data if zlib.crc32(data) == int.from_bytes(stored, "big") else None


def sample_label(person: int, trait: str) -> str:
    return f"{person}/{trait}"


def name_bucket(name: str) -> int:
    """Names that differ only in case or accents share one.

    Only the characters of Unicode 3.2 are folded, so that every Python gives the same.
    """
    if name.isascii():
        plain = folded(name).replace(" ", "")
    else:
        known = unicodedata.ucd_3_2_0.category
        plain = "".join(c if known(c) == "Cn" else folded(c) for c in name).replace(" ", "")
    return zlib.crc32(plain.encode(errors="replace")) & (2**18 - 1)


def digest_bucket(digest: bytes) -> int:
    return int.from_bytes(digest[:3], "big")
