"""From format 2 to 3: samples held for review, what a verdict covers, and unfinished copies."""

STEPS = [
    # They are not enrolled, and do not calibrate either.
    "CREATE TABLE held (sample INTEGER PRIMARY KEY REFERENCES sample_rows ON DELETE CASCADE)",
    # The last sample's id when it was settled. A later sample of either person is new evidence.
    "ALTER TABLE reviews ADD COLUMN covers INTEGER NOT NULL DEFAULT 0",
    """UPDATE reviews SET covers = (SELECT coalesce(max(id), 0) FROM sample_rows)
       WHERE settled IS NOT NULL""",
    # Where a backup or an export is being written, so that a killed one can be deleted.
    "CREATE TABLE drafts (destination BLOB PRIMARY KEY)",
]
