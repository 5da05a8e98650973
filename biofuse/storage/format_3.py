"""From format 2 to 3."""

from __future__ import annotations

import hashlib
from collections.abc import Callable

from biofuse.storage.format_2 import erasing
from biofuse.storage.queries import Transaction

_REGISTRY = [
    # They are not enrolled, and do not calibrate either.
    "CREATE TABLE held (sample INTEGER PRIMARY KEY REFERENCES sample_rows ON DELETE CASCADE)",
    # The last sample's id when it was settled. A later sample of either person is new evidence.
    "ALTER TABLE reviews ADD COLUMN covers INTEGER NOT NULL DEFAULT 0",
    """UPDATE reviews SET covers = (SELECT coalesce(max(id), 0) FROM sample_rows)
       WHERE settled IS NOT NULL""",
    # Where a backup or an export is being written, so that a killed one can be deleted.
    "CREATE TABLE drafts (destination BLOB PRIMARY KEY)",
    # A stored sketch starts with so many bytes of a vector's code. Segments then hold only those.
    "ALTER TABLE modalities ADD COLUMN code_bytes INTEGER NOT NULL DEFAULT 0",
    # How far `duplicates` has come: its settings, whom it has searched for, and what it found.
    "ALTER TABLE state ADD COLUMN duplicates TEXT NOT NULL DEFAULT ''",
    "CREATE TABLE searched (person INTEGER PRIMARY KEY REFERENCES person_rows ON DELETE CASCADE)",
    # Those whom a large enrollment has stored, and has yet to search for.
    "CREATE TABLE unchecked (person INTEGER PRIMARY KEY REFERENCES person_rows ON DELETE CASCADE)",
    """CREATE TABLE duplicates (
        first INTEGER NOT NULL REFERENCES person_rows ON DELETE CASCADE,
        second INTEGER NOT NULL REFERENCES person_rows ON DELETE CASCADE,
        evidence REAL NOT NULL,
        scores TEXT NOT NULL,       -- JSON
        PRIMARY KEY (first, second)
    )""",
    "CREATE INDEX duplicates_by_second ON duplicates (second)",
    *(
        f"""CREATE TRIGGER unsearch_{name} AFTER {event} BEGIN
            DELETE FROM searched WHERE person IN ({whose});
            DELETE FROM duplicates WHERE first IN ({whose}) OR second IN ({whose});
        END"""
        for name, event, whose in (
            (
                "added",
                "INSERT ON template_rows",
                "SELECT person FROM sample_rows WHERE id = new.sample",
            ),
            ("moved", "UPDATE OF person, enrolled ON sample_rows", "old.person, new.person"),
            ("removed", "DELETE ON sample_rows", "old.person"),
        )
    ),
]

_SITES = [
    # This file's site. A copy has another inode, and takes a new site at its first write.
    "ALTER TABLE state ADD COLUMN site TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE state ADD COLUMN inode TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE state ADD COLUMN stem TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE state ADD COLUMN keep_images INTEGER NOT NULL DEFAULT 0",
    # In a file of changes: its marks and its checksum, as JSON.
    "ALTER TABLE state ADD COLUMN delivery TEXT",
    "CREATE TABLE sites (id TEXT PRIMARY KEY, name TEXT NOT NULL)",
    """CREATE TABLE deliveries (
        since TEXT NOT NULL,        -- a mark, or empty for everything
        until TEXT NOT NULL,
        PRIMARY KEY (since, until)
    ) WITHOUT ROWID""",
    """CREATE TABLE uids (
        uid TEXT PRIMARY KEY,
        person INTEGER NOT NULL,    -- it stays when the record has gone
        site TEXT NOT NULL,         -- where it was enrolled, if that is known
        erased INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID""",
    "CREATE INDEX uids_by_person ON uids (person)",
    # Each merge, in both directions.
    "CREATE TABLE links (uid TEXT, other TEXT, PRIMARY KEY (uid, other)) WITHOUT ROWID",
    # A removed sample. Only one of this generation or a later one may come back.
    """CREATE TABLE removed (
        uid TEXT,
        key TEXT,
        generation INTEGER NOT NULL,
        PRIMARY KEY (uid, key)
    ) WITHOUT ROWID""",
    # Whose record changed. The token tells this history from a copy's.
    """CREATE TABLE journal (
        number INTEGER PRIMARY KEY,
        person INTEGER NOT NULL,
        token INTEGER NOT NULL DEFAULT (random() & 0xffffffff)
    )""",
    "INSERT INTO journal (person) VALUES (0)",
    # The uid that the record was made for, and its corrections under format 2.
    "ALTER TABLE person_rows ADD COLUMN uid TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE person_rows ADD COLUMN edits INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE person_rows ADD COLUMN versions INTEGER",
    # Whose it was before a merge. Null stands for its record's own uid.
    "ALTER TABLE sample_rows ADD COLUMN uid TEXT",
    "ALTER TABLE sample_rows ADD COLUMN generation INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE sample_rows ADD COLUMN created INTEGER",
    "ALTER TABLE sample_rows ADD COLUMN image INTEGER",
    "ALTER TABLE reviews ADD COLUMN detail INTEGER",
    "DROP TRIGGER erase_person_rows",
    "DROP TRIGGER erase_sample_rows",
    erasing("person_rows", "name", "fields", "versions")[0],
    erasing("person_rows", "versions")[1],
    erasing("sample_rows", "digest", "source", "image")[0],
    erasing("sample_rows", "image")[1],
    *erasing("reviews", "detail"),
]

_JOURNAL = [
    f"CREATE TRIGGER journal_{name} AFTER {event} BEGIN INSERT INTO journal (person) {whose}; END"
    for name, event, whose in (
        ("added", "INSERT ON person_rows", "VALUES (new.id)"),
        ("changed", "UPDATE OF changed ON person_rows", "VALUES (new.id)"),
        ("erased", "DELETE ON person_rows", "VALUES (old.id)"),
        ("accepted", "UPDATE OF enrolled, image ON sample_rows", "VALUES (new.person)"),
        (
            "settled",
            "UPDATE OF settled ON reviews WHEN new.other IS NOT NULL AND new.settled IS NOT NULL",
            "VALUES (new.person), (new.other)",
        ),
    )
]


def _give_uids(db: Transaction) -> None:
    """Two copies of one file get the same uids, and unrelated files do not."""
    query = """SELECT id, (SELECT digest FROM samples WHERE person = p.id ORDER BY id),
               (SELECT count(*) FROM audit WHERE person = p.id AND action IN
                ('rename', 'set', 'merge')) FROM person_rows p"""
    for id_, digest, edits in db.execute(query).fetchall():
        uid = hashlib.sha256(f"{id_} {digest!r}".encode()).hexdigest()[:32]
        db.execute("UPDATE person_rows SET uid = ?, edits = ? WHERE id = ?", (uid, edits, id_))
        db.execute("INSERT INTO uids (uid, person, site) VALUES (?, ?, '')", (uid, id_))


STEPS: list[str | Callable[[Transaction], None]] = [
    *_REGISTRY,
    *_SITES,
    _give_uids,
    *_JOURNAL,
]
