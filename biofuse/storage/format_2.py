"""From format 1 to 2: erasable contents with checksums, the live index, and the registry's tables.

Names, digests, paths, templates, sketches and pivot scores move into `contents`, and the rows
that own them hold its ids. Views put them together again.
"""

from __future__ import annotations

from collections.abc import Callable

from biofuse.storage import contents
from biofuse.storage.queries import Transaction

_TABLES = [
    "CREATE TABLE contents (id INTEGER PRIMARY KEY, checksum BLOB NOT NULL, data BLOB NOT NULL)",
    """CREATE TABLE free_contents (
        size INTEGER NOT NULL,
        id INTEGER NOT NULL,
        PRIMARY KEY (size, id)
    ) WITHOUT ROWID""",
    """CREATE TABLE person_rows (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name INTEGER NOT NULL,
        bucket INTEGER NOT NULL,    -- a short hash of the name
        fields INTEGER,             -- JSON
        created INTEGER,
        changed INTEGER
    )""",
    """CREATE TABLE sample_rows (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person INTEGER NOT NULL REFERENCES person_rows ON DELETE CASCADE,
        trait TEXT NOT NULL,
        enrolled INTEGER NOT NULL,  -- 0 for a sample that only calibrates
        digest INTEGER NOT NULL,    -- SHA-256 of the file
        source INTEGER,             -- its absolute path
        dpi REAL,                   -- as the user gave it
        bucket INTEGER NOT NULL     -- the start of the digest
    )""",
    """CREATE TABLE template_rows (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        sample INTEGER NOT NULL REFERENCES sample_rows ON DELETE CASCADE,
        modality INTEGER NOT NULL REFERENCES modalities ON DELETE CASCADE,
        data INTEGER NOT NULL,
        sketch INTEGER,
        vector INTEGER,             -- little-endian float32 scores against the first pivots
        quality INTEGER,            -- from 0 to 100
        UNIQUE (sample, modality)
    )""",
    """CREATE TABLE new_pivots (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        template INTEGER NOT NULL UNIQUE REFERENCES template_rows ON DELETE CASCADE
    )""",
    """CREATE TABLE new_pairs (
        probe INTEGER NOT NULL REFERENCES template_rows ON DELETE CASCADE,
        mate INTEGER NOT NULL REFERENCES template_rows ON DELETE CASCADE,
        score REAL,
        PRIMARY KEY (probe, mate)
    )""",
    # A refiner's scores of impostors that a search for an enrolled template shortlisted.
    """CREATE TABLE shortlists (
        probe INTEGER NOT NULL REFERENCES template_rows ON DELETE CASCADE,
        template INTEGER NOT NULL REFERENCES template_rows ON DELETE CASCADE,
        score REAL NOT NULL,
        base_score REAL NOT NULL,
        compared INTEGER NOT NULL,  -- the templates that the shortlist was chosen from
        PRIMARY KEY (probe, template)
    )""",
    # Derived from the tables above: a modality's enrolled templates with ids from first to last.
    """CREATE TABLE segments (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        modality INTEGER NOT NULL REFERENCES modalities ON DELETE CASCADE,
        first INTEGER NOT NULL,
        last INTEGER NOT NULL,
        checksums BLOB NOT NULL,    -- of the slots, and of the sketches
        slots BLOB NOT NULL,
        padding BLOB NOT NULL,      -- keeps the sketches on overflow pages, which never move
        sketches BLOB NOT NULL
    )""",
    # The token tells this history from that of a restored backup.
    """CREATE TABLE changes (
        number INTEGER PRIMARY KEY,
        template INTEGER NOT NULL,
        token INTEGER NOT NULL DEFAULT (random())
    )""",
    "INSERT INTO changes (template) VALUES (0)",
    # The templates that its model was fitted among, and those added or removed since.
    "ALTER TABLE modalities ADD COLUMN fitted INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE modalities ADD COLUMN unfitted INTEGER NOT NULL DEFAULT 0",
    "UPDATE modalities SET stale = 1",
]

