"""Right and wrong decisions, tallied by the people whom they involve."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from biofuse.arrays import Bools, Floats, Ints
from biofuse.errors import InputError

#: A vector by person, or a dense or sparse matrix by ordered pair of people.
Cells = Any
Names = NDArray[Any]


def numbered(*labels: ArrayLike) -> tuple[Names, list[Ints]]:
    """The distinct labels, sorted, and each array as positions among them."""
    arrays = [np.asarray(array) for array in labels]
    if all(a.dtype.kind in "iu" and a.min(initial=0) >= 0 for a in arrays):
        size = 1 + max(int(a.max(initial=0)) for a in arrays)
        if size <= sum(map(len, arrays)):
            # Sorting ten million labels would cost more than the statistics.
            used = np.zeros(size, dtype=bool)
            for array in arrays:
                used[array] = True
            places = np.cumsum(used, dtype=np.int32) - 1
            return np.flatnonzero(used), arrays if used.all() else [places[a] for a in arrays]
    names, positions = np.unique(np.concatenate(arrays), return_inverse=True)
    return names, np.split(positions, np.cumsum([len(array) for array in arrays[:-1]]))


class Decisions(ABC):
    """Make one with `independent`, `by_person` or `by_pair`. True marks an error."""

    errors: Cells
    counts: Cells

    def __init__(self, wrong: ArrayLike, names: Names, sides: list[Ints]) -> None:
        self.wrong: Bools = np.asarray(wrong, dtype=bool)
        if not self.wrong.size:
            raise InputError("there are no decisions to take a rate of")
        if any(side.shape != self.wrong.shape for side in sides):
            raise InputError("give one person for each decision")
        self.names, self.sides = names, sides
        self.total = len(self.wrong)
        self.estimate = int(np.count_nonzero(self.wrong)) / self.total

    @staticmethod
    def independent(errors: ArrayLike) -> Decisions:
        """One decision a person, as for failures to enroll (Eq. 2)."""
        people = np.arange(np.size(errors))
        return PersonDecisions(errors, people, [people])

    @staticmethod
    def by_person(errors: ArrayLike, people: ArrayLike) -> Decisions:
        """Several a person, as for failures to acquire and false non-matches (Eqs. 4 and 6)."""
        return PersonDecisions(errors, *numbered(people))

    @staticmethod
    def by_pair(errors: ArrayLike, probes: ArrayLike, templates: ArrayLike) -> Decisions:
        """Each between two different people, as for false matches (Eq. 8)."""
        return PairDecisions(errors, *numbered(probes, templates))

    def among(self, names: Names) -> Decisions:
        """The same decisions, tallied over a sorted superset of their people."""
        if len(names) == len(self.names):
            return self
        positions = np.searchsorted(names, self.names)
        return type(self)(self.wrong, names, [positions[side] for side in self.sides])

    @cached_property
    def residuals(self) -> Cells:
        """Each cell's share of the estimate's error."""
        return (self.errors - self.estimate * self.counts) / self.total

    @cached_property
    def variance(self) -> float:
        """Eqs. 10, 12, 14 and 16, with each correlation estimated by moments."""
        return self.variance_of(self.residuals)

    @abstractmethod
    def variance_of(self, residuals: Cells) -> float:
        """The sum of products over every two decisions that share a person."""

    @abstractmethod
    def by_people(self, cells: Cells) -> Floats:
        """Each person's sum over all the cells that they are in."""

    @abstractmethod
    def clusters(self, cells: Cells) -> Cells:
        """Sums over the decisions that repeat one person, or one pair."""

    @abstractmethod
    def count(self, clusters: Cells) -> int:
        """How many clusters are not zero."""

    @abstractmethod
    def weighted(self, cells: Cells, weights: Floats) -> Floats:
        """For each row of weights by person, the weighted sum of the cells."""

    @abstractmethod
    def correction(self) -> float:
        """Residuals about an estimate are a little too small; this undoes that in a variance."""


class PersonDecisions(Decisions):
    def __init__(self, wrong: ArrayLike, names: Names, sides: list[Ints]) -> None:
        super().__init__(wrong, names, sides)
        self.counts = np.bincount(sides[0], minlength=len(names))
        self.errors = np.bincount(sides[0][self.wrong], minlength=len(names))

    def variance_of(self, residuals: Cells) -> float:
        return float(residuals @ residuals)

    def by_people(self, cells: Cells) -> Floats:
        return cells

    def clusters(self, cells: Cells) -> Cells:
        return cells

    def count(self, clusters: Cells) -> int:
        return int(np.count_nonzero(clusters))

    def weighted(self, cells: Cells, weights: Floats) -> Floats:
        return weights @ cells

    def correction(self) -> float:
        if self.counts.max() == 1:
            return 1.0
        return 1 / max(1 - float(np.square(self.counts / self.total).sum()), 0.1)


class PairDecisions(Decisions):
    def __init__(self, wrong: ArrayLike, names: Names, sides: list[Ints]) -> None:
        super().__init__(wrong, names, sides)
        probes, templates = sides
        if (probes == templates).any():
            raise InputError(
                "a false match takes two different people; leave out the genuine pairs"
            )
        dense = len(names) ** 2 <= max(8 * self.total, 10**6)
        self.counts = _tally(probes, templates, len(names), dense)
        self.errors = _tally(probes[self.wrong], templates[self.wrong], len(names), dense)

    def variance_of(self, residuals: Cells) -> float:
        # Summing by person counts two decisions on the same two people twice.
        people = self.by_people(residuals)
        twice = (residuals * (residuals + residuals.T)).sum()
        return max(float(people @ people - twice), 0.0)

    def by_people(self, cells: Cells) -> Floats:
        return cells.sum(axis=0) + cells.sum(axis=1)

    def clusters(self, cells: Cells) -> Cells:
        return cells + cells.T

    def count(self, clusters: Cells) -> int:
        return int((clusters != 0).sum()) // 2

    def weighted(self, cells: Cells, weights: Floats) -> Floats:
        return ((weights @ cells.astype(np.float32)) * weights).sum(axis=1, dtype=np.float64)

    def correction(self) -> float:
        return 1 / max(1 - float(np.square(self.by_people(self.counts) / self.total).sum()), 0.1)


def _tally(rows: Ints, columns: Ints, size: int, dense: bool) -> Cells:
    if dense:
        cells = np.bincount(rows.astype(np.intp) * size + columns, minlength=size**2)
        return cells.astype(np.int32).reshape(size, size)
    return sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape=(size, size))
