"""A template's sketch: for each minutia, where its nearest neighbours lie, as table keys.

A sketch is 16-bit words: `MARK`, and then eight for each minutia. A word's upper 13 bits are the
key of one neighbour. The lower three bits of the eight words together are the minutia's x, y and
direction, a byte each. The minutiae are dealt into `PARTS`, each of which covers the whole print.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from biofuse import Minutiae
from biofuse_fingerprint import parameters

NEIGHBOURS = 8
# An edge to a neighbour is binned by its length in pixels at 500 dpi, its bearing, and the turn
# between the two minutiae's directions. None of them changes when the finger moves or rotates.
SHORTEST, LENGTH_STEP = 8.0, 9.0
LENGTHS, BEARINGS, TURNS = 12, 24, 20
NO_EDGE = LENGTHS * BEARINGS * TURNS
MOST_MINUTIAE = 128
MARK, KEY_SHIFT, PARTS = 0xFFFF, 3, 4
#: Pixels in one step of a stored position, and steps in a turn.
PLACE_STEP, DIRECTION_STEPS = 4, 256

Words = NDArray[np.uint16]
Floats = NDArray[np.floating[Any]]


def points(minutiae: Minutiae) -> Floats:
    """x, y, direction and weight of each minutia, the central ones first."""
    from biofuse_fingerprint.matching import edges  # Importing numba takes half a second.

    return edges.central_first(columns(minutiae))


def columns(minutiae: Minutiae) -> Floats:
    """A weight is from 0 to 1, by the extractor's confidence."""
    confidences = list(minutiae.confidences) or [parameters.USUAL_CONFIDENCE] * len(minutiae.types)
    own = np.array([minutiae.x, minutiae.y, minutiae.directions, confidences], float)
    np.minimum(own[3] / parameters.FULL_CONFIDENCE, 1, out=own[3])
    return own


def sketch(points: Floats) -> bytes:
    from biofuse_fingerprint.matching import edges

    return edges.encode(edges.keys(points), points).astype("<u2", copy=False).tobytes()
