"""What the scorer measures of two prints."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biofuse import Minutiae
from biofuse_fingerprint import parameters
from biofuse_fingerprint.matching import sketch
from biofuse_fingerprint.matching.ridge_map import CELL, RidgeMap
from biofuse_fingerprint.matching.screen import Tables
from biofuse_fingerprint.matching.sketch import Floats

PAIRED = (
    "paired minutiae",
    "likeness of the pairs' neighbourhoods",
    "share of the overlap's minutiae that are paired",
)
AGREEMENT = (
    "minutiae in the overlap",
    "smallness of the overlap",
    "exactness of the pairs",
    "exactness, by the extractor's confidence",
    "unpaired minutiae, by confidence",
    "pairs, by how sparse the minutiae are there",
    "share that is paired, by confidence",
    "bending of the warp",
)
RIDGES = (
    "mean correlation of the ridges",
    "correlation at the minutiae",
    "area where the ridges clash",
    "area of the overlap",
)
#: In the order in which they are measured.
MEASURES = (*PAIRED, *AGREEMENT, *RIDGES)
_CELL_AT_500_DPI = 2 * CELL


@dataclass(frozen=True)
class Print:
    """Minutiae, with places and directions as complex numbers, and a ridge map if there is one."""

    points: Floats
    places: NDArray[np.complex128]
    directions: NDArray[np.complex128]
    keys: sketch.Words
    ridges: RidgeMap | None
    #: How much larger all but the ridge map has been made.
    scale: float = 1.0

    @classmethod
    def of(cls, minutiae: Minutiae, ridges: RidgeMap | None) -> Print:
        from biofuse_fingerprint.matching import edges  # Importing numba takes half a second.

        points = sketch.points(minutiae)
        places = points[:, 0] + 1j * points[:, 1]
        if ridges:
            places -= _CELL_AT_500_DPI * complex(ridges.left, ridges.top)
        return cls(points, places, np.exp(1j * points[:, 2]), edges.keys(points), ridges)

    def enlarged(self, scale: float) -> Print:
        from biofuse_fingerprint.matching import edges

        points = self.points * (scale, scale, 1, 1)
        places = self.places * scale
        return Print(points, places, self.directions, edges.keys(points), self.ridges, scale)


class Alignment(NamedTuple):
    """A warp, its minutiae's measures, and scratch rows, which last until the next one."""

    turn: complex
    shift: complex
    pairs: int
    measures: tuple[float, ...]
    scratch: NDArray[np.complex128]


class PreparedPrint:
    """A probe. Threads may share it."""

    def __init__(self, print_: Print, screened: Tables | None = None) -> None:
        """The tables that were made for the screen are used again, unless it scaled the print."""
        from biofuse_fingerprint.matching import texture

        self._print, self.ridges = print_, print_.ridges
        if not (screened and np.array_equal(screened.points, print_.points)):
            screened = Tables(print_.points)
        self._tables = screened.table, screened.outer
        if ridges := print_.ridges:
            self._columns = ridges.clarity.shape[1] + 2
            self._grid = (len(ridges.clarity) + 2) * self._columns
            maps = ridges.normal, ridges.clarity, ridges.words
            self._cells, self._centres = texture.clear_cells(*maps, print_.places)

    def measures(self, other: Print) -> list[tuple[float, ...]]:
        """For each likely alignment: `MEASURES`, without `RIDGES` unless both have a map."""
        return [
            found.measures
            + (self.ridge_measures(found, other) if self.ridges and other.ridges else ())
            for found in self.alignments(other)
        ]

    def ridge_measures(self, found: Alignment, other: Print) -> tuple[float, ...]:
        from biofuse_fingerprint.matching import alignment, texture

        assert other.ridges
        moved, (centres, kernels, *_) = np.empty_like(self._centres), found.scratch
        alignment.warp(self._centres, found.turn, found.shift, centres, kernels, found.pairs, moved)
        maps = other.ridges.normal, other.ridges.clarity, other.ridges.bits
        motion, sums = (
            (moved / other.scale, found.turn / other.scale),
            texture.empty_sums(self._grid),
        )
        return tuple(texture.compare(*motion, self._cells, self._columns, *maps, sums))

    def pairs(self, other: Print) -> list[tuple[int, int]]:
        """The minutiae that the best alignment rests on, as rows of each print's `points`."""
        best, most = [], 0.0
        for _, _, count, measures, scratch in self.alignments(other):
            if measures[1] > most:
                ours = np.abs(scratch[0, :count, None] - self._print.places).argmin(axis=1)
                theirs = np.abs(scratch[2, :count, None] - other.places).argmin(axis=1)
                best, most = list(zip(ours.tolist(), theirs.tolist(), strict=True)), measures[1]
        return best

    def alignments(self, other: Print) -> Iterator[Alignment]:
        """The best supported first."""
        from biofuse_fingerprint.matching import agreement, alignment

        own = self._print
        minutiae = (own.places, own.directions, other.places, other.directions)
        similarity, ours, theirs, groups = alignment.seed(
            self._tables, other.keys, *minutiae, parameters.ALIGNMENTS
        )
        scratch = np.empty((7, sketch.MOST_MINUTIAE), complex)
        for weights in groups:
            turn, shift, pairs, paired = alignment.align(
                ours, theirs, weights, *minutiae, similarity, scratch
            )
            agreed = agreement.measure(
                *minutiae[:2], own.points, *minutiae[2:], other.points, turn, shift, pairs, scratch
            )
            yield Alignment(turn, shift, pairs, paired + agreed, scratch)
