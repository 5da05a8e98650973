"""Templates, with their sketches and qualities."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Bools, Ints
from biofuse.errors import DamagedRecord
from biofuse.matchers.extraction import Extraction
from biofuse.matchers.faults import Fault
from biofuse.matchers.runner import Runner
from biofuse.storage import contents, people
from biofuse.storage.queries import IN_LIST, Transaction, listed

_ROWS = "SELECT t.id, t.sample, s.person FROM templates t CROSS JOIN samples s ON s.id = t.sample"


@dataclass(frozen=True, repr=False)
class StoredTemplate:
    id: int
    sample: int
    modality: int
    data: bytes
    quality: int | None


@dataclass(frozen=True)
class TemplateRows:
    """Template, sample and person ids."""

    ids: Ints
    samples: Ints
    people: Ints

    @classmethod
    def of(cls, rows: Iterable[tuple[int, int, int]]) -> TemplateRows:
        return cls(*np.fromiter(rows, np.dtype((np.int64, 3))).T.copy())

    @classmethod
    def joined(cls, parts: Sequence[TemplateRows]) -> TemplateRows:
        columns = zip(*((part.ids, part.samples, part.people) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def take(self, rows: Ints | Bools | slice) -> TemplateRows:
        return TemplateRows(self.ids[rows], self.samples[rows], self.people[rows])

    def by_person(self) -> TemplateRows:
        """A person's templates keep their order."""
        in_order = bool((self.people[1:] >= self.people[:-1]).all())
        return self if in_order else self.take(np.argsort(self.people, kind="stable"))


def read_range(
    db: Transaction, modality: int, first: int, last: int, limit: int = -1
) -> TemplateRows:
    """The enrolled ones with ids from `first` to `last`, in order."""
    query = f"{_ROWS} WHERE t.modality = ? AND t.id BETWEEN ? AND ? AND s.enrolled ORDER BY t.id"
    return TemplateRows.of(db.execute(f"{query} LIMIT ?", (modality, first, last, limit)))


def has_more(db: Transaction, modality: int, first: int, count: int) -> bool:
    """Whether at least `count` have an id of `first` or more."""
    query = "SELECT 1 FROM templates WHERE modality = ? AND id >= ? LIMIT 1 OFFSET ?"
    return db.execute(query, (modality, first, count - 1)).fetchone() is not None


def read_among(db: Transaction, modality: int, ids: Iterable[int]) -> TemplateRows:
    """Those of these that are enrolled in this modality, in order."""
    query = f"{_ROWS} WHERE t.id {IN_LIST} AND +t.modality = ? AND s.enrolled ORDER BY t.id"
    return TemplateRows.of(db.execute(query, (*listed(ids), modality)))


def read_labelled(db: Transaction, modality: int) -> TemplateRows:
    """Those that only calibrate, sorted by person."""
    query = """SELECT t.id, t.sample, s.person FROM samples s CROSS JOIN templates t
               ON t.sample = s.id WHERE NOT s.enrolled AND s.id NOT IN held AND t.modality = ?
               ORDER BY s.person, s.id"""
    return TemplateRows.of(db.execute(query, (modality,)))


def count(db: Transaction, modality: int) -> int:
    """With those that only calibrate."""
    return db.execute("SELECT count(*) FROM templates WHERE modality = ?", (modality,)).fetchone()[
        0
    ]


def last_id(db: Transaction) -> int:
    return db.execute("SELECT coalesce(max(id), 0) FROM template_rows").fetchone()[0]


def ids_of_samples(db: Transaction, modality: int, samples: list[int]) -> list[int]:
    query = f"SELECT id FROM templates WHERE sample {IN_LIST} AND +modality = ?"
    return [id_ for (id_,) in db.execute(query, (*listed(samples), modality))]


def modalities_of(db: Transaction, sample: int) -> set[int]:
    rows = db.execute("SELECT modality FROM templates WHERE sample = ?", (sample,))
    return {modality for (modality,) in rows}


def add(
    db: Transaction, sample: int, modality: int, extraction: Extraction, sketch: bytes | None = None
) -> None:
    quality = extraction.quality.value if extraction.quality else None
    db.execute(
        "INSERT INTO template_rows VALUES (NULL, ?, ?, ?, ?, NULL, ?)",
        (
            sample,
            modality,
            contents.put(db, extraction.template, sample),
            contents.put(db, sketch),
            quality,
        ),
    )


def of_sample(db: Transaction, sample: int, modality: int) -> bytes | None:
    """It raises `DamagedRecord`, as the next two do."""
    return next(
        (one.data for one in _sound(db, "t.sample = ? AND t.modality = ?", sample, modality)), None
    )


def of_person(db: Transaction, modality: int, person: int | None) -> bytes | None:
    """Their first enrolled one."""
    return next((one.data for one in all_of(db, person) if one.modality == modality), None)


def all_of(db: Transaction, person: int | None, *, enrolled: bool = True) -> list[StoredTemplate]:
    """Their enrolled ones, or else all, in order."""
    own = "t.sample IN (SELECT id FROM samples WHERE person = ? AND enrolled >= ?)"
    return _sound(db, own, person, enrolled)


