"""Finding the patches of ridges in an image that holds more than one print."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from biofuse_fingerprint import parameters
from biofuse_fingerprint.images import quality
from biofuse_fingerprint.images.flow import blur, ridge_flow

Mask = NDArray[np.uint8]
Points = NDArray[np.float64]
#: Places an inch, on the grid that `quality.places` measures.
GRID = 62.5


@dataclass(frozen=True, eq=False)
class Patch:
    """A fingertip, a phalanx or a whole print. Lengths are in inches."""

    #: The x and y of each of its places.
    points: Points
    #: The direction of the ridges at each, as in `quality.Places`; 0 where none show.
    directions: NDArray[np.complex64]

    def __add__(self, other: Patch) -> Patch:
        return Patch(
            np.vstack([self.points, other.points]), np.hstack([self.directions, other.directions])
        )

    @property
    def area(self) -> float:
        return len(self.points) / GRID**2

    @cached_property
    def centre(self) -> Points:
        return np.asarray(self.points.mean(axis=0))

    @cached_property
    def outline(self) -> NDArray[np.float32]:
        """Its convex hull."""
        return np.asarray(cv2.convexHull(self.points.astype(np.float32)), np.float32)

    @property
    def sides(self) -> list[float]:
        """Of the smallest rectangle around it, the shorter first."""
        return sorted(cv2.minAreaRect(self.outline)[1])

    @property
    def ridge_share(self) -> float:
        return float(np.mean(self.directions != 0))

    @property
    def curvature(self) -> float:
        """From 0 for parallel ridges, as on a phalanx, to 1 for a whorl."""
        return float(1 - abs(self.directions.sum()) / (abs(self.directions).sum() + 1e-6))

    @property
    def elongation(self) -> complex:
        """Its angle is twice the long axis's, clockwise from upright. It is 0 for a circle."""
        x, y = (self.points - self.centre).T
        return complex(np.sum((-y + 1j * x) ** 2) / np.sum(x * x + y * y))

    def arch(self, lean: float) -> float:
        """Up to 1 if its ridges arch toward the tip of such a finger; below 0 if away from it."""
        across = (self.points - self.centre) @ axes(lean)[:, 0]
        slopes = -(self.directions * np.exp(-2j * lean)).imag
        return float(np.mean(np.sign(across) * slopes))

    def top(self, lean: float, length: float) -> Patch:
        down = self.upright(lean)[:, 1]
        return self.where(down < down.min() + length)

    def where(self, kept: NDArray[np.bool_]) -> Patch:
        return Patch(self.points[kept], self.directions[kept])

    def upright(self, lean: float) -> Points:
        """Its points, across and down a finger that leans clockwise by so many radians."""
        return self.points @ axes(lean)


def axes(lean: float) -> Points:
    """The columns point across and down a finger."""
    return np.array([[np.cos(lean), -np.sin(lean)], [np.sin(lean), np.cos(lean)]])


def patches(
    grey: NDArray[np.uint8], dpi: float, density: float, corner: ArrayLike = (0, 0)
) -> list[Patch]:
    """`density` is the share of places that must show ridges. `corner` is the x and y, in pixels,
    of `grey` within a larger image.
    """
    if min(grey.shape) < parameters.LEAST_PATCH_RADIUS * 2 * dpi:
        return []
    at = quality.places(ridge_flow(grey, dpi))
    shows = at.shows_ridges & (at.contrast > parameters.LEAST_PATCH_CONTRAST)
    labels = _separated(_ridge_mask(at.contrast, shows, density))
    inches = np.array(grey.shape[::-1]) / dpi / labels.shape[::-1]
    directions, found = at.direction * shows, []
    for label in range(1, labels.max() + 1):
        down, across = np.nonzero(labels == label)
        points = (np.c_[across, down] + 0.5) * inches + np.divide(corner, dpi)
        found.append(Patch(points, directions[down, across]))
    return [patch for patch in found if patch.area >= parameters.LEAST_PATCH_AREA]


def _ridge_mask(contrast: NDArray[np.float32], shows: NDArray[np.bool_], density: float) -> Mask:
    # Against the contrast nearby, so that a faint finger counts and a narrow gap does not.
    inked = contrast > parameters.EDGE_CONTRAST * cv2.dilate(blur(contrast, 1.5), _disc(4))
    inked &= contrast > parameters.LEAST_PATCH_CONTRAST
    dense = blur((inked & shows).astype(np.float32), 3) > density
    mask = (inked & dense).astype(np.uint8)
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for number, outline in enumerate(outlines):
        is_hole = nesting[0, number, 3] >= 0
        if is_hole and cv2.contourArea(outline) < parameters.LARGEST_HOLE * GRID**2:
            cv2.drawContours(mask, [outline], 0, 1, cv2.FILLED)
    # This removes lines, letters and handwriting.
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, _disc(4)), np.uint8)


def _separated(mask: Mask) -> NDArray[np.int32]:
    """A number for each patch. Patches that touch are cut where the mask narrows."""
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    peaks = (depth == cv2.dilate(depth, _disc(4))) & (depth >= parameters.LEAST_PATCH_RADIUS * GRID)
    labels, count = np.zeros(mask.shape, np.int32), 0
    for peak in sorted(map(tuple, np.argwhere(peaks)), key=lambda peak: -depth[peak]):
        if not labels[peak] and count < parameters.MOST_PATCHES:
            deep = (depth >= parameters.NECK_WIDTH * depth[peak]).astype(np.uint8)
            cv2.floodFill(deep, None, (int(peak[1]), int(peak[0])), 2)
            if not labels[deep == 2].any():
                labels[deep == 2] = count = count + 1
    # Each patch then grows outward, deepest places first.
    grown = labels.astype(np.uint8)
    for level in [*range(int(depth.max()), 0, -1), *[1] * 6]:
        for _ in range(2):
            np.copyto(grown, cv2.dilate(grown, _disc(1)), where=(grown == 0) & (depth >= level))
    return grown.astype(np.int32)


def _disc(radius: int) -> Mask:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2), np.uint8)
