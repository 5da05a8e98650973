"""What outlasts a record: its uids, their merges, its removed samples, and when it changed."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping

from biofuse.matchers.registry import registry
from biofuse.storage.queries import IN_LIST, Transaction, listed

_OWN = "IN (SELECT uid FROM uids WHERE person = ?)"


def sample_key(digest: bytes, trait: str) -> str:
    """The same at every site, however it spells the trait."""
    return hashlib.sha256(digest + registry().traits.of(trait).name.encode()).hexdigest()[:24]


def founder(db: Transaction, person: int) -> str | None:
    """The uid that the record was made for. It owns what is added here."""
    row = db.execute("SELECT uid FROM person_rows WHERE id = ?", (person,)).fetchone()
    return row and row[0]


def of_person(db: Transaction, person: int) -> list[tuple[str, str, bool]]:
    """The least first, each with its site and whether it is erased."""
    query = "SELECT uid, site, erased FROM uids WHERE person = ? ORDER BY uid"
    return db.execute(query, (person,)).fetchall()


def holders(db: Transaction, uids: Iterable[str]) -> list[int]:
    """Their records' ids, also of those that have gone."""
    query = f"SELECT DISTINCT person FROM uids WHERE uid {IN_LIST} ORDER BY 1"
    return [person for (person,) in db.execute(query, listed(uids))]


def assign(db: Transaction, person: int, sites: Mapping[str, str]) -> None:
    rows = ((uid, person, site) for uid, site in sites.items())
    db.executemany("REPLACE INTO uids (uid, person, site) VALUES (?, ?, ?)", rows)


def erase(db: Transaction, person: int, uids: Iterable[str]) -> None:
    """Nothing but the uids is left. `person` is for those that no record has had."""
    for uid in uids:
        db.execute(
            """INSERT INTO uids VALUES (?, ?, '', 1)
               ON CONFLICT (uid) DO UPDATE SET site = '', erased = 1""",
            (uid, person),
        )
        db.execute("DELETE FROM removed WHERE uid = ?", (uid,))
        db.execute("DELETE FROM links WHERE uid = ?", (uid,))
        db.execute("INSERT INTO journal (person) SELECT person FROM uids WHERE uid = ?", (uid,))


def erased_among(db: Transaction, uids: Iterable[str]) -> set[str]:
    query = f"SELECT uid FROM uids WHERE erased AND uid {IN_LIST}"
    return {uid for (uid,) in db.execute(query, listed(uids))}


def links(db: Transaction, person: int) -> set[tuple[str, str]]:
    query = f"SELECT min(uid, other), max(uid, other) FROM links WHERE uid {_OWN}"
    return set(db.execute(query, (person,)))


def link(db: Transaction, pairs: Iterable[tuple[str, str]]) -> None:
    both = (one for pair in pairs for one in (pair, pair[::-1]))
    db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?)", both)


def join(db: Transaction, keep: int, other: int) -> None:
    link(db, [(founder(db, keep) or "", founder(db, other) or "")])
    db.execute("UPDATE uids SET person = ? WHERE person = ? AND NOT erased", (keep, other))


def removed(db: Transaction, person: int) -> dict[tuple[str, str], int]:
    """By uid and sample's key, the least generation that may come back."""
    query = f"SELECT uid, key, generation FROM removed WHERE uid {_OWN}"
    return {(uid, key): generation for uid, key, generation in db.execute(query, (person,))}


def add_removed(db: Transaction, generations: Mapping[tuple[str, str], int]) -> None:
    db.executemany(
        """INSERT INTO removed VALUES (?, ?, ?)
           ON CONFLICT DO UPDATE SET generation = max(generation, excluded.generation)""",
        ((*key, generation) for key, generation in generations.items()),
    )


def unused_id(db: Transaction) -> int:
    """For uids that have no record."""
    if not db.execute(
        "UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'person_rows'"
    ).rowcount:
        db.execute("INSERT INTO sqlite_sequence VALUES ('person_rows', 1)")
    return db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'person_rows'").fetchone()[0]


def note_change(db: Transaction, person: int) -> None:
    db.execute("INSERT INTO journal (person) VALUES (?)", (person,))


def last_change(db: Transaction) -> tuple[int, int]:
    """Its number and its token."""
    return db.execute("SELECT number, token FROM journal ORDER BY number DESC").fetchone()


def has_change(db: Transaction, number: int, token: int) -> bool:
    query = "SELECT 1 FROM journal WHERE number = ? AND token = ?"
    return db.execute(query, (number, token)).fetchone() is not None


def changed_since(db: Transaction, number: int | None) -> list[int]:
    """Records' ids, also of those that have gone. None asks for all. The erased come first."""
    among = "1" if number is None else "person IN (SELECT person FROM journal WHERE number > :n)"
    query = f"SELECT person FROM uids WHERE {among} GROUP BY 1 ORDER BY max(erased) DESC, 1"
    return [person for (person,) in db.execute(query, {"n": number})]
