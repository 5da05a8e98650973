"""The `sourceafis` matcher."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from biofuse import Calibration, Minutiae, Sample, SampleError
from biofuse_fingerprint import geometry, parameters, templates
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.java import importing, jars, jvm
from biofuse_fingerprint.java.jvm import HEAP, sourceafis
from biofuse_fingerprint.matcher import MinutiaeMatcher
from biofuse_fingerprint.matching.screen import TwoStageScreen


class Template:
    """Building the Java object costs five scores, so it is left to the thread that scores."""

    __slots__ = ("_java", "data", "screen_probe")

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._java: Any = None
        self.screen_probe: Any = None

    @property
    def minutiae(self) -> Minutiae:
        return templates.decode(self.data)

    @property
    def indexed(self) -> Minutiae:
        return self.minutiae

    @property
    def java(self) -> Any:
        if self._java is None:
            HEAP.collect_if_due()
            self._java = sourceafis("FingerprintTemplate")(self.data)
        return self._java


class SourceAfis(MinutiaeMatcher):
    """Fingerprints, by SourceAFIS. Impostors score about 3, and 1 in 10,000 passes 35."""

    name = "sourceafis"
    version = jars.VERSION
    thread_safe = True
    # Fitted on NIST's MINEX inked cards, where one mate in five is too poor to match.
    calibration = Calibration(
        slope=0.235,
        intercept=-2.5,
        mate_mean=100,
        mate_spread=80,
        impostor_decay=4.2,
        miss_rate=0.025,
    )

    def __init__(self) -> None:
        jvm.start()
        self.screen = TwoStageScreen()

    def extract(self, sample: Sample) -> Template:
        template = Template(_extracted(sample))
        self.check_count(sample, template.minutiae)
        return template

    def prepare(self, template: Template) -> Any:
        return sourceafis("FingerprintMatcher")(template.java).match

    def score(self, probe: Any, template: Template) -> float:
        return float(probe(template.java))

    def load(self, data: bytes) -> Template:
        return Template(data)

    def mirror(self, template: Template) -> Template:
        return Template(templates.encode(geometry.mirrored(template.minutiae)))


def _extracted(sample: Sample) -> bytes:
    if (image := scans.image_of(sample)) is None:
        data, found = importing.minutiae_of(sample)
        return templates.encode(replace(found, confidences=())) if found.confidences else data
    grey, dpi = image
    if remark := scans.scan_of(sample).remark:
        sample.note(remark)
    if min(grey.shape) * 500 / dpi < 32:
        raise SampleError("too small to hold a fingerprint")
    HEAP.collect_if_due()
    options = sourceafis("FingerprintImageOptions")().dpi(float(dpi))
    decoded = sourceafis("FingerprintImage")(*grey.shape[::-1], grey.tobytes(), options)
    template = bytes(sourceafis("FingerprintTemplate")(decoded).toByteArray())
    return _without_marks(template, scans.scan_of(sample))


def _without_marks(template: bytes, scan: scans.Scan) -> bytes:
    """SourceAFIS finds minutiae in writing too, by which strangers' scans of one form would match.

    The template of a scan without such marks stays as SourceAFIS made it.
    """
    found = templates.decode(template)
    x, y = np.array([found.x, found.y], int)
    if all(scan.features.are_outside(x, y, far).sum() < count for count, far in parameters.MARKS):
        return template
    return templates.encode(geometry.only(found, (~scan.features.are_outside(x, y, 0)).tolist()))
