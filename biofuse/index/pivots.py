"""Loading a modality's pivot index."""

from __future__ import annotations

from biofuse.arrays import Ints, positions
from biofuse.engine.pivots import GenuinePairs, PivotIndex, search_pivots
from biofuse.engine.ratios import Line
from biofuse.storage import scores
from biofuse.storage.store import Store


def load_pivots(
    store: Store, modality: int, ids: Ints, ratio: Line, *, screened: bool
) -> PivotIndex | None:
    with store.reading() as db:
        pivots = scores.read_pivots(db, modality)
        width = min(len(pivots), search_pivots(len(ids), screened=screened))
        pairs = scores.read_pairs(db, modality)
        vectors, probes, mates = (
            scores.read_vectors(db, own, width) for own in (ids, pairs.probes, pairs.mates)
        )
    # A pivot that was enrolled after this revision is left out.
    rows = positions(ids, pivots[:width])
    known = rows >= 0
    training = GenuinePairs(probes[:, known], mates[:, known], pairs.scores)
    return PivotIndex.of(rows[known], vectors[:, known], ratio, training)
