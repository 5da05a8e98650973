"""A vector's binary code. The angle between two vectors shows in the bits that differ."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from biofuse.arrays import Floats
from biofuse.contract.matcher import VectorSpace
from biofuse.matchers import parameters


def code_bytes(space: VectorSpace) -> int:
    """Whole 64-bit words."""
    return 8 * -(-((space.whitened and space.length) or parameters.CODE_BITS) // 64)


def values(space: VectorSpace, vector: ArrayLike) -> Floats:
    """One for each bit of the code, which is its sign."""
    numbers = np.asarray(vector, np.float32)
    length = space.length or numbers.size
    if numbers.shape != (length,) or not (np.isfinite(numbers).all() and numbers.any()):
        raise ValueError(f"a vector must be {length} finite numbers, not all zero")
    if not (space.whitened and space.length):
        return np.einsum("i,ij", numbers, _planes(length))
    return np.concatenate([numbers, np.zeros(-length % 64, np.float32)])


def encode(values: Floats) -> bytes:
    return np.packbits(values > 0).tobytes()


@cache
def _planes(length: int) -> Floats:
    # Unlike numpy's newer generators, this one gives the same numbers in every release.
    return np.random.RandomState(0).normal(size=(length, parameters.CODE_BITS)).astype(np.float32)
