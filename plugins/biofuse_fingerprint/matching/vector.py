"""A print's minutiae as a vector of fixed length, which neither rotation nor shift changes.

It is those of the `harmonics` that two impressions of a finger share best.
"""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biofuse import Minutiae
from biofuse_fingerprint.matching import sketch

Singles = NDArray[np.float32]

#: Written by `python -m tools.training.train_vector`.
MODEL_FILE = files("biofuse_fingerprint.matching") / "vector.npz"
LENGTH = 2048


class Model(NamedTuple):
    #: Which harmonics are kept, and each one's mean over the sum of the weights.
    chosen: NDArray[np.intp]
    mean: Singles
    #: How much of a probe's value its mate shares, over the value's deviation.
    weights: Singles
    #: Rows of what many fingers have in common, such as the class of their pattern.
    common: Singles

    def vector(self, minutiae: Minutiae) -> Singles:
        from biofuse_fingerprint.matching import harmonics  # Importing numba takes half a second.

        found = harmonics.harmonics(sketch.columns(minutiae))
        return found.take(self.chosen) - found[harmonics.TOTAL] * self.mean

    def for_probe(self, vector: Singles) -> Singles:
        """Agreement in what is common says little, so most of that is taken out."""
        from biofuse_fingerprint.matching import harmonics

        harmonics.take_out(weighted := vector * self.weights, self.common)
        return weighted


@cache
def model() -> Model:
    with MODEL_FILE.open("rb") as file, np.load(file) as stored:
        return Model(stored["chosen"], *(np.float32(stored[name]) for name in Model._fields[1:]))  # type: ignore[arg-type]