_REGISTRY = [
    """CREATE TABLE reviews (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        cause TEXT NOT NULL,
        person INTEGER NOT NULL REFERENCES person_rows ON DELETE CASCADE,
        other INTEGER REFERENCES person_rows ON DELETE CASCADE,  -- the lower id of a pair
        created INTEGER NOT NULL,
        settled INTEGER,
        UNIQUE (person, other)
    )""",
    "CREATE INDEX reviews_by_other ON reviews (other)",
    """CREATE TABLE audit (
        number INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        actor TEXT NOT NULL,
        action TEXT NOT NULL,
        person INTEGER,
        other INTEGER,
        result TEXT NOT NULL,
        hash BLOB NOT NULL
    )""",
    "CREATE INDEX audit_by_person ON audit (person) WHERE person IS NOT NULL",
    "CREATE INDEX audit_by_other ON audit (other) WHERE other IS NOT NULL",
    "ALTER TABLE state ADD COLUMN audit_entries INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE state ADD COLUMN audit_hash BLOB NOT NULL DEFAULT x''",
    """CREATE TABLE tokens (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        role TEXT NOT NULL,
        hash BLOB NOT NULL UNIQUE,  -- SHA-256 of the token
        created INTEGER NOT NULL,
        revoked INTEGER
    )""",
]


def _move_rows(db: Transaction) -> None:
    def put(data: bytes | None, label: object = "") -> int | None:
        return None if data is None else contents.append(db, data, label)

    for id_, name in db.execute("SELECT id, name FROM people ORDER BY id"):
        bucket = contents.name_bucket(name)
        row = (id_, put(name.encode(), bucket), bucket)
        db.execute("INSERT INTO person_rows (id, name, bucket) VALUES (?, ?, ?)", row)
    for *keys, digest, source, dpi in db.execute("SELECT * FROM samples ORDER BY id"):
        stored = put(digest, contents.sample_label(*keys[1:3])), put(source)
        db.execute(
            "INSERT INTO sample_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*keys, *stored, dpi, contents.digest_bucket(digest)),
        )
    for id_, sample, modality, data, *derived in db.execute(
        """SELECT t.*, s.data, v.scores FROM templates t LEFT JOIN sketches s ON s.template = t.id
           LEFT JOIN vectors v ON v.template = t.id ORDER BY t.id"""
    ):
        values = (id_, sample, modality, put(data, sample), *map(put, derived))
        db.execute("INSERT INTO template_rows VALUES (?, ?, ?, ?, ?, ?, NULL)", values)


_RENAMED = {"people": "person_rows", "samples": "sample_rows", "templates": "template_rows"}
_REPLACEMENT = [
    "INSERT INTO new_pivots SELECT * FROM pivots",
    "INSERT INTO new_pairs SELECT * FROM pairs",
    *(f"DELETE FROM sqlite_sequence WHERE name = '{new}'" for new in _RENAMED.values()),
    *(f"UPDATE sqlite_sequence SET name = '{b}' WHERE name = '{a}'" for a, b in _RENAMED.items()),
    *(f"DROP TABLE {old}" for old in ("pairs", "pivots", "vectors", "sketches", *_RENAMED)),
    "ALTER TABLE new_pivots RENAME TO pivots",
    "ALTER TABLE new_pairs RENAME TO pairs",
    "CREATE INDEX people_by_bucket ON person_rows (bucket)",
    "CREATE INDEX samples_by_bucket ON sample_rows (bucket)",
    "CREATE INDEX samples_by_person ON sample_rows (person)",
    "CREATE INDEX samples_that_calibrate ON sample_rows (person) WHERE NOT enrolled",
    "CREATE INDEX templates_by_modality ON template_rows (modality)",
    "CREATE INDEX pairs_by_mate ON pairs (mate)",
    "CREATE INDEX shortlists_by_template ON shortlists (template)",
    "CREATE INDEX segments_by_range ON segments (modality, last, first)",
]


