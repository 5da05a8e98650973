"""Synthetic templates to fill a gallery, with the statistics of real prints.

Each takes its outline, ridge flow and any ridge map from the mirror image of a real print, which
is stretched a little. Its minutiae are then laid anew along that flow. So a distractor is nobody's
mate, and neither are two of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from biofuse_fingerprint import templates
from biofuse_fingerprint.matching.ridge_map import CELL, RidgeMap

#: Places are complex numbers, in pixels at 500 dpi.
Points = NDArray[Any]
#: Pixels: how far a minutia moves, the room that it needs, the distance within which minutiae move
#: together, and that over which their directions give the flow.
_SCATTER, _APART, _CLUSTER, _FLOW_RADIUS = 24.0, 32.0, 10.0, 20.0
#: How much wider, squared, the neighbourhood is that votes on a direction; and the vote's noise.
_WIDER, _DOUBT = 8.0, 0.3
#: Places tried for each minutia, and the standard deviation of each term of the stretch.
_TRIES, _STRETCH = 5, 0.05
#: Where a distractor's middle lies, in cells of a ridge map.
_MIDDLE = 40


class Distractors:
    def __init__(self, donors: Sequence[bytes], variety: float = 1.0) -> None:
        """With more `variety`, two of one donor are less alike, and all are a little easier."""
        self._variety = variety
        self._donors = [_Donor(donor) for donor in donors]

    def template(self, seed: int) -> bytes:
        """In SourceAFIS's own serialised form, followed by any ridge map."""
        rng = np.random.default_rng(seed)
        donor = self._donors[rng.integers(len(self._donors))]
        places, directions = donor.laid_anew(rng, self._variety * _SCATTER)
        linear = np.diag([-1, 1]) @ (np.eye(2) + rng.normal(0, self._variety * _STRETCH, (2, 2)))
        x, y = np.rint(linear @ [places.real, places.imag] + 2 * CELL * _MIDDLE).astype(int)
        across, down = linear @ [np.cos(directions), np.sin(directions)]
        turned = np.minimum(np.arctan2(down, across) % (2 * np.pi), 6.283)
        minutiae = replace(donor.minutiae, x=x.tolist(), y=y.tolist(), directions=turned.tolist())
        return templates.with_ridges(templates.encode(minutiae), donor.ridges_under(linear))


class _Donor:
    def __init__(self, template: bytes) -> None:
        self.minutiae, self._ridges = (
            templates.decode(template),
            templates.split_native(template)[1],
        )
        places = np.array(self.minutiae.x) + 1j * np.array(self.minutiae.y)
        self._middle = places.mean()
        self._places = (places - self._middle).astype(np.complex64)
        self._directions = np.array(self.minutiae.directions)
        # Close minutiae, such as the two ends of a broken ridge, stay together.
        self._leaders = (np.abs(places[:, None] - places) < _CLUSTER).argmax(axis=1)
        self._earlier = np.where(np.tri(len(places), k=-1), 0, np.inf).astype(np.float32)

    def laid_anew(self, rng: np.random.Generator, scatter: float) -> tuple[Points, Points]:
        places, directions, leaders = self._places, self._directions, self._leaders
        steps = rng.standard_normal((_TRIES, 2 * len(places)), np.float32).view(np.complex64)
        tries = places + scatter * steps
        tries *= places.std() / tries.std()
        moved = tries[0]
        # Real minutiae keep apart, so one that has no room tries another place.
        for other in tries[1:]:
            crowded = (np.abs(moved[:, None] - moved) + self._earlier).min(axis=1) < _APART
            moved = np.where(crowded, other, moved)
        squares = (np.abs(moved[:, None] - places) / _FLOW_RADIUS) ** 2
        nearness = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
        flow = np.arctan2(nearness @ np.sin(2 * directions), nearness @ np.cos(2 * directions)) / 2
        # A minutia points either way along the flow, and mostly as the donor's around it do.
        agreeing = (np.cos(flow[:, None] - directions) * np.exp(-squares / _WIDER)).sum(axis=1)
        flow += np.pi * (agreeing < rng.logistic(0, _DOUBT, len(flow)))
        turn = (flow - directions)[leaders]
        return moved[leaders] + (places - places[leaders]) * np.exp(1j * turn), directions + turn

    def ridges_under(self, linear: Points) -> RidgeMap | None:
        """The directions are only mirrored, since a stretch turns them little."""
        if (ridges := self._ridges) is None:
            return None
        rows, columns = ridges.clarity.shape
        middle = np.array([self._middle.real, self._middle.imag]) / (2 * CELL)
        middle -= ridges.left, ridges.top
        corner = np.rint([columns - middle[0], middle[1]])

        def moved(image: Points, side: int) -> Points:
            shift = side * corner - 0.5 - linear @ (side * middle - 0.5)
            size = side * columns, side * rows
            return cv2.warpAffine(
                image, np.column_stack([linear, shift]), size, None, cv2.INTER_NEAREST
            )

        left, top = (_MIDDLE - corner).astype(int).tolist()
        return RidgeMap(
            left, top, moved(ridges.bits, CELL), -moved(ridges.normal, 1), moved(ridges.clarity, 1)
        )
