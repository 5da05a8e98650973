"""Deleting samples, with every score that they took part in."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from biofuse.storage import scores
from biofuse.storage.store import Transaction
from biofuse.storage.templates import IN_LIST, listed


def delete_people(db: Transaction, names: Sequence[str]) -> list[str]:
    """Returns the names that the gallery had. Modalities stay, even with no template left."""
    rows = db.execute(
        f"SELECT p.name, s.id FROM people p JOIN samples s ON s.person = p.id "
        f"WHERE p.name {IN_LIST}",
        listed(names),
    ).fetchall()
    delete_samples(db, [sample for _, sample in rows])
    return list(dict.fromkeys(name for name, _ in rows))


def delete_samples_without_templates(db: Transaction) -> None:
    rows = db.execute("SELECT id FROM samples WHERE id NOT IN (SELECT sample FROM templates)")
    delete_samples(db, [id_ for (id_,) in rows])


def delete_samples(db: Transaction, samples: Sequence[int]) -> None:
    if not samples:
        return
    by_modality: dict[int, list[int]] = {}
    for template, modality in db.execute(
        f"SELECT id, modality FROM templates WHERE sample {IN_LIST}", listed(samples)
    ):
        by_modality.setdefault(modality, []).append(template)
    for modality, templates in by_modality.items():
        # A pivot's scores against everyone else describe it as a template would.
        if (dropped := np.isin(scores.read_pivots(db, modality), templates)).any():
            scores.drop_columns(db, modality, dropped)
        db.execute("UPDATE modalities SET stale = 1 WHERE id = ?", (modality,))
    db.execute(f"DELETE FROM samples WHERE id {IN_LIST}", listed(samples))
    db.execute("DELETE FROM people WHERE id NOT IN (SELECT person FROM samples)")
    db.execute("UPDATE state SET erasure_pending = 1")
