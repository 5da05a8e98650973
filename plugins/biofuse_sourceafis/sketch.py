"""A template's sketch: for each minutia, where its nearest neighbours lie, as table keys."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cbor2
import numpy as np
from numpy.typing import NDArray

NEIGHBOURS = 8
# An edge to a neighbour is binned by its length in pixels at 500 dpi, its bearing, and the turn
# between the two minutiae's directions. None of them changes when the finger moves or rotates.
SHORTEST, LENGTH_STEP = 8.0, 9.0
LENGTHS, BEARINGS, TURNS = 12, 24, 20
NO_EDGE = LENGTHS * BEARINGS * TURNS
# A row of a sketch is the keys, then x, y and direction.
X, Y, DIRECTION = NEIGHBOURS, NEIGHBOURS + 1, NEIGHBOURS + 2
COLUMNS = NEIGHBOURS + 3
DIRECTION_STEPS = 1024
MOST_MINUTIAE = 128

Rows = NDArray[np.int16]
Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Edges:
    """Row i describes every minutia as seen from minutia i."""

    length: Floats
    bearing: Floats
    turn: Floats


def minutiae(template: bytes) -> Floats:
    """x, y and direction of each minutia of a serialised template, the central ones first."""
    fields = cbor2.loads(template)
    points = np.array([fields["positionsX"], fields["positionsY"], fields["directions"]], float).T
    remoteness = np.square(points[:, :2] - points[:, :2].mean(axis=0)).sum(axis=1)
    return points[np.argsort(remoteness, kind="stable")[:MOST_MINUTIAE]]


def edges(points: Floats) -> Edges:
    across, down, turn = (points[None, :, axis] - points[:, None, axis] for axis in range(3))
    length = np.hypot(across, down)
    length[length < SHORTEST] = np.inf
    bearing = np.arctan2(down, across) - points[:, None, 2]
    return Edges(length, bearing % (2 * np.pi), turn % (2 * np.pi))


def sketch(points: Floats) -> Rows:
    seen = edges(points)
    nearest = np.argsort(seen.length, axis=1, kind="stable")[:, :NEIGHBOURS]
    length, bearing, turn = (
        np.take_along_axis(values, nearest, axis=1)
        for values in (seen.length, seen.bearing, seen.turn)
    )
    ring = np.minimum((length - SHORTEST) / LENGTH_STEP, LENGTHS).astype(int)
    sector = (bearing * BEARINGS / (2 * np.pi)).astype(int) % BEARINGS
    twist = np.rint(turn * TURNS / (2 * np.pi)).astype(int) % TURNS
    rows = np.full((len(points), COLUMNS), NO_EDGE, dtype="<i2")
    rows[:, : nearest.shape[1]] = np.minimum((ring * BEARINGS + sector) * TURNS + twist, NO_EDGE)
    rows[:, [X, Y]] = points[:, :2]
    rows[:, DIRECTION] = np.rint(points[:, 2] * DIRECTION_STEPS / (2 * np.pi)) % DIRECTION_STEPS
    return rows
