"""The audit trail. An entry holds ids and our own words, never a name, a field or a sample.

Each entry's hash covers the one before it, and `state` repeats the last.
"""

from __future__ import annotations

import getpass
import hashlib
import json
from collections.abc import Iterable
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple

from biofuse.storage import times
from biofuse.storage.queries import IN_LIST, Transaction, listed

#: Who is acting, if it is not the process's user.
ACTOR: ContextVar[str | None] = ContextVar("actor", default=None)
_AS_JSON = json.JSONEncoder(default=repr).encode


class AuditRow(NamedTuple):
    number: int
    time: int
    actor: str
    action: str
    person: int | None
    other: int | None
    result: str
    hash: bytes

    def hash_after(self, previous: bytes) -> bytes:
        text = _AS_JSON(self[:-1])
        return hashlib.sha256(previous + text.encode()).digest()


class Event(NamedTuple):
    action: str
    result: str
    person: int | None = None
    other: int | None = None


def record(
    db: Transaction, action: str, result: str, person: int | None = None, other: int | None = None
) -> None:
    record_each(db, [Event(action, result, person, other)])


def record_each(db: Transaction, events: Iterable[Event]) -> None:
    number, previous = head(db)
    # A forged entry must not stop the gallery's work. `verify` reports it.
    number = max(number, db.execute("SELECT coalesce(max(number), 0) FROM audit").fetchone()[0])
    actor, now, rows = ACTOR.get() or _user(), times.now(), []
    for action, result, person, other in events:
        own = (number := number + 1), now, actor, action, person, other, result
        rows.append((*own, previous := AuditRow(*own, b"").hash_after(previous)))
    if rows:
        db.executemany("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        db.execute("UPDATE state SET audit_entries = ?, audit_hash = ?", (number, previous))


def head(db: Transaction) -> tuple[int, bytes]:
    """How many entries there should be, and the last one's hash."""
    return db.execute("SELECT audit_entries, audit_hash FROM state").fetchone()


class Filter(NamedTuple):
    """None takes any."""

    people: list[int] | None = None
    actors: list[str] | None = None
    action: str | None = None
    since: int | None = None
    until: int | None = None

    def as_sql(self) -> tuple[str, list[object]]:
        parts: list[tuple[object, str, tuple[object, ...]]] = [
            (self.people, f"(person {IN_LIST} OR other {IN_LIST})", 2 * listed(self.people or ())),
            (self.actors, f"lower(actor) {IN_LIST}", listed(self.actors or ())),
            (self.action, "action = ?", (self.action,)),
            (self.since, "time >= ?", (self.since,)),
            (self.until, "time < ?", (self.until,)),
        ]
        given = [(sql, values) for own, sql, values in parts if own is not None]
        return " AND ".join(["1", *(sql for sql, _ in given)]), [v for _, own in given for v in own]


def read(db: Transaction, *, after: int, limit: int, only: Filter | None = None) -> list[AuditRow]:
    """Oldest first."""
    where, values = (only or Filter()).as_sql()
    query = f"SELECT * FROM audit WHERE {where} AND number > ? ORDER BY number LIMIT ?"
    return [AuditRow(*row) for row in db.execute(query, (*values, after, limit))]


def latest(db: Transaction, only: Filter, offset: int, limit: int) -> tuple[list[AuditRow], int]:
    """Newest first; and how many there are in all."""
    where, values = only.as_sql()
    query = f"SELECT * FROM audit WHERE {where} ORDER BY number DESC LIMIT ? OFFSET ?"
    rows = [AuditRow(*row) for row in db.execute(query, (*values, limit, offset))]
    return rows, db.execute(f"SELECT count(*) FROM audit WHERE {where}", values).fetchone()[0]


def merged(db: Transaction, person: int, *, onward: bool = False) -> list[int]:
    """The records that were merged into this one; or `onward`, those that it went into.

    A merge that has been undone does not count. The other record then has its uid again.
    """
    known, other = ("other", "person") if onward else ("person", "other")
    query = f"""WITH RECURSIVE found (id) AS (VALUES (?1) UNION SELECT {other} FROM audit, found
                WHERE {known} = found.id AND action = 'merge'
                AND NOT EXISTS (SELECT 1 FROM uids WHERE uids.person = audit.other))
                SELECT id FROM found WHERE id != ?1"""
    return [id_ for (id_,) in db.execute(query, (person,))] if 0 < person < 2**63 else []


def altered(db: Transaction, people: Iterable[int], after: int) -> bool:
    """Whether a later entry has renamed, merged or erased any of these people, or part of one."""
    query = f"""SELECT 1 FROM audit WHERE (person {IN_LIST} OR other {IN_LIST}) AND number > ?
                AND action IN ('rename', 'merge', 'remove', 'remove_samples')"""
    return db.execute(query, (*2 * listed(people), after)).fetchone() is not None


@cache
def _user() -> str:
    try:
        return f"user {getpass.getuser()}".encode(errors="backslashreplace").decode()
    except (KeyError, OSError, ImportError):
        return "a user with no name"