def _content(column: str) -> str:
    return f"(SELECT data FROM contents WHERE id = r.{column})"


def _checksum(column: str) -> str:
    return f"(SELECT checksum FROM contents WHERE id = r.{column}) AS checksum"


_VIEWS = [
    f"""CREATE VIEW people AS
        SELECT id, CAST({_content("name")} AS TEXT) AS name, bucket,
               {_checksum("name")} FROM person_rows r""",
    f"""CREATE VIEW samples AS
        SELECT id, person, trait, enrolled, {_content("digest")} AS digest,
               {_content("source")} AS source, dpi, bucket, {_checksum("digest")}
        FROM sample_rows r""",
    f"""CREATE VIEW templates AS
        SELECT id, sample, modality, {_content("data")} AS data, quality, {_checksum("data")}
        FROM template_rows r""",
    f"""CREATE VIEW sketches AS SELECT id AS template, {_content("sketch")} AS data,
        {_checksum("sketch")} FROM template_rows r WHERE sketch IS NOT NULL""",
    f"""CREATE VIEW vectors AS SELECT id AS template, {_content("vector")} AS scores,
        {_checksum("vector")} FROM template_rows r WHERE vector IS NOT NULL""",
]


def erasing(table: str, *columns: str) -> list[str]:
    """Triggers that erase a column's content when its row goes, or it gets another."""

    def erase(*own: str) -> str:
        owned = f"id IN ({', '.join(f'old.{column}' for column in own)})"
        return f"""BEGIN
            INSERT INTO free_contents SELECT length(data), id FROM contents WHERE {owned};
            UPDATE contents SET data = zeroblob(length(data)), checksum = zeroblob(4) WHERE {owned};
        END"""

    return [
        f"CREATE TRIGGER erase_{table} AFTER DELETE ON {table} {erase(*columns)}",
        *(
            f"""CREATE TRIGGER erase_{table}_{column} AFTER UPDATE OF {column} ON {table}
                WHEN old.{column} IS NOT new.{column} {erase(column)}"""
            for column in columns
        ),
    ]


_TRIGGERS = [
    *erasing("person_rows", "name", "fields"),
    *erasing("sample_rows", "digest", "source"),
    *erasing("template_rows", "data", "sketch", "vector"),
    *(
        f"""CREATE TRIGGER log_{event} AFTER {event} ON template_rows BEGIN
            INSERT INTO changes (template) VALUES ({row}.id);
            UPDATE modalities SET unfitted = unfitted + 1 WHERE id = {row}.modality;
        END"""
        for event, row in (("insert", "new"), ("delete", "old"))
    ),
    # A segment that no longer agrees with the tables is deleted, and packed again later.
    """CREATE TRIGGER log_sketch AFTER UPDATE OF sketch ON template_rows BEGIN
        INSERT INTO changes (template) VALUES (new.id);
        DELETE FROM segments WHERE modality = new.modality AND last >= new.id AND first <= new.id;
    END""",
    """CREATE TRIGGER log_sample AFTER UPDATE OF person, enrolled ON sample_rows
       WHEN old.person != new.person OR old.enrolled != new.enrolled BEGIN
        INSERT INTO changes (template) SELECT id FROM template_rows WHERE sample = new.id;
        DELETE FROM segments WHERE id IN (
            SELECT g.id FROM template_rows t JOIN segments g ON g.modality = t.modality
            WHERE t.sample = new.id AND g.last >= t.id AND g.first <= t.id
        );
    END""",
]

STEPS: list[str | Callable[[Transaction], None]] = [
    *_TABLES,
    _move_rows,
    *_REPLACEMENT,
    *_VIEWS,
    *_TRIGGERS,
    *_REGISTRY,
]
