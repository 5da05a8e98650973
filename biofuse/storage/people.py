"""People and their samples."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from biofuse.samples.names import is_text
from biofuse.storage import contents
from biofuse.storage.store import Transaction, format_of
from biofuse.storage.templates import IN_LIST, listed

_SAMPLES = """SELECT s.id, p.name, s.trait, s.enrolled, s.digest, s.source, s.dpi
              FROM samples s JOIN people p ON p.id = s.person"""


@dataclass(frozen=True)
class StoredSample:
    id: int
    person: str
    trait: str
    #: False if it only calibrates.
    enrolled: bool
    digest: bytes
    #: None if it was given as bytes.
    path: Path | None
    #: As the user gave it.
    dpi: float | None

    @property
    def name(self) -> str:
        return str(self.path) if self.path else f"an uploaded sample of {self.person}"


def enrolled_names(db: Transaction) -> list[str]:
    """Of everyone who can be identified."""
    query = "SELECT name FROM people WHERE id IN (SELECT person FROM samples WHERE enrolled)"
    return [name for (name,) in db.execute(query)]


def find(db: Transaction, name: str) -> int | None:
    if not is_text(name):
        return None
    condition, values = _by_bucket(db, "name", name, contents.name_bucket(name))
    found = db.execute(f"SELECT id FROM people WHERE {condition}", values).fetchone()
    return found[0] if found else None


def find_enrolled(db: Transaction, name: str) -> int | None:
    query = "SELECT person FROM samples WHERE person = ? AND enrolled"
    found = db.execute(query, (find(db, name),)).fetchone()
    return found[0] if found else None


def name_of(db: Transaction, person: int) -> str | None:
    found = db.execute("SELECT name FROM people WHERE id = ?", (person,)).fetchone()
    return found[0] if found else None


def count(db: Transaction) -> tuple[int, int]:
    """People who are enrolled, and samples that only calibrate."""
    everyone = db.execute("SELECT count(*) FROM people").fetchone()[0]
    calibrating, unenrolled = db.execute(
        """SELECT count(*), count(DISTINCT CASE WHEN NOT EXISTS
               (SELECT 1 FROM samples WHERE person = s.person AND enrolled) THEN person END)
           FROM samples s WHERE NOT enrolled"""
    ).fetchone()
    return everyone - unenrolled, calibrating


def samples_with_digest(db: Transaction, digest: bytes) -> list[StoredSample]:
    condition, values = _by_bucket(db, "digest", digest, contents.digest_bucket(digest), "s.")
    return _read(db, f"WHERE {condition}", *values)


def _by_bucket(
    db: Transaction, column: str, value: object, bucket: int, table: str = ""
) -> tuple[str, tuple[object, ...]]:
    """Format 1 has an index on the column itself."""
    if format_of(db) < 2:
        return f"{table}{column} = ?", (value,)
    return f"{table}bucket = ? AND {table}{column} = ?", (bucket, value)


def samples_lacking(db: Transaction, *, having: int, lacking: int) -> list[StoredSample]:
    """Those with a template in one modality and none in another."""
    return _read(
        db,
        """WHERE s.id IN (SELECT sample FROM templates WHERE modality = ?)
           AND s.id NOT IN (SELECT sample FROM templates WHERE modality = ?)""",
        having,
        lacking,
    )


def add_sample(
    db: Transaction,
    person: str,
    trait: str,
    *,
    enrolled: bool,
    digest: bytes,
    path: Path | None,
    dpi: float | None,
) -> int:
    """Returns its id. The person is added if they are new."""
    bucket = contents.name_bucket(person)
    query = "SELECT id FROM people WHERE bucket = ? AND name = ?"
    if found := db.execute(query, (bucket, person)).fetchone():
        owner = found[0]
    else:
        row = (contents.put(db, person.encode()), bucket)
        owner = db.execute("INSERT INTO person_rows (name, bucket) VALUES (?, ?)", row).lastrowid
    source = os.fsencode(path.absolute()) if path else None
    stored = contents.put(db, digest), contents.put(db, source)
    added = db.execute(
        """INSERT INTO sample_rows (person, trait, enrolled, digest, source, dpi, bucket)
           VALUES (?, ?, ?, ?, ?, ?, ?)""",
        (owner, trait, enrolled, *stored, dpi, contents.digest_bucket(digest)),
    )
    return added.lastrowid or 0


def mark_enrolled(db: Transaction, sample: int) -> None:
    db.execute("UPDATE sample_rows SET enrolled = 1 WHERE id = ?", (sample,))


def set_path(db: Transaction, sample: int, path: Path) -> None:
    source = contents.put(db, os.fsencode(path))
    db.execute("UPDATE sample_rows SET source = ? WHERE id = ?", (source, sample))


def _read(db: Transaction, condition: str, *values: object) -> list[StoredSample]:
    rows = db.execute(f"{_SAMPLES} {condition} ORDER BY s.id", values)
    return [
        StoredSample(
            id_, name, trait, bool(enrolled), digest, path and Path(os.fsdecode(path)), dpi
        )
        for id_, name, trait, enrolled, digest, path, dpi in rows
    ]


def count_only_in(db: Transaction, modalities: list[int]) -> int:
    """Samples that have a template in these modalities and in no other."""
    return db.execute(
        f"""SELECT count(*) FROM samples WHERE id NOT IN
            (SELECT sample FROM templates WHERE modality NOT {IN_LIST}
             AND modality IN (SELECT id FROM modalities WHERE replaces IS NULL))""",
        listed(modalities),
    ).fetchone()[0]
