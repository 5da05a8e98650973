"""From format 2 to 3."""

STEPS = [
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
