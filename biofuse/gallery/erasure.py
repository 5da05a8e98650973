"""Deleting samples, with every score that they took part in."""

from __future__ import annotations

import json
from collections.abc import Sequence
from sqlite3 import Connection

import numpy as np

from biofuse.arrays import Bools
from biofuse.gallery.tables import SCORE_TYPE, read_pivots

_LISTED = "IN (SELECT value FROM json_each(?))"


def delete_people(db: Connection, names: Sequence[str]) -> list[str]:
    """Returns the names that the gallery had."""
    rows = db.execute(
        f"""SELECT p.name, s.id FROM people p JOIN samples s ON s.person = p.id
            WHERE p.name {_LISTED}""",
        (json.dumps(list(names)),),
    ).fetchall()
    delete_samples(db, [sample for _, sample in rows])
    db.execute("DELETE FROM modalities WHERE id NOT IN (SELECT modality FROM templates)")
    return list(dict.fromkeys(name for name, _ in rows))


def delete_samples(db: Connection, samples: Sequence[int]) -> None:
    if not samples:
        return
    listed = (json.dumps(list(samples)),)
    doomed: dict[int, list[int]] = {}
    for template, modality in db.execute(
        f"SELECT id, modality FROM templates WHERE sample {_LISTED}", listed
    ):
        doomed.setdefault(modality, []).append(template)
    for modality, templates in doomed.items():
        _drop_columns(db, modality, np.isin(read_pivots(db, modality), templates))
        db.execute("UPDATE modalities SET stale = 1 WHERE id = ?", (modality,))
    db.execute(f"DELETE FROM samples WHERE id {_LISTED}", listed)
    db.execute("DELETE FROM people WHERE id NOT IN (SELECT person FROM samples)")
    db.execute("UPDATE state SET erasure_pending = 1")


def _drop_columns(db: Connection, modality: int, dropped: Bools) -> None:
    """A pivot's scores against everyone else describe it as a template would."""
    if not dropped.any():
        return
    rows = db.execute(
        """SELECT v.template, v.scores FROM vectors v JOIN templates t ON t.id = v.template
           WHERE t.modality = ?""",
        (modality,),
    ).fetchall()
    for template, blob in rows:
        scores = np.frombuffer(blob, SCORE_TYPE)
        kept = scores[~dropped[: len(scores)]].tobytes()
        db.execute("UPDATE vectors SET scores = ? WHERE template = ?", (kept, template))
