"""Whom to look at, by the vectors alone. A person's samples are fused first."""

from __future__ import annotations

import numpy as np

from biofuse.arrays import Floats
from biofuse.engine import parameters


def vector_ratios(deviations: Floats, mate_mean: float, mate_spread: float) -> Floats:
    """Likelihood ratios, where both impostors' and mates' deviations are taken to be normal."""
    wider = parameters.VECTOR_TAIL
    deviations, mate_mean, spread = (
        deviations / wider,
        mate_mean / wider,
        max(mate_spread / wider, 1.1),
    )
    # Further down, the mates' wider spread would make the ratio rise again.
    own = np.maximum(deviations, -mate_mean / (spread**2 - 1)).astype(np.float64)
    logs = (own**2 - ((own - mate_mean) / spread) ** 2) / 2
    return np.exp(np.minimum(logs, parameters.MOST_VECTOR_EVIDENCE)) / spread


def least_chance(miss_budget: float, seconds: float) -> float:
    """Work that takes so long is done if it is expected to find this share of the mates."""
    return miss_budget * seconds / parameters.SECONDS_A_MISS_BUDGET
