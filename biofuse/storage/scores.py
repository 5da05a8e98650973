"""Stored scores: the pivots, each template's scores against them, genuine pairs, and shortlists."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Bools, Floats, Ints
from biofuse.storage import contents
from biofuse.storage.queries import IN_LIST, Transaction, listed

_SCORE = np.dtype("<f4")
_OF_MODALITY = "IN (SELECT id FROM templates WHERE modality = ?)"


@dataclass(frozen=True)
class Pairs:
    """Genuine pairs of template ids, with their scores."""

    probes: Ints
    mates: Ints
    scores: Floats


@dataclass(frozen=True)
class Shortlists:
    """A refiner's shortlisted impostors, a pair a row."""

    probes: Ints
    templates: Ints
    scores: Floats
    base_scores: Floats
    compared: Ints


def read_pivots(db: Transaction, modality: int) -> Ints:
    """Template ids, in the order of the vectors' columns."""
    rows = db.execute(
        """SELECT p.template FROM pivots p CROSS JOIN templates t ON t.id = p.template
           WHERE t.modality = ? ORDER BY p.id""",
        (modality,),
    )
    return np.array([id_ for (id_,) in rows], dtype=np.int64)


def add_pivots(db: Transaction, ids: Ints) -> None:
    db.executemany("INSERT INTO pivots (template) VALUES (?)", [(id_,) for id_ in ids.tolist()])


def vector_lengths(db: Transaction, ids: Ints) -> Ints:
    """Against how many pivots each template has been scored; 0 if it has no vector."""
    query = f"SELECT template, length(scores) FROM vectors WHERE template {IN_LIST}"
    found = dict(db.execute(query, listed(ids.tolist())))
    return np.array([found.get(id_, 0) for id_ in ids.tolist()], np.int64) // _SCORE.itemsize


def with_vectors(db: Transaction, modality: int, count: int = -1) -> Ints:
    """The ids of the first `count` templates that have pivot scores, or of all."""
    rows = db.execute(
        """SELECT t.id FROM templates t CROSS JOIN vectors v ON v.template = t.id
           WHERE t.modality = ? LIMIT ?""",
        (modality, count),
    )
    return np.array([id_ for (id_,) in rows], dtype=np.int64)


def read_vectors(db: Transaction, ids: Ints, width: int) -> Floats:
    """The first `width` pivot scores of each template, NaN where there is no sound one."""
    wanted = ids.tolist()
    query = f"SELECT template, scores, checksum FROM vectors WHERE template {IN_LIST}"
    rows = db.execute(query, listed(wanted))
    found = {id_: data for id_, data, stored in rows if contents.is_sound(data, stored)}
    blank = np.full(width, np.nan, _SCORE).tobytes()
    data = b"".join((found.get(id_, b"") + blank)[: len(blank)] for id_ in wanted)
    return np.frombuffer(data, _SCORE).reshape(len(ids), width)


def save_vectors(db: Transaction, vectors: Iterable[tuple[int, Floats]]) -> None:
    for id_, vector in vectors:
        # A search may have scored a template that has been removed since.
        if db.execute("SELECT 1 FROM template_rows WHERE id = ?", (id_,)).fetchone():
            stored = contents.put(db, vector.astype(_SCORE).tobytes())
            db.execute("UPDATE template_rows SET vector = ? WHERE id = ?", (stored, id_))


def drop_columns(db: Transaction, modality: int, dropped: Bools) -> None:
    """Take some pivots' scores out of every vector."""
    rows = db.execute(
        """SELECT v.template, v.scores FROM vectors v JOIN templates t ON t.id = v.template
           WHERE t.modality = ?""",
        (modality,),
    ).fetchall()
    vectors = ((id_, np.frombuffer(blob, _SCORE)) for id_, blob in rows)
    save_vectors(db, ((id_, vector[~dropped[: len(vector)]]) for id_, vector in vectors))


def read_pairs(db: Transaction, modality: int) -> Pairs:
    """Those that have a score."""
    rows = db.execute(
        """SELECT p.probe, p.mate, p.score FROM pairs p CROSS JOIN templates t ON t.id = p.probe
           WHERE t.modality = ? AND p.score IS NOT NULL ORDER BY p.probe, p.mate""",
        (modality,),
    ).fetchall()
    table = np.array(rows, dtype=np.float64).reshape(-1, 3)
    return Pairs(table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2])


def fully_paired(db: Transaction) -> set[int]:
    """The probes that have genuine pairs, all of them with a score."""
    rows = db.execute("SELECT probe FROM pairs GROUP BY probe HAVING count(score) = count(*)")
    return {probe for (probe,) in rows}


def any_paired(db: Transaction, ids: list[int]) -> bool:
    """Whether any of these templates is in a genuine pair."""
    query = f"SELECT 1 FROM pairs WHERE probe {IN_LIST} OR mate {IN_LIST}"
    return db.execute(query, 2 * listed(ids)).fetchone() is not None


def save_pairs(db: Transaction, pairs: Iterable[tuple[int, int, float]]) -> None:
    db.executemany("REPLACE INTO pairs VALUES (?, ?, ?)", pairs)


def read_shortlists(db: Transaction, modality: int) -> Shortlists:
    query = """SELECT s.* FROM shortlists s CROSS JOIN templates t ON t.id = s.probe
               WHERE t.modality = ? ORDER BY s.probe, s.template"""
    rows = db.execute(query, (modality,)).fetchall()
    probes, templates, own, base, compared = np.array(rows, dtype=np.float64).reshape(-1, 5).T
    return Shortlists(probes.astype(int), templates.astype(int), own, base, compared.astype(int))


def replace_shortlists(
    db: Transaction, modality: int, rows: Iterable[tuple[int, int, float, float, int]]
) -> None:
    db.execute(
        "DELETE FROM shortlists WHERE (SELECT modality FROM templates WHERE id = probe) = ?",
        (modality,),
    )
    db.executemany("INSERT INTO shortlists VALUES (?, ?, ?, ?, ?)", rows)


def forget(db: Transaction, modality: int) -> None:
    """Delete every score of a modality, and the model that was fitted to them."""
    db.execute("UPDATE template_rows SET vector = NULL WHERE modality = ?", (modality,))
    db.execute(f"DELETE FROM pairs WHERE probe {_OF_MODALITY}", (modality,))
    replace_shortlists(db, modality, ())
    db.execute("UPDATE modalities SET model = NULL, stale = 1 WHERE id = ?", (modality,))
