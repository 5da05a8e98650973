"""The `ridges` refiner."""

from __future__ import annotations

import json
import math
from importlib.resources import files

import numpy as np

from biofuse import Calibration, Matcher, Picture, Sample, SampleError
from biofuse_fingerprint import parameters, pictures, templates
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.matching.evidence import MINUTIAE_ONLY, PreparedPrint, Print
from biofuse_fingerprint.matching.ridge_map import ridge_map

#: Written by `python -m tools.training.train_refiner`.
WEIGHTS_FILE = files("biofuse_fingerprint.matching") / "refiner.json"


class RidgeTemplate:
    """Minutiae, followed by a ridge map if the sample was an image."""

    __slots__ = ("_print", "data")

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._print: Print | None = None

    @property
    def print(self) -> Print:
        """Unpacked by the thread that first scores it."""
        if self._print is None:
            minutiae, ridges = templates.split_native(self.data)
            self._print = Print.of(templates.decode(minutiae), ridges)
        return self._print


class Ridges(Matcher):
    """Refines sourceafis, by an elastic alignment and the ridges themselves. A score is −ln FMR."""

    name = "ridges"
    version = "1"
    kind = "fingerprint"
    default = True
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
        # By the number of measures: an intercept, and then a weight for each.
        lines = json.loads(WEIGHTS_FILE.read_text("utf-8")).values()
        self._lines = {len(line) - 1: np.array(line) for line in lines}

    def extract(self, sample: Sample) -> RidgeTemplate:
        raise SampleError("ridges finds no minutiae itself; it needs those of sourceafis")

    def extract_from(self, sample: Sample, base: bytes) -> RidgeTemplate:
        """The map is from the image or, if the sample is one of these templates, as that has it."""
        if sample.data.startswith(templates.NATIVE):
            ridges = templates.split_native(sample.data)[1]
        else:
            ridges = ridge_map(*image) if (image := scans.image_of(sample)) else None
        return RidgeTemplate(templates.with_ridges(base, ridges))

    def prepare(self, template: RidgeTemplate) -> PreparedPrint:
        return PreparedPrint(template.print)

    def score(self, probe: PreparedPrint, template: RidgeTemplate) -> float:
        scores = map(self._combined, probe.measures(template.print))
        return max([parameters.LEAST_REFINER_SCORE, *scores])

    def _combined(self, measures: tuple[float, ...]) -> float:
        """Badly stretched skin can spoil the ridges' correlation, so the minutiae alone keep a
        small share of the false-match rate."""
        few, every = self._lines[len(MINUTIAE_ONLY)], self._lines[len(measures)]
        alone = float(few[0] + few[1:] @ measures[: len(MINUTIAE_ONLY)])
        if len(measures) == len(MINUTIAE_ONLY):
            return alone
        share, with_ridges = parameters.MINUTIAE_SHARE, float(every[0] + every[1:] @ measures)
        return max(alone + math.log(share), with_ridges + math.log1p(-share))

    def dump(self, template: RidgeTemplate) -> bytes:
        return template.data

    def load(self, data: bytes) -> RidgeTemplate:
        return RidgeTemplate(data)

    def picture(self, template: RidgeTemplate | None, sample: Sample | None) -> Picture | None:
        return pictures.picture(template.data if template else None, sample)

    def matched_marks(self, probe: RidgeTemplate, template: RidgeTemplate) -> list[tuple[int, int]]:
        return pictures.matched_marks(probe.data, template.data)
