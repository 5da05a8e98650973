"""Deleting people and samples, with every score that they took part in.

Triggers erase their contents. A record goes only because a user erased or merged it. One that loses
its last sample stays, and waits for review.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from biofuse.storage import audit, modalities, people, reviews, scores, segments, uids
from biofuse.storage.queries import IN_LIST, Transaction, listed


def delete_people(db: Transaction, ids: Iterable[int]) -> None:
    """For good, at every site that hears of it. Modalities stay, even with no template left."""
    for person in (ids := list(ids)):
        uids.erase(db, person, [uid for uid, _, _ in uids.of_person(db, person)])
    delete_here(db, ids)


def delete_here(db: Transaction, ids: Iterable[int]) -> None:
    """Their records alone. What becomes of their uids is for the caller to say."""
    rows = db.execute(f"SELECT id FROM samples WHERE person {IN_LIST}", own := listed(ids))
    _delete_sample_rows(db, [sample for (sample,) in rows])
    db.execute(f"DELETE FROM person_rows WHERE id {IN_LIST}", own)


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
    rows = db.execute(f"SELECT DISTINCT person FROM samples WHERE id {IN_LIST}", listed(samples))
    owners = {person: people.is_member(db, person) for (person,) in rows.fetchall()}
    _delete_sample_rows(db, samples)
    for person, is_member in owners.items():
        people.mark_changed(db, person)
        review_if_empty(db, person, is_member=is_member)


def review_if_empty(db: Transaction, person: int, *, is_member: bool) -> None:
    """After their samples have changed. A member is empty with only samples that calibrate."""
    query = "SELECT 1 FROM sample_rows WHERE person = ? AND (enrolled OR id IN held OR NOT ?)"
    if db.execute(query, (person, is_member)).fetchone():
        db.execute("DELETE FROM emptied WHERE person = ?", (person,))
        db.execute("DELETE FROM reviews WHERE person = ? AND cause = 'no_samples'", (person,))
        return
    if not db.execute("SELECT 1 FROM emptied WHERE person = ?", (person,)).fetchone():
        reviews.add(db, "no_samples", person, None)
    db.execute("REPLACE INTO emptied VALUES (?, ?)", (person, is_member))


def _delete_sample_rows(db: Transaction, samples: Sequence[int]) -> None:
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
    db.execute(f"DELETE FROM sample_rows WHERE id {IN_LIST}", listed(samples))
