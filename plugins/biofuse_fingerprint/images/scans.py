"""A sample's pixels, also from WSQ, and the resolution at which they are read."""

from __future__ import annotations

import hashlib
import re
import struct
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from biofuse import Quality, Sample, SampleError
from biofuse_fingerprint import parameters, templates
from biofuse_fingerprint.images import resolution
from biofuse_fingerprint.images.lazy import lazy
from biofuse_fingerprint.java.importing import wsq_pixels

if TYPE_CHECKING:
    from biofuse_fingerprint.images.network import Features
    from biofuse_fingerprint.images.quality import Appearance

_WSQ, _WSQ_FRAME = b"\xff\xa0", b"\xff\xa2"
_DAMAGED_WSQ = "the WSQ image is truncated or damaged"
_SCANS: WeakKeyDictionary[Sample, Scan] = WeakKeyDictionary()
# A folder that names no traits is sorted by kind before it is extracted. Both steps need these.
_MEASURED: dict[object, _Measured] = {}


@dataclass(frozen=True)
class _Measured:
    survey: resolution.Survey
    appearances: dict[float, Appearance] = field(default_factory=dict)


@dataclass(frozen=True)
class Scan:
    """An image with square pixels."""

    grey: NDArray[np.uint8]
    #: As the user or the file states it, and as it is read.
    stated_dpi: float
    dpi: float
    survey: resolution.Survey
    #: False if nothing states it, or if the ridges have overruled what does.
    dpi_is_known: bool
    #: Those that have been measured of this image, by the resolution that it was read at.
    _appearances: dict[float, Appearance]

    @lazy
    def reduced(self) -> tuple[NDArray[np.uint8], float]:
        """Extraction works at 500 dpi, but takes many bytes for each pixel that it is given."""
        factor = int(self.dpi // 500)
        if factor < 2 or self.grey.size <= parameters.MOST_SQUARE_INCHES * 500**2:
            return self.grey, self.dpi
        return np.asarray(Image.fromarray(self.grey).reduce(factor)), self.dpi / factor

    @lazy
    def features(self) -> Features:
        from biofuse_fingerprint.images.network import Features  # It imports OpenCV.

        return Features.of(*self.reduced)

    @property
    def appearance(self) -> Appearance:
        from biofuse_fingerprint.images.quality import appearance

        if self.dpi not in self._appearances:
            self._appearances[self.dpi] = appearance(*self.reduced)
        return self._appearances[self.dpi]

    @lazy
    def quality(self) -> Quality:
        from biofuse_fingerprint.images.quality import quality

        return quality(self.appearance, self.features)

    def shows_print(self, sample: Sample) -> bool | None:
        """None for a featureless image."""
        from biofuse_fingerprint.images.quality import is_fingerprint, is_smudged_print

        if (fits := is_wsq(sample) or is_fingerprint(self.appearance, sample.rgb)) is False:
            return is_smudged_print(self.appearance, self.features, sample.rgb)
        return fits

    @property
    def remark(self) -> str | None:
        if self.survey.dpi == self.stated_dpi:
            return None
        if self.dpi == self.survey.dpi:
            return (
                f"its ridges show about {self.dpi:g} dpi and not {self.stated_dpi:g}, so it was "
                f"read at {self.dpi:g}; set --dpi if that is wrong"
            )
        return (
            f"its ridges suggest about {self.survey.dpi:g} dpi, but it was read at {self.dpi:g}; "
            "at the wrong resolution a print matches nobody, so check --dpi"
        )


def image_of(sample: Sample) -> tuple[NDArray[np.uint8], float] | None:
    """Its pixels and resolution; None if it holds minutiae and no image."""
    if sample.data.startswith((templates.RECORD, templates.NATIVE)):
        return None
    scan = scan_of(sample)
    _check_size(scan.grey.size, scan.dpi)
    return scan.reduced


def scan_of(sample: Sample) -> Scan:
    """The matcher, the refiner and the readers all take an image's resolution from here."""
    if sample not in _SCANS:
        grey, known = _wsq(sample) if is_wsq(sample) else (sample.grey(), sample.known_dpi)
        key, stated = (hashlib.sha256(sample.data).digest(), sample.stated_dpi, known), known or 500
        if len(_MEASURED) >= parameters.REMEMBERED_IMAGES:
            _MEASURED.clear()
        measured = _MEASURED.get(key) or _Measured(resolution.survey(grey, known))
        survey = _MEASURED.setdefault(key, measured).survey
        if sample.box:
            # It was cut from a larger image, whose resolution was measured on more ridges.
            survey = replace(survey, dpi=stated)
        dpi = sample.given_dpi or survey.dpi
        _SCANS[sample] = Scan(grey, stated, dpi, survey, dpi == known, measured.appearances)
    return _SCANS[sample]


def stored_size(sample: Sample) -> tuple[int, int]:
    """An image's width and height, from its header."""
    if not is_wsq(sample):
        return sample.size
    data, at = sample.data, len(_WSQ)
    try:
        while data[at : at + 2] != _WSQ_FRAME:
            at += 2 + struct.unpack_from(">H", data, at + 2)[0]
        height, width = struct.unpack_from(">HH", data, at + 6)
    except struct.error:
        raise SampleError(_DAMAGED_WSQ, cause="unreadable") from None
    return width, height


def is_wsq(sample: Sample) -> bool:
    return sample.data.startswith(_WSQ)


def _check_size(pixels: int, dpi: float) -> None:
    if pixels / dpi**2 > parameters.MOST_SQUARE_INCHES:
        raise SampleError(
            f"at {dpi:g} dpi it is over the limit of {parameters.MOST_SQUARE_INCHES} square "
            "inches for a fingerprint; crop it, or set --dpi",
            cause="wrong_kind",
        )


def _wsq(sample: Sample) -> tuple[NDArray[np.uint8], float]:
    """By the decoder that SourceAFIS ships, once the header has shown that the image fits."""
    tagged = re.search(rb"\nPPI (\d{3,4})\n", sample.data[:2000])
    tag = int(tagged[1]) if tagged and int(tagged[1]) >= 250 else 500
    across, down = sample.stated_dpi or (tag, tag)
    dpi, (width, height) = sample.given_dpi or across, stored_size(sample)
    square_height = max(1, round(height * across / down))
    _check_size(width * max(height, square_height), dpi)
    if len(decoded := wsq_pixels(sample.data)) != width * height or not decoded:
        raise SampleError(_DAMAGED_WSQ, cause="unreadable")
    image = Image.frombytes("L", (width, height), decoded)
    return np.asarray(image.resize((width, square_height))), dpi
