"""Cutting a print out of a larger image, as a part of its sample. Lengths are in inches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from biofuse import Sample
from biofuse_fingerprint import parameters
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.splitting.segmentation import GRID, Patch, Points, axes


@dataclass(frozen=True)
class Cut:
    """A rectangle that leans clockwise by so many radians."""

    centre: Points
    size: Points
    lean: float
    #: Prints that may reach into it, and are painted over.
    neighbours: Sequence[Patch] = ()

    @classmethod
    def around(cls, patch: Patch, lean: float, prints: Sequence[Patch]) -> Cut:
        if abs(lean) < np.radians(parameters.LEAST_LEAN):
            lean = 0.0
        points = patch.upright(lean)
        size = np.maximum(np.ptp(points, axis=0) + 2 * parameters.CUT_MARGIN, parameters.LEAST_CUT)
        centre = axes(lean) @ (points.min(axis=0) + points.max(axis=0)) / 2
        return cls(centre, size, lean, [other for other in prints if other is not patch])

    @classmethod
    def of_polygon(cls, corners: Points) -> Cut:
        """It leans as the polygon's sides do, by under 45°."""
        degrees = cv2.minAreaRect(corners.astype(np.float32))[2]
        lean = np.radians((degrees + 45) % 90 - 45)
        points = corners @ axes(lean)
        centre = axes(lean) @ (points.min(axis=0) + points.max(axis=0)) / 2
        return cls(centre, np.ptp(points, axis=0), lean)

    def holds(self, point: Points) -> bool:
        return bool((abs((point - self.centre) @ axes(self.lean)) < self.size / 2).all())

    def part(self, sample: Sample, label: str, trait: str) -> Sample:
        scan, turn = scans.scan_of(sample), axes(self.lean)
        size = np.rint(self.size * scan.dpi).astype(int)
        # On a whole pixel, so that a print that is already upright is copied exactly.
        corner = np.rint(self.centre * scan.dpi - turn @ size / 2)
        corners = corner + np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * size @ turn.T
        whole = scan.grey.shape[::-1]
        start, end = (np.rint(np.clip(ends, 0, whole)) for ends in (corners.min(0), corners.max(0)))
        source = scan.grey[int(start[1]) : int(end[1]), int(start[0]) : int(end[0])]
        ground = int(np.quantile(source, 0.9))
        grey = cv2.warpAffine(
            source,
            np.c_[turn, corner - start],
            size.tolist(),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderValue=(ground,),
        )
        for other in self.neighbours:
            places = np.rint((other.points * scan.dpi - corner) @ turn).astype(int)
            for place in places[((places >= 0) & (places < size)).all(axis=1)].tolist():
                cv2.circle(grey, place, round(1.5 * scan.dpi / GRID), (ground,), cv2.FILLED)
        scale = stored_dpi(sample) / scan.dpi
        left, top, width, height = np.rint(np.r_[start * scale, (end - start) * scale]).tolist()
        box = int(left), int(top), int(width), int(height)
        return sample.part(np.asarray(grey, np.uint8), label, trait=trait, dpi=scan.dpi, box=box)


def stored_dpi(sample: Sample) -> Points:
    """Across and down, of the pixels in which its regions and its parts' boxes are given."""
    scan, stored = scans.scan_of(sample), scans.stored_size(sample)
    read = scan.grey.shape[::-1]
    # They differ if pixels were made square, or if EXIF turned the image.
    return scan.dpi * (np.ones(2) if sorted(stored) == sorted(read) else np.divide(stored, read))
