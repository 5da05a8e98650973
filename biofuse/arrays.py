"""The array types that cross module edges, and two operations on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]


def positions(ids: Ints, wanted: Ints) -> Ints:
    """Where each wanted id is in `ids`, −1 if it is not."""
    if not len(ids):
        return np.full(len(wanted), -1)
    order = np.argsort(ids)
    at = order[np.searchsorted(ids, wanted, sorter=order).clip(max=len(ids) - 1)]
    return np.where(ids[at] == wanted, at, -1)


def without_infinities(scores: Floats) -> Floats:
    """Each becomes a number beyond all the others, so that every score keeps its rank."""
    if not np.isinf(scores).any():
        return scores
    finite = scores[np.isfinite(scores)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    return np.clip(scores, low - (high - low or 1), high + (high - low or 1))
