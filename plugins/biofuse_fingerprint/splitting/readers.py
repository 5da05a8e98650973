"""The readers of images with several prints. Each declines an ordinary file from its header."""

from __future__ import annotations

import re

from biofuse import Reader, Sample, SampleError
from biofuse_fingerprint import parameters
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.traits import SLAPS

_FINGER_TRAIT = re.compile(r"(^|_)(finger(print)?s?|thumb|index|middle|ring|little|pinky)(_|$)")


class Slaps(Reader):
    """The upright, labelled fingers of a right_slap, a left_slap or thumbs."""

    name = "slaps"

    def split(self, sample: Sample) -> list[Sample] | None:
        if sample.trait not in SLAPS:
            return None
        try:
            scans.stored_size(sample)
        except SampleError:
            if scans.is_wsq(sample):
                raise
            return None  # It may be another reader's container.
        from biofuse_fingerprint.splitting import slaps  # It imports OpenCV.

        return slaps.fingers(sample)


class Prints(Reader):
    """Each print on a scanned page, or in an image of several."""

    name = "prints"

    def split(self, sample: Sample) -> list[Sample] | None:
        if sample.box or (sample.trait and not _FINGER_TRAIT.search(sample.trait)):
            return None
        try:
            if _is_single(scans.stored_size(sample), 500):
                return None
            scan = scans.scan_of(sample)
        except SampleError:
            return None  # The matcher that it goes to says what is wrong.
        if not len(scan.survey.places) or _is_single(scan.grey.shape[::-1], scan.dpi):
            return None
        from biofuse_fingerprint.splitting import pages

        return pages.prints(sample)


def _is_single(size: tuple[int, ...], dpi: float) -> bool:
    """Whether an image of this width and height has room for only one print."""
    (width, height), (widest, highest) = size, parameters.SINGLE_PRINT_SIZE
    in_a_row = width > max(parameters.SINGLE_PRINT_ASPECT * height, 2 / 3 * widest * dpi)
    return width <= widest * dpi and height <= highest * dpi and not in_a_row
