"""Deleting samples, with every score that they took part in. Triggers erase their contents."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from biofuse.storage import audit, modalities, people, scores, segments, times, uids
from biofuse.storage.queries import IN_LIST, Transaction, listed


def delete_people(db: Transaction, ids: Iterable[int]) -> None:
    """For good, at every site that hears of it. Modalities stay, even with no template left."""
    for person in (ids := list(ids)):
        uids.erase(db, person, [uid for uid, _, _ in uids.of_person(db, person)])
    delete_here(db, ids)


def delete_here(db: Transaction, ids: Iterable[int]) -> None:
    """These people may come back in a sync."""
    rows = db.execute(f"SELECT id FROM samples WHERE person {IN_LIST}", listed(ids))
    delete_samples(db, [sample for (sample,) in rows])


def mark_removed(db: Transaction, samples: Iterable[int]) -> None:
    """Before they are deleted, so that a sync removes them elsewhere, and brings none back."""
    for one in people.samples_with_ids(db, samples):
        uids.add_removed(db, {(one.owner, one.key): one.generation + 1})


def remove_samples(db: Transaction, samples: Sequence[int]) -> None:
    mark_removed(db, samples)
    delete_samples(db, samples)


def delete_samples_without_templates(db: Transaction, *, for_good: bool = False) -> None:
    rows = db.execute("SELECT id FROM samples WHERE id NOT IN (SELECT sample FROM templates)")
    samples = [id_ for (id_,) in rows]
    owners = db.execute(f"SELECT DISTINCT person FROM samples WHERE id {IN_LIST}", listed(samples))
    for (person,) in owners.fetchall():
        audit.record(db, "remove_samples", "erased those left with no template", person)
    (remove_samples if for_good else delete_samples)(db, samples)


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
        if dropped.any() or scores.any_paired(db, templates):
            modalities.mark_stale(db, modality)
        segments.erase(db, modality, templates)
    owners = db.execute(f"SELECT person FROM samples WHERE id {IN_LIST}", listed(samples))
    holders = listed(person for (person,) in owners)
    db.execute(f"DELETE FROM sample_rows WHERE id {IN_LIST}", listed(samples))
    db.execute(
        f"""DELETE FROM person_rows WHERE id {IN_LIST}
            AND NOT EXISTS (SELECT 1 FROM sample_rows WHERE person = person_rows.id)""",
        holders,
    )
    db.execute(f"UPDATE person_rows SET changed = ? WHERE id {IN_LIST}", (times.now(), *holders))
