"""How many templates everyone is scored against at enrollment, and which.

Those scores are a gallery's impostor scores, and also the index of the paper's methods.
"""

from __future__ import annotations

import math

import numpy as np

from biofuse.arrays import Ints
from biofuse.models import parameters


def pivot_count(templates: int, at_most: float = math.inf) -> int:
    """How many pivots suit a gallery. Under 48 templates, none: it is simply scanned."""
    worthwhile = min(templates / parameters.TEMPLATES_PER_PIVOT, 2 * math.sqrt(templates), at_most)
    return max(count for count in parameters.PIVOT_COUNTS if count <= worthwhile)


def search_pivots(templates: int, *, screened: bool) -> int:
    """How many pivots a gallery's search uses."""
    return pivot_count(templates, parameters.MOST_PIVOTS_WITH_SCREEN if screened else math.inf)


def threshold_pivots(templates: int, *, in_bulk: bool) -> int:
    """How many pivots give a gallery enough impostor scores for its threshold."""
    wanted = parameters.IMPOSTORS_IN_BULK if in_bulk else parameters.IMPOSTORS
    most = min(templates, max(parameters.ALL_PAIRS_UP_TO, templates // 2))
    return min(most, math.ceil(wanted / max(templates, 1)))


def draw_pivots(owners: Ints, taken: Ints, count: int, rng: np.random.Generator) -> Ints:
    """`taken` rows, then random ones up to `count`. Nobody gives two until everyone gave one."""
    rows = np.concatenate([taken, rng.permutation(np.setdiff1d(np.arange(len(owners)), taken))])
    by_owner = np.argsort(owners[rows], kind="stable")
    grouped = owners[rows][by_owner]
    turn = np.empty(len(rows), dtype=int)
    turn[by_owner] = np.arange(len(rows)) - np.searchsorted(grouped, grouped)
    turn[: len(taken)] = 0
    return rows[np.argsort(turn, kind="stable")][: max(count, len(taken))]
