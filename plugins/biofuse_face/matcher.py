"""The `face` matcher."""

from __future__ import annotations

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from biofuse import Calibration, Matcher, Sample, SampleError
from biofuse_face import models, parameters

Vector = NDArray[np.float32]


class Face(Matcher):
    """Faces, by YuNet and SFace. A score is a cosine: about 0.1 for impostors, 0.65 for mates."""

    name = "face"
    kind = "face"
    default = True
    thread_safe = True
    # Fitted on Labeled Faces in the Wild.
    calibration = Calibration(
        slope=35, intercept=-11, mate_mean=0.64, mate_spread=0.12, impostor_decay=0.027
    )

    def __init__(self) -> None:
        self._files = models.locate(models.DETECTOR), models.locate(models.RECOGNISER)
        checksums = models.DETECTOR.files | models.RECOGNISER.files
        self.version = "yunet-{:.8}+sface-{:.8}".format(*(checksums[f.name] for f in self._files))
        self._thread = threading.local()

    def extract(self, sample: Sample) -> Vector:
        from biofuse_face.networks import Networks  # It imports OpenCV.

        if not hasattr(self._thread, "networks"):
            self._thread.networks = Networks(*self._files)
        rgb = sample.rgb()
        faces = self._thread.networks.detect(rgb)
        face = dominant(faces, *rgb.shape[1::-1])
        if len(faces) > 1:
            sample.note(f"{len(faces)} faces; took the one that is dominant by size and position")
        return self._thread.networks.embed(rgb, face)

    def score(self, probe: Vector, template: Vector) -> float:
        return float(probe @ template)

    def pack(self, templates: Sequence[Vector]) -> Vector:
        return np.array(templates)

    def score_many(self, probe: Vector, packed: Vector) -> Vector:
        return packed @ probe

    def dump(self, template: Vector) -> bytes:
        return template.astype("<f4").tobytes()

    def load(self, data: bytes) -> Vector:
        return np.frombuffer(data, "<f4")


def dominant(faces: Vector, width: int, height: int) -> Vector:
    """The face whose area, discounted by its distance from the centre, clearly leads."""
    if not len(faces):
        raise SampleError("no face found")
    offsets = (faces[:, :2] + faces[:, 2:4] / 2) / (width, height) - 0.5
    weights = (
        faces[:, 2]
        * faces[:, 3]
        * np.exp(-np.square(offsets / parameters.CENTRE_RADIUS).sum(axis=1))
    )
    order = np.argsort(-weights)
    if len(faces) > 1 and weights[order[0]] < parameters.DOMINANCE * weights[order[1]]:
        raise SampleError(f"{len(faces)} faces, and none dominates; crop the photo to one")
    return faces[order[0]]
