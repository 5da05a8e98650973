"""The people and samples tables."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from biofuse.storage.store import Transaction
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


def read_enrolled(db: Transaction) -> list[tuple[int, str]]:
    """The id and name of everyone who can be identified, by id."""
    return db.execute(
        """SELECT id, name FROM people
           WHERE id IN (SELECT person FROM samples WHERE enrolled) ORDER BY id"""
    ).fetchall()


def count(db: Transaction) -> tuple[int, int]:
    """People who are enrolled, and samples that only calibrate."""
    people, calibrating = db.execute(
        """SELECT count(DISTINCT CASE WHEN enrolled THEN person END), total(NOT enrolled)
           FROM samples"""
    ).fetchone()
    return people, int(calibrating)


def samples_with_digest(db: Transaction, digest: bytes) -> list[StoredSample]:
    return _read(db, "WHERE s.digest = ?", digest)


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
    db.execute("INSERT OR IGNORE INTO people (name) VALUES (?)", (person,))
    added = db.execute(
        """INSERT INTO samples (person, trait, enrolled, digest, source, dpi)
           SELECT id, ?, ?, ?, ?, ? FROM people WHERE name = ?""",
        (trait, enrolled, digest, path and os.fsencode(path.absolute()), dpi, person),
    )
    return added.lastrowid or 0


def mark_enrolled(db: Transaction, sample: int) -> None:
    db.execute("UPDATE samples SET enrolled = 1 WHERE id = ?", (sample,))


def set_path(db: Transaction, sample: int, path: Path) -> None:
    db.execute("UPDATE samples SET source = ? WHERE id = ?", (os.fsencode(path), sample))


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
