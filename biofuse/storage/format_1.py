"""The tables of format 1."""

STEPS = [
    """CREATE TABLE state (
        revision INTEGER NOT NULL,
        erasure_pending INTEGER NOT NULL
    )""",
    "INSERT INTO state VALUES (0, 0)",
    """CREATE TABLE people (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE
    )""",
    """CREATE TABLE samples (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        trait TEXT NOT NULL,
        enrolled INTEGER NOT NULL,  -- 0 for a sample that only calibrates
        digest BLOB NOT NULL,       -- SHA-256 of the file
        source BLOB,                -- its absolute path
        dpi REAL,                   -- as the user gave it
        UNIQUE (digest, trait)
    )""",
    "CREATE INDEX samples_by_person ON samples (person)",
    """CREATE TABLE modalities (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        trait TEXT NOT NULL,
        kind TEXT NOT NULL,
        matcher TEXT NOT NULL,
        settings TEXT NOT NULL,     -- JSON
        version TEXT NOT NULL,
        screen_version TEXT,
        seconds_per_score REAL,
        model TEXT,                 -- JSON; derived from the tables below
        stale INTEGER NOT NULL DEFAULT 1,
        -- Set while its templates are being made again; it is hidden until then.
        replaces INTEGER UNIQUE REFERENCES modalities ON DELETE CASCADE
    )""",
    """CREATE TABLE templates (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        sample INTEGER NOT NULL REFERENCES samples ON DELETE CASCADE,
        modality INTEGER NOT NULL REFERENCES modalities ON DELETE CASCADE,
        data BLOB NOT NULL,
        UNIQUE (sample, modality)
    )""",
    "CREATE INDEX templates_by_modality ON templates (modality, sample)",
    """CREATE TABLE sketches (
        template INTEGER PRIMARY KEY REFERENCES templates ON DELETE CASCADE,
        data BLOB NOT NULL
    )""",
    """CREATE TABLE pivots (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        template INTEGER NOT NULL UNIQUE REFERENCES templates ON DELETE CASCADE
    )""",
    """CREATE TABLE vectors (
        template INTEGER PRIMARY KEY REFERENCES templates ON DELETE CASCADE,
        scores BLOB NOT NULL        -- little-endian float32, against the first pivots
    )""",
    """CREATE TABLE pairs (
        probe INTEGER NOT NULL REFERENCES templates ON DELETE CASCADE,
        mate INTEGER NOT NULL REFERENCES templates ON DELETE CASCADE,
        score REAL,
        PRIMARY KEY (probe, mate)
    )""",
    "CREATE INDEX pairs_by_mate ON pairs (mate)",
]
