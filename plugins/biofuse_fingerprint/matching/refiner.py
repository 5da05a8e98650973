"""The `ridges` refiner."""

from __future__ import annotations

import math

from biofuse import Calibration, Matcher, Picture, Sample, SampleError
from biofuse_fingerprint import parameters, pictures, templates
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.matching.evidence import PreparedPrint
from biofuse_fingerprint.matching.ridge_map import ridge_map
from biofuse_fingerprint.matching.scorer import RidgeTemplate, Scorer


class Ridges(Matcher):
    """Refines sourceafis, by an elastic alignment and the ridges themselves. A score is −ln FMR."""

    name = "ridges"
    version = "1"
    kind = "fingerprint"
    refines = "sourceafis"
    shortlist_size = parameters.SHORTLIST_SIZE
    suffixes = templates.SUFFIXES
    thread_safe = True
    # Training scales the score so that an impostor passes s with a chance of exp(−s).
    calibration = Calibration(
        slope=1,
        intercept=0,
        impostor_decay=1,
        miss_rate=0.006,
        impostor_level=math.log(10_000),
        base_weight=0,
        fpir_weight=parameters.REFINER_FPIR_WEIGHT,
        shortlisted_share=parameters.CALIBRATED_SHARE,
    )

    def __init__(self) -> None:
        self._scorer = Scorer(self.name)

    def extract(self, sample: Sample) -> RidgeTemplate:
        raise SampleError("ridges finds no minutiae itself; it needs those of sourceafis")

    def extract_from(self, sample: Sample, base: bytes) -> RidgeTemplate:
        """The map is from the image or, if the sample is one of these templates, as that has it."""
        if sample.data.startswith(templates.NATIVE):
            ridges = templates.split_native(sample.data)[1]
        else:
            ridges = ridge_map(scans.scan_of(sample)) if scans.image_of(sample) else None
        return RidgeTemplate(templates.with_ridges(base, ridges))

    def prepare(self, template: RidgeTemplate) -> PreparedPrint:
        return PreparedPrint(template.print)

    def score(self, probe: PreparedPrint, template: RidgeTemplate) -> float:
        return self._scorer.score(probe, template.print)

    def dump(self, template: RidgeTemplate) -> bytes:
        return template.data

    def load(self, data: bytes) -> RidgeTemplate:
        return RidgeTemplate(data)

    def picture(self, template: RidgeTemplate | None, sample: Sample | None) -> Picture | None:
        return pictures.picture(template.data if template else None, sample)

    def matched_marks(self, probe: RidgeTemplate, template: RidgeTemplate) -> list[tuple[int, int]]:
        return pictures.matched_marks(probe.data, template.data)
