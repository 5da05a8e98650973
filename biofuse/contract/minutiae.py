"""A fingerprint's minutiae, whichever extractor found them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Minutiae:
    """Places are pixels at 500 dpi, from the top left of an image of this size."""

    width: int
    height: int
    x: Sequence[int]
    y: Sequence[int]
    #: In radians, clockwise from x.
    directions: Sequence[float]
    #: For each, "E" for a ridge ending or "B" for a bifurcation.
    types: str
    #: For each, from 1 to 100, how sure the extractor is of it. Empty if it does not say.
    confidences: Sequence[int] = ()
