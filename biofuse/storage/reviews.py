"""The review queue: suspicions about a person or a pair, by their ids."""

from __future__ import annotations

from typing import NamedTuple

from biofuse.engine.parameters import FEWEST_NEIGHBOURS
from biofuse.storage import times
from biofuse.storage.queries import Transaction

_COLUMNS = "id, cause, person, other, created"


class ReviewRow(NamedTuple):
    id: int
    cause: str
    #: Of a pair, the one who was enrolled later.
    person: int
    other: int | None
    created: int


def add(db: Transaction, cause: str, person: int, other: int | None) -> None:
    """A pair has one entry. Like samples say more than like names, so that cause wins."""
    if other is None:
        query = """SELECT id FROM reviews
                   WHERE person = ? AND cause = ? AND other IS NULL AND settled IS NULL"""
        found = db.execute(query, (person, cause)).fetchone()
    else:
        person, other = max(person, other), min(person, other)
        query = "SELECT id FROM reviews WHERE person = ? AND other = ?"
        found = db.execute(query, (person, other)).fetchone()
    if found is None:
        row = (cause, person, other, times.now())
        db.execute("INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?, NULL)", row)
    elif cause == "duplicate":
        # Settling two similar names says nothing of their samples.
        query = "UPDATE reviews SET cause = ?1, settled = NULL WHERE id = ?2 AND cause != ?1"
        db.execute(query, (cause, *found))
    if found is None and cause == "duplicate":
        for one in (person, other):
            _refit_if_much_duplicated(db, one)


def _refit_if_much_duplicated(db: Transaction, person: int | None) -> None:
    """One of their templates may be degenerate, which the next fit finds out."""
    query = "SELECT count(*) FROM reviews WHERE (person = ?1 OR other = ?1) AND cause = 'duplicate'"
    if db.execute(query, (person,)).fetchone()[0] == FEWEST_NEIGHBOURS:
        db.execute(
            """UPDATE modalities SET stale = 1
               WHERE trait IN (SELECT trait FROM samples WHERE person = ?)""",
            (person,),
        )


def much_duplicated(db: Transaction) -> dict[int, list[int]]:
    """Those who were ever taken for several other people, the latest first, and for whom."""
    found: dict[int, list[int]] = {}
    query = "SELECT person, other FROM reviews WHERE cause = 'duplicate' ORDER BY id DESC"
    for person, other in db.execute(query):
        found.setdefault(person, []).append(other)
        found.setdefault(other, []).append(person)
    return {person: own for person, own in found.items() if len(own) >= FEWEST_NEIGHBOURS}


def pending(db: Transaction, offset: int, limit: int | None) -> tuple[list[ReviewRow], int]:
    """Oldest first; and how many there are in all."""
    query = f"SELECT {_COLUMNS} FROM reviews WHERE settled IS NULL ORDER BY id LIMIT ? OFFSET ?"
    rows = db.execute(query, (-1 if limit is None else limit, offset)).fetchall()
    total = db.execute("SELECT count(*) FROM reviews WHERE settled IS NULL").fetchone()[0]
    return [ReviewRow(*row) for row in rows], total


def find_pending(db: Transaction, id_: int) -> ReviewRow | None:
    if not 0 < id_ < 2**63:
        return None
    query = f"SELECT {_COLUMNS} FROM reviews WHERE id = ? AND settled IS NULL"
    row = db.execute(query, (id_,)).fetchone()
    return row and ReviewRow(*row)


def settle(db: Transaction, id_: int) -> None:
    db.execute("UPDATE reviews SET settled = ? WHERE id = ?", (times.now(), id_))


def paired_with(db: Transaction, person: int) -> dict[int, bool]:
    """Those who were taken for this person; True where they were marked as different."""
    query = """SELECT person + other - ?1, settled IS NOT NULL FROM reviews
               WHERE (person = ?1 OR other = ?1) AND cause = 'duplicate'"""
    return {other: bool(settled) for other, settled in db.execute(query, (person,))}


def move(db: Transaction, source: int, target: int) -> None:
    """What was suspected or settled about `source` now holds for `target`."""
    query = "SELECT cause, person, other, settled FROM reviews WHERE person = ?1 OR other = ?1"
    for cause, person, other, settled in db.execute(query, (source,)).fetchall():
        third = None if other is None else person + other - source
        if third == target or (third is None and settled):
            continue
        add(db, cause, target, third)
        if settled:
            row = (settled, max(target, third or 0), min(target, third or 0))
            db.execute("UPDATE reviews SET settled = ? WHERE person = ? AND other = ?", row)
