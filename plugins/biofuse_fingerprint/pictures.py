"""A print as an examiner sees it, at 500 dpi, and the minutiae that two prints share."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from biofuse import Picture, Sample
from biofuse_fingerprint import templates
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.matching import sketch
from biofuse_fingerprint.matching.evidence import PreparedPrint, Print
from biofuse_fingerprint.matching.ridge_map import CELL, RidgeMap

#: Pixels along a side. A record may state any size.
_LONGEST_SIDE = 2500
#: The grey level of an enrolled print's ridges, light enough for the marks to stand out.
_RIDGE_GREY = 150


def picture(template: bytes | None, sample: Sample | None) -> Picture | None:
    """On the sample's image if there is one, else on the template's ridge map, else on white."""
    image = scans.image_of(sample) if sample else None
    if template is None:
        return Picture(_at_500_dpi(*image)) if image else None
    data, ridges = templates.split_native(template)
    points = sketch.points(minutiae := templates.decode(data))
    marks = [(x, y, direction) for x, y, direction in points[:, :3].tolist()]
    if image:
        return Picture(_at_500_dpi(*image), marks)
    reach = np.maximum(points[:, :2].max(axis=0) + 20, (minutiae.width, minutiae.height))
    width, height = reach.clip(1, _LONGEST_SIDE).astype(int).tolist()
    ground = Image.new("L", (width, height), "white")
    if ridges:
        ground.paste(_ridges(ridges), (2 * CELL * ridges.left, 2 * CELL * ridges.top))
    return Picture(np.asarray(ground), marks)


def matched_marks(probe: bytes, template: bytes) -> list[tuple[int, int]]:
    first, second = (
        Print.of(templates.decode(templates.split_native(own)[0]), None)
        for own in (probe, template)
    )
    return PreparedPrint(first).pairs(second)


def _at_500_dpi(grey: NDArray[np.uint8], dpi: float) -> NDArray[np.uint8]:
    width, height = (max(round(side * 500 / dpi), 1) for side in grey.shape[::-1])
    return np.asarray(Image.fromarray(grey).resize((width, height), Image.Resampling.LANCZOS))


def _ridges(ridges: RidgeMap) -> Image.Image:
    clear = np.kron(ridges.clarity > 0, np.ones((CELL, CELL), bool))
    small = Image.fromarray(np.where(clear & (ridges.bits > 0), _RIDGE_GREY, 255).astype(np.uint8))
    return small.resize((2 * small.width, 2 * small.height), Image.Resampling.BICUBIC)
