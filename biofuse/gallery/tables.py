"""Bulk reads of a modality's rows, as arrays."""

from __future__ import annotations

import json
from dataclasses import dataclass
from itertools import chain
from sqlite3 import Connection
from typing import Literal

import numpy as np

from biofuse.arrays import Floats, Ints

SCORE_TYPE = np.dtype("<f4")
_BLOBS = {
    "templates": "SELECT id, data FROM templates WHERE id",
    "sketches": "SELECT template, data FROM sketches WHERE template",
    "vectors": "SELECT template, scores FROM vectors WHERE template",
}


@dataclass(frozen=True)
class TemplateRows:
    """Template, sample and person ids, sorted by person."""

    ids: Ints
    samples: Ints
    people: Ints


@dataclass(frozen=True)
class Pairs:
    """Genuine pairs of template ids, with their scores."""

    probes: Ints
    mates: Ints
    scores: Floats


def read_templates(db: Connection, modality: int, *, enrolled: bool) -> TemplateRows:
    rows = db.execute(
        """SELECT t.id, t.sample, s.person FROM templates t JOIN samples s ON s.id = t.sample
           WHERE t.modality = ? AND s.enrolled = ?""",
        (modality, enrolled),
    )
    table = np.fromiter(chain.from_iterable(rows), dtype=np.int64).reshape(-1, 3)
    return TemplateRows(*table[np.argsort(table[:, 2], kind="stable")].T.copy())


def read_blobs(
    db: Connection, table: Literal["templates", "sketches", "vectors"], ids: Ints
) -> list[bytes | None]:
    """In the order of `ids`, None where there is none."""
    wanted = ids.tolist()
    query = f"{_BLOBS[table]} IN (SELECT value FROM json_each(?))"
    found = dict(db.execute(query, (json.dumps(wanted),)))
    return [found.get(id_) for id_ in wanted]


def read_pivots(db: Connection, modality: int) -> Ints:
    """Template ids, in the order of the vectors' columns."""
    rows = db.execute(
        """SELECT p.template FROM pivots p CROSS JOIN templates t ON t.id = p.template
           WHERE t.modality = ? ORDER BY p.id""",
        (modality,),
    )
    return np.fromiter(chain.from_iterable(rows), dtype=np.int64)


def read_vectors(db: Connection, ids: Ints, width: int) -> Floats:
    """The first `width` pivot scores of each template, NaN where there is none."""
    size = width * SCORE_TYPE.itemsize
    blank = np.full(width, np.nan, SCORE_TYPE).tobytes()
    data = b"".join(((blob or b"") + blank)[:size] for blob in read_blobs(db, "vectors", ids))
    return np.frombuffer(data, SCORE_TYPE).reshape(len(ids), width)


def read_pairs(db: Connection, modality: int) -> Pairs:
    rows = db.execute(
        """SELECT p.probe, p.mate, p.score FROM pairs p CROSS JOIN templates t ON t.id = p.probe
           WHERE t.modality = ? AND p.score IS NOT NULL ORDER BY p.probe, p.mate""",
        (modality,),
    ).fetchall()
    table = np.array(rows, dtype=np.float64).reshape(-1, 3)
    return Pairs(table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2])


def positions(ids: Ints, wanted: Ints) -> Ints:
    """Where each wanted id is in `ids`, −1 if it is not."""
    if not len(ids):
        return np.full(len(wanted), -1)
    order = np.argsort(ids)
    at = order[np.searchsorted(ids, wanted, sorter=order).clip(max=len(ids) - 1)]
    return np.where(ids[at] == wanted, at, -1)