def all_of_sample(db: Transaction, sample: int) -> list[StoredTemplate]:
    return _sound(db, "t.sample = ?", sample)


def read(db: Transaction, ids: Ints) -> list[bytes | Fault | None]:
    """None for one that is gone, and a fault for one that is damaged."""
    wanted = ids.tolist()
    query = f"SELECT id, sample, data, checksum FROM templates WHERE id {IN_LIST}"
    found = {
        id_: data
        if contents.is_sound(data, stored, sample)
        else Fault(_damage(db, sample), damaged=True)
        for id_, sample, data, stored in db.execute(query, listed(wanted))
    }
    return [found.get(id_) for id_ in wanted]


@dataclass(frozen=True, repr=False)
class StoredSketches:
    """As they were read. They are checked outside the transaction, which others wait for."""

    wanted: list[int]
    #: JSON lists, of the templates that have one and of the sizes. And each after its checksum.
    ids: str
    sizes: str
    joined: bytes

    def cut(self, start: int = 0, stop: int | None = None) -> list[bytes | None]:
        """These bytes of each. A damaged one is left out, so every search scores its template."""
        values = contents.sound_values(self.joined, json.loads(self.sizes))
        found = dict(zip(json.loads(self.ids), values, strict=True))
        return [data and data[start:stop] for data in map(found.get, self.wanted)]


def read_sketches(db: Transaction, ids: Ints) -> StoredSketches:
    """As one row, since the binding waits for Python's global lock after each row."""
    query = f"""SELECT json_group_array(t.id), json_group_array(length(c.data)),
                CAST(group_concat(checksum || c.data, '') AS BLOB)
                FROM template_rows t CROSS JOIN contents c ON c.id = t.sketch
                WHERE t.id {IN_LIST} AND typeof(c.data) = 'blob'
                AND typeof(checksum) = 'blob' AND length(checksum) = {contents.CHECKSUM_BYTES}"""
    wanted = ids.tolist()
    return StoredSketches(wanted, *db.execute(query, listed(wanted)).fetchone())


def damaged(db: Transaction) -> Iterator[str]:
    query = "SELECT sample, data, checksum FROM templates"
    for sample, data, stored in db.execute(query):
        if not contents.is_sound(data, stored, sample):
            yield _damage(db, sample)


def _sound(db: Transaction, condition: str, *values: object) -> list[StoredTemplate]:
    query = f"""SELECT id, sample, modality, data, quality, checksum FROM templates t
                WHERE {condition}"""
    found = []
    for *row, stored in db.execute(f"{query} ORDER BY sample, id", values).fetchall():
        found.append(one := StoredTemplate(*row))
        if not contents.is_sound(one.data, stored, one.sample):
            raise DamagedRecord(_damage(db, one.sample))
    return found


def _damage(db: Transaction, sample: int) -> str:
    row = db.execute("SELECT person, trait FROM samples WHERE id = ?", (sample,)).fetchone()
    whose = f"the {row[1]} template of {people.described(db, row[0])}" if row else "a template"
    return (
        f"{whose} is damaged; restore the gallery from a backup, or remove sample {sample} "
        "and enroll it again"
    )


def lacking_sketches(db: Transaction, modality: int) -> Ints:
    query = "SELECT id FROM template_rows WHERE modality = ? AND sketch IS NULL"
    return np.array([id_ for (id_,) in db.execute(query, (modality,))], dtype=np.int64)


def add_sketches(db: Transaction, sketches: Iterable[tuple[int, bytes]]) -> None:
    rows = [(contents.put(db, sketch), id_) for id_, sketch in sketches]
    db.executemany("UPDATE template_rows SET sketch = ? WHERE id = ?", rows)


def reset_sketches(db: Transaction, modality: int, runner: Runner) -> None:
    query = "UPDATE template_rows SET sketch = NULL WHERE modality = ? AND sketch IS NOT NULL"
    db.execute(query, (modality,))
    query = "UPDATE modalities SET screen_version = ?, code_bytes = ? WHERE id = ?"
    db.execute(query, (runner.sketcher.version, runner.sketcher.code_bytes, modality))


def best_quality(db: Transaction, ids: Ints) -> int | None:
    """None if none of these templates has one stored."""
    query = f"SELECT max(quality) FROM templates WHERE id {IN_LIST}"
    return db.execute(query, listed(ids.tolist())).fetchone()[0]


def sample_quality(db: Transaction, sample: int) -> int | None:
    """The lowest that any matcher has measured."""
    return db.execute("SELECT min(quality) FROM templates WHERE sample = ?", (sample,)).fetchone()[
        0
    ]


def quality_summary(db: Transaction, modality: int, poor_below: int) -> tuple[float | None, int]:
    """The mean quality of its templates, and how many are poor."""
    mean, poor = db.execute(
        "SELECT avg(quality), total(quality < ?) FROM templates WHERE modality = ?",
        (poor_below, modality),
    ).fetchone()
    return mean, int(poor)
