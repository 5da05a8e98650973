"""A print's minutiae as a vector of fixed length, which neither rotation nor shift changes.

Each edge between two minutiae has a length, and an angle to each one's direction. The vector is
the part of their histogram's Fourier transform that two impressions of a finger share best.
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

# These were chosen on the prints that the extractor was trained on.
#: Pixels: the shortest and the longest edge. Skin stretches, so a bin's width is in proportion to
#: its length plus the offset.
_SHORTEST, _LONGEST, _OFFSET = 16, 220, 70
#: The powers of an edge's length, and of each minutia's weight, in the edge's weight.
_LENGTH_POWER, _WEIGHT_POWER = -0.2, 1.5
#: The histogram's bins, and the highest harmonics, of a length and of an angle.
_RINGS, _SECTORS, _RING_WAVES, _WAVES = 40, 48, 16, 11

_RING_BASIS = np.cos(
    np.pi / _RINGS * np.outer(np.arange(_RING_WAVES + 1), np.arange(_RINGS) + 0.5)
).astype(np.float32)
_BASIS = np.exp(
    2j * np.pi / _SECTORS * np.outer(np.arange(_SECTORS) + 0.5, np.arange(-_WAVES, _WAVES + 1))
).astype(np.complex64)
_HALF_BASIS = np.ascontiguousarray(_BASIS[:, _WAVES:]).view(np.float32)
# The other harmonics repeat these, since the histogram is real, and has each edge both ways.
_DISTINCT = np.abs(np.arange(-_WAVES, _WAVES + 1))[:, None] <= np.arange(_WAVES + 1)
#: For each harmonic: its waves along the length and along each angle, and 1 for a sine.
ORDERS = np.argwhere(np.ones((_RING_WAVES + 1, 1, 1, 2), bool) & _DISTINCT[..., None])
ORDERS[:, 1] -= _WAVES
#: The place of the one that is the sum of the edges' weights.
TOTAL = int(np.abs(ORDERS).sum(axis=1).argmin())


def harmonics(minutiae: Minutiae) -> Singles:
    x, y, direction, weight = sketch.columns(minutiae)[:, : sketch.MOST_MINUTIAE].astype(np.float32)
    across, down = x - x[:, None], y - y[:, None]
    length = np.sqrt(across * across + down * down)
    angle = (np.arctan2(down, across) - direction[:, None]) * (_SECTORS / (2 * np.pi))
    sector = (angle + 2 * _SECTORS).astype(np.int32) % _SECTORS
    edges = (length > _SHORTEST) & (length < _LONGEST)
    length, weight = length[edges], weight**_WEIGHT_POWER
    ring = np.log((length + _OFFSET) / (_SHORTEST + _OFFSET)) * np.float32(
        (_RINGS - 0.01) / np.log((_LONGEST + _OFFSET) / (_SHORTEST + _OFFSET))
    )
    bins = (sector * (_RINGS * _SECTORS) + sector.T)[edges] + ring.astype(np.int32) * _SECTORS
    histogram = np.zeros(_RINGS * _SECTORS**2, np.float32)
    np.add.at(histogram, bins, np.outer(weight, weight)[edges] * length**_LENGTH_POWER)
    # As stacks of small products: for one large one, BLAS would start threads that then spin.
    waves = _RING_BASIS @ (histogram.reshape(_SECTORS, _RINGS, _SECTORS) @ _HALF_BASIS)
    waves = _BASIS.T @ waves.view(np.complex64).transpose(1, 0, 2)
    return np.ascontiguousarray(waves[:, _DISTINCT]).view(np.float32).ravel()


class Model(NamedTuple):
    """Which harmonics are kept, and each one's mean over the sum of the weights."""

    chosen: NDArray[np.intp]
    mean: Singles

    def __call__(self, found: Singles) -> Singles:
        return found[..., self.chosen] - found[..., TOTAL, None] * self.mean


def vector_of(minutiae: Minutiae) -> Singles:
    return _model()(harmonics(minutiae))


@cache
def _model() -> Model:
    with MODEL_FILE.open("rb") as file, np.load(file) as stored:
        return Model(**stored)
