"""Pseudo-scores: distances between vectors of pivot scores, one vector a row."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from biofuse.arrays import Floats
from biofuse.paper import parameters


class PseudoScore(ABC):
    """A way to compare score vectors. `gallery` holds the non-pivots' vectors."""

    in_score_units = False

    def __init__(self, gallery: Floats) -> None:  # noqa: B027 - most need nothing from it
        pass

    def encode(self, vectors: Floats) -> Floats:
        """What the index stores for each vector."""
        return vectors

    @abstractmethod
    def distances(self, query: Floats, index: Floats) -> Floats:
        """From one encoded query to every row of the index."""


class LpNorm(PseudoScore):
    """PIΦ, Eq. 3, with the absolute values that the paper leaves out."""

    power = 1.0
    in_score_units = True

    def distances(self, query: Floats, index: Floats) -> Floats:
        return np.linalg.norm(index - query, ord=self.power, axis=1)


def lp_norm(power: float) -> type[LpNorm]:
    return type(f"L{power:g}", (LpNorm,), {"power": power})


class _Permutation(PseudoScore):
    """PIΠ. A vector becomes each pivot's position in descending order of score."""

    def encode(self, vectors: Floats) -> Floats:
        order = np.argsort(-vectors, axis=1, kind="stable")
        return np.argsort(order, axis=1).astype(np.float32)


class SpearmanRho(_Permutation):
    """Eq. 4."""

    def distances(self, query: Floats, index: Floats) -> Floats:
        return np.square(index - query).sum(axis=1)


class SpearmanFootrule(_Permutation):
    def distances(self, query: Floats, index: Floats) -> Floats:
        return np.abs(index - query).sum(axis=1)


class KendallTau(_Permutation):
    """The number of pivot pairs that two permutations put in opposite orders."""

    def distances(self, query: Floats, index: Floats) -> Floats:
        positions = index[:, np.argsort(query)]
        inversions = np.zeros(len(index))
        for column in range(1, positions.shape[1]):
            inversions += (positions[:, :column] > positions[:, [column]]).sum(axis=1)
        return inversions


class WhitenedCosine(PseudoScore):
    """One minus the cosine of two vectors, after whitening by the gallery's covariance.

    Pivots that resemble each other give the same evidence twice; whitening counts it once.
    """

    def __init__(self, gallery: Floats) -> None:
        self._mean = gallery.mean(axis=0)
        centred = gallery - self._mean
        variances, axes = np.linalg.eigh(centred.T @ centred / len(gallery))
        floor = parameters.WHITENING_RIDGE * variances.mean() or 1.0
        self._whiten = axes / np.sqrt(variances + floor)

    def encode(self, vectors: Floats) -> Floats:
        white = (vectors - self._mean) @ self._whiten
        lengths = np.linalg.norm(white, axis=1, keepdims=True)
        return (white / np.maximum(lengths, 1e-12)).astype(np.float32)

    def distances(self, query: Floats, index: Floats) -> Floats:
        return 1 - index @ query
