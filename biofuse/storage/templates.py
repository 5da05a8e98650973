"""The templates and sketches tables."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Ints
from biofuse.matchers.runner import Extraction
from biofuse.storage.store import Transaction, format_of

#: Matches the ids in a parameter made by `listed`, which has no limit on their number.
IN_LIST = "IN (SELECT value FROM json_each(?))"
_ROW = np.dtype([("id", "i8"), ("sample", "i8"), ("person", "i8"), ("digest", "S8")])


@dataclass(frozen=True)
class TemplateRows:
    """Template, sample and person ids, sorted by person."""

    ids: Ints
    samples: Ints
    people: Ints
    #: The start of each sample's digest. After a restore, an id alone may be another sample's.
    digests: Ints


def listed(values: Iterable[object]) -> tuple[str]:
    return (json.dumps(list(values)),)


def read_rows(db: Transaction, modality: int, *, enrolled: bool) -> TemplateRows:
    rows = db.execute(
        """SELECT t.id, t.sample, s.person, s.digest
           FROM templates t JOIN samples s ON s.id = t.sample
           WHERE t.modality = ? AND s.enrolled = ?""",
        (modality, enrolled),
    )
    table = np.fromiter(rows, dtype=_ROW)
    table = table[np.argsort(table["person"], kind="stable")]
    return TemplateRows(*(table[column].copy().view(np.int64) for column in _ROW.names or ()))


def count(db: Transaction, modality: int, *, enrolled_only: bool) -> int:
    return db.execute(
        """SELECT count(*) FROM templates t JOIN samples s ON s.id = t.sample
           WHERE t.modality = ? AND s.enrolled >= ?""",
        (modality, enrolled_only),
    ).fetchone()[0]


def modalities_of(db: Transaction, sample: int) -> set[int]:
    rows = db.execute("SELECT modality FROM templates WHERE sample = ?", (sample,))
    return {modality for (modality,) in rows}


def add(db: Transaction, sample: int, modality: int, extraction: Extraction) -> None:
    added = db.execute(
        "INSERT INTO templates (sample, modality, data) VALUES (?, ?, ?)",
        (sample, modality, extraction.template),
    )
    if extraction.quality:
        db.execute(
            "INSERT INTO qualities VALUES (?, ?)", (added.lastrowid, extraction.quality.value)
        )


def of_sample(db: Transaction, sample: int, modality: int) -> bytes | None:
    query = "SELECT data FROM templates WHERE sample = ? AND modality = ?"
    found = db.execute(query, (sample, modality)).fetchone()
    return found[0] if found else None


def of_person(db: Transaction, modality: int, person: str) -> bytes | None:
    """Their first enrolled one."""
    found = db.execute(
        """SELECT t.data FROM people p JOIN samples s ON s.person = p.id
           JOIN templates t ON t.sample = s.id
           WHERE p.name = ? AND t.modality = ? AND s.enrolled""",
        (person, modality),
    ).fetchone()
    return found[0] if found else None


def first_ids(db: Transaction, modality: int, count: int) -> Ints:
    rows = db.execute("SELECT id FROM templates WHERE modality = ? LIMIT ?", (modality, count))
    return np.array([id_ for (id_,) in rows], dtype=np.int64)


def read(db: Transaction, ids: Ints) -> list[bytes | None]:
    return by_id(db, f"SELECT id, data FROM templates WHERE id {IN_LIST}", ids)


def read_unchanged(db: Transaction, ids: Ints, digests: Ints) -> list[bytes | None]:
    """None for a template that is gone, or is no longer of the sample that `read_rows` gave."""
    rows = db.execute(
        f"""SELECT t.id, s.digest, t.data FROM templates t JOIN samples s ON s.id = t.sample
            WHERE t.id {IN_LIST}""",
        listed(ids.tolist()),
    )
    found = {(id_, digest[:8]): data for id_, digest, data in rows}
    return [found.get((int(id_), d.tobytes())) for id_, d in zip(ids, digests, strict=True)]


def read_sketches(db: Transaction, ids: Ints) -> list[bytes | None]:
    return by_id(db, f"SELECT template, data FROM sketches WHERE template {IN_LIST}", ids)


def lacking_sketches(db: Transaction, modality: int) -> Ints:
    rows = db.execute(
        "SELECT id FROM templates WHERE modality = ? AND id NOT IN (SELECT template FROM sketches)",
        (modality,),
    )
    return np.array([id_ for (id_,) in rows], dtype=np.int64)


def add_sketches(db: Transaction, sketches: Iterable[tuple[int, bytes]]) -> None:
    db.executemany("INSERT INTO sketches VALUES (?, ?)", sketches)


def reset_sketches(db: Transaction, modality: int, screen_version: str | None) -> None:
    db.execute(
        "DELETE FROM sketches WHERE template IN (SELECT id FROM templates WHERE modality = ?)",
        (modality,),
    )
    db.execute("UPDATE modalities SET screen_version = ? WHERE id = ?", (screen_version, modality))


def by_id(db: Transaction, query: str, ids: Ints) -> list[bytes | None]:
    """The query's values in the order of `ids`, None where there is none."""
    wanted = ids.tolist()
    found = dict(db.execute(query, listed(wanted)))
    return [found.get(id_) for id_ in wanted]


def best_quality(db: Transaction, ids: Ints) -> int | None:
    """None if none of these templates has one stored."""
    if format_of(db) < 2:
        return None
    query = f"SELECT max(value) FROM qualities WHERE template {IN_LIST}"
    return db.execute(query, listed(ids.tolist())).fetchone()[0]


def quality_summary(db: Transaction, modality: int, poor_below: int) -> tuple[float | None, int]:
    """The mean quality of its templates, and how many are poor."""
    if format_of(db) < 2:
        return None, 0
    mean, poor = db.execute(
        """SELECT avg(value), total(value < ?) FROM qualities q
           JOIN templates t ON t.id = q.template WHERE t.modality = ?""",
        (poor_below, modality),
    ).fetchone()
    return mean, int(poor)
