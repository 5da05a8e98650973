"""The `mirror` refiner."""

from __future__ import annotations

import json
from importlib.resources import files

import numpy as np

from biofuse import Calibration, Quality, Sample
from biofuse_face import parameters
from biofuse_face.matcher import Face, Vector

#: The mean embedding, written by `python -m tools.train_faces`.
MEAN_FILE = files("biofuse_face") / "mean.json"


class Mirror(Face):
    """Refines face, by averaging with the mirrored photo and taking out what all faces share."""

    name = "mirror"
    refines = "face"
    shortlist_size = parameters.SHORTLIST_SIZE
    # From `python -m tools.train_faces`. The line is that of `face`, moved with the impostors.
    calibration = Calibration(
        slope=35,
        intercept=-8.8,
        impostor_decay=0.024,
        impostor_level=0.36,
        base_weight=0,
        fpir_weight=parameters.REFINER_FPIR_WEIGHT,
    )

    def __init__(self) -> None:
        super().__init__()
        self.version += "+mean-1"
        self._mean = np.array(json.loads(MEAN_FILE.read_text("utf-8")), np.float32)

    def extract(self, sample: Sample) -> Vector:
        return self.extract_from(sample, self.dump(super().extract(sample)))

    def extract_from(self, sample: Sample, base: bytes) -> Vector:
        mirrored = self._networks().embed(np.ascontiguousarray(self._aligned(sample)[:, ::-1]))
        return _unit(_unit(self.load(base) + mirrored) - self._mean)

    def assess_quality(self, sample: Sample, template: Vector) -> Quality | None:
        return None


def _unit(vector: Vector) -> Vector:
    return vector / np.linalg.norm(vector)
