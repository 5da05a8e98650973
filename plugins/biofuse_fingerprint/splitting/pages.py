"""The prints on a scanned page, or in any image that is larger than one print."""

from __future__ import annotations

from itertools import combinations

import cv2
import numpy as np

from biofuse import Sample
from biofuse_fingerprint import parameters
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.splitting import segmentation
from biofuse_fingerprint.splitting.cutting import Cut
from biofuse_fingerprint.splitting.hand import FINGERS, LEFT, RIGHT, Hand, label
from biofuse_fingerprint.splitting.segmentation import Patch

# Cells an inch, in the map of where to look.
_CELLS = 10


def prints(sample: Sample) -> list[Sample] | None:
    """None if it shows no print, or is an ordinary image of one."""
    scan = scans.scan_of(sample)
    square_inches = scan.grey.size / scan.dpi**2
    if square_inches > parameters.MOST_PAGE_SQUARE_INCHES:
        return None
    patches = _patches(scan)
    whole = [patch for patch in _joined(patches) if _is_print(patch)]
    if len(whole) < (1 if square_inches > parameters.PAGE_SQUARE_INCHES else 2):
        return None
    if scan.remark:
        sample.note(scan.remark)
    trait = sample.trait or "fingerprint"
    if cuts := _slap(patches):
        trait = "fingerprint"
        sample.note(
            "it looks like a slap, and its four fingers were taken as `fingerprint`; to have them "
            "labelled, give it the trait right_slap or left_slap"
        )
    else:
        cuts = [Cut.around(patch, 0, whole) for patch in _in_reading_order(whole)]
        if len(cuts) > 1:
            sample.note(f"it holds {len(cuts)} prints, which were taken as one person's")
    return [cut.part(sample, f"print {number}", trait) for number, cut in enumerate(cuts, 1)]


def _patches(scan: scans.Scan) -> list[Patch]:
    """On a page, only around the blocks that show ridges, which saves time and memory."""
    density = parameters.PAGE_RIDGE_DENSITY
    if scan.grey.size < parameters.DOCUMENT_PIXELS:
        return segmentation.patches(scan.grey, scan.dpi, density)
    cell = scan.dpi / _CELLS
    near = np.zeros([int(side / cell) + 1 for side in scan.grey.shape], np.uint8)
    for place in (scan.survey.places / cell).astype(int).tolist():
        cv2.circle(near, place, round(parameters.PRINT_REACH * _CELLS), (1,), cv2.FILLED)
    count, regions, boxes, _ = cv2.connectedComponentsWithStats(near)
    found = []
    for region in range(1, count):
        left, top, width, height = (boxes[region, :4] * cell).astype(int)
        window = scan.grey[top : top + height, left : left + width]
        for patch in segmentation.patches(window, scan.dpi, density, (left, top)):
            # Windows may overlap, and regions do not.
            across, down = (patch.centre * _CELLS).astype(int)
            if regions[down, across] == region:
                found.append(patch)
    return sorted(found, key=lambda patch: -patch.area)[: parameters.MOST_PATCHES]


def _joined(patches: list[Patch]) -> list[Patch]:
    """With the pieces of each print that a crease or a smudge has broken put together."""
    patches = list(patches)
    while pair := next((pair for pair in combinations(patches, 2) if _are_one(*pair)), None):
        patches = [patch for patch in patches if patch not in pair] + [pair[0] + pair[1]]
    return patches


def _are_one(first: Patch, second: Patch) -> bool:
    width, height = parameters.SINGLE_PRINT_SIZE
    if np.hypot(*(first.centre - second.centre)) > height / 2:
        return False
    both = first + second
    if np.less_equal(np.ptp(both.points, axis=0), parameters.FINGERTIP_SIZE).all():
        return True
    *own, joint = (cv2.contourArea(patch.outline) for patch in (first, second, both))
    fits = both.sides[0] <= width and both.sides[1] <= height
    return fits and joint <= parameters.ONE_PRINT_OUTLINE * sum(own)


def _is_print(patch: Patch) -> bool:
    least, most = parameters.PRINT_AREA
    return (
        least <= patch.area <= most
        and (
            patch.curvature >= parameters.PRINT_CURVATURE or patch.arch(0) >= parameters.PRINT_ARCH
        )
        and patch.ridge_share >= parameters.PRINT_RIDGE_SHARE
    )


def _slap(patches: list[Patch]) -> list[Cut]:
    """Its fingertips, if the patches are plainly one hand's four fingers."""
    if len(patches) > 3 * len(FINGERS):
        return []
    hand = Hand.of(patches)
    best = max((label(hand, side) for side in (RIGHT, LEFT)), key=lambda one: one.log_likelihood)
    if len(best.fingers) < len(FINGERS) or best.misfit > parameters.PLAIN_SLAP_MISFIT:
        return []
    return [
        Cut.around(tip, hand.lean_of(tip), hand.tips) for tip in hand.tips if tip in best.fingers
    ]


def _in_reading_order(patches: list[Patch]) -> list[Patch]:
    rows: list[list[Patch]] = []
    for patch in sorted(patches, key=lambda one: one.centre[1]):
        if not rows or patch.centre[1] > rows[-1][0].points[:, 1].max():
            rows.append([])
        rows[-1].append(patch)
    return [patch for row in rows for patch in sorted(row, key=lambda one: one.centre[0])]
