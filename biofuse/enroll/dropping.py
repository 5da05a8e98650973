"""Taking a matcher out of a gallery."""

from __future__ import annotations

from biofuse.errors import InputError
from biofuse.storage import erasure, modalities, people
from biofuse.storage.queries import Transaction
from biofuse.text import plural


def drop_modalities(db: Transaction, name: str, *, with_samples: bool) -> list[str]:
    """`name` is a modality's, or a matcher's for every trait. Returns the modalities dropped."""
    recorded, wanted = modalities.read_all(db), name.strip().lower()
    named = [m for m in recorded if wanted in (m.name.lower(), m.spec.name)]
    if not named:
        held = ", ".join(modality.name for modality in recorded) or "none"
        raise InputError(f"the gallery has no modality or matcher {name}; it has {held}")
    dropped = named + [m for m in recorded if m not in named and m.base_among(recorded) in named]
    lost = people.count_only_in(db, [modality.id for modality in dropped])
    if lost and not with_samples:
        raise InputError(
            f"no other matcher has {plural(lost, 'sample')} of {name}; add one first with "
            "`biofuse reextract --matcher`, or erase those samples too with --with-samples"
        )
    for modality in dropped:
        modalities.delete(db, modality.id)
        modalities.mark_trait_stale(db, modality.trait)
    erasure.delete_samples_without_templates(db, for_good=True)
    return [modality.name for modality in dropped]
