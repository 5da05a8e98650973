"""The `face` matcher."""

from __future__ import annotations

import hashlib
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from biofuse import (
    Calibration,
    EmbeddingMatcher,
    InstancePool,
    Picture,
    Quality,
    Sample,
    SampleError,
    VectorSpace,
)
from biofuse_face import models, parameters

if TYPE_CHECKING:
    from biofuse_face.networks import Detection, Networks

Vector = NDArray[np.float32]
# Where the faces are in the latest photos, since kind, quality and the refiner all need that.
_DETECTIONS: dict[object, Detection] = {}
_LENGTHS: WeakKeyDictionary[Sample, float] = WeakKeyDictionary()
_TURNS: dict[float, str] = {1: "90° anticlockwise", 2: "180°", 3: "90° clockwise"}
_TURNS |= {0.5: "45° anticlockwise", 3.5: "45° clockwise"}


class Face(EmbeddingMatcher):
    """Faces, by YuNet and SFace. A score is a cosine: about 0.1 for impostors, 0.65 for mates."""

    name = "face"
    kind = "face"
    default = True
    thread_safe = True
    # Fitted on Labeled Faces in the Wild.
    calibration = Calibration(
        slope=35, intercept=-11, mate_mean=0.64, mate_spread=0.12, impostor_decay=0.027
    )
    vector_space = VectorSpace(length=128, mate_mean=5.5, mate_spread=1.5)

    def __init__(self) -> None:
        self._files = models.locate(models.DETECTOR), models.locate(models.RECOGNISER)
        checksums = models.DETECTOR.files | models.RECOGNISER.files
        self.version = "yunet-{:.8}+sface-{:.8}".format(*(checksums[f.name] for f in self._files))

    def is_of_kind(self, sample: Sample) -> bool | None:
        return bool(len(self._detection(sample).faces))

    def embed(self, sample: Sample) -> Vector:
        aligned = self._aligned(sample)
        faces, turns, _ = self._detection(sample)
        note_turns(sample, turns)
        if len(faces) > 1:
            sample.note(f"{len(faces)} faces; took the one that is dominant by size and position")
        with self._networks() as networks:
            vector = networks.embed(aligned)
        _LENGTHS[sample] = float(np.linalg.norm(vector))
        return vector

    def assess_quality(self, sample: Sample, template: Vector) -> Quality | None:
        from biofuse_face.quality import measures, quality  # It imports OpenCV.

        if sample not in _LENGTHS:
            self.extract(sample)
        face, aligned = self._face(sample), self._aligned(sample)
        return quality(measures(face, aligned, sample.rgb(), _LENGTHS[sample]))

    def detect_all(self, sample: Sample) -> Detection:
        """Also the small faces of a group."""
        with self._networks() as networks:
            return networks.detect(sample.rgb(), thorough=True)

    def _networks(self) -> AbstractContextManager[Networks]:
        return _pool(*self._files).one()

    def _detection(self, sample: Sample) -> Detection:
        key = hashlib.sha256(sample.data).digest(), sample.stated_dpi
        if (found := _DETECTIONS.get(key)) is None:
            if len(_DETECTIONS) >= parameters.REMEMBERED_DETECTIONS:
                _DETECTIONS.clear()
            with self._networks() as networks:
                found = self._without_copy(sample, networks.detect(sample.rgb()), networks)
            _DETECTIONS[key] = found
        return found

    def _without_copy(self, sample: Sample, found: Detection, networks: Networks) -> Detection:
        """An identity card repeats its portrait, smaller and fainter, often nearer the middle."""
        if len(found.faces) < 2:
            return found
        both = np.argsort(-(weights := _weights(found.faces, *found.size)))[:2]
        first, second = found.faces[both]
        if weights[both[0]] >= parameters.DOMINANCE * weights[both[1]] and first[2] >= second[2]:
            return found
        crops = [networks.align(sample.rgb(), face, found.turns) for face in (first, second)]
        if (
            self.score(*(self.unit(networks.embed(crop)) for crop in crops))
            < parameters.SAME_PORTRAIT
        ):
            return found
        copy = both[np.argmin([first[2] * crops[0].std(), second[2] * crops[1].std()])]
        return found._replace(faces=np.delete(found.faces, copy, axis=0))

    def _face(self, sample: Sample) -> Vector:
        found = self._detection(sample)
        return dominant(found.faces, *found.size)

    def _aligned(self, sample: Sample, *, refined: bool = False) -> NDArray[np.uint8]:
        face, turns = self._face(sample), self._detection(sample).turns
        with self._networks() as networks:
            return networks.align(sample.rgb(), face, turns, refined=refined)

    def picture(self, template: Vector | None, sample: Sample | None) -> Picture | None:
        return Picture(self._aligned(sample)) if sample else None


@cache
def _pool(detector: Path, recogniser: Path) -> InstancePool[Networks]:
    from biofuse_face.networks import Networks  # It imports OpenCV.

    return InstancePool(partial(Networks, detector, recogniser))


def note_turns(sample: Sample, turns: float) -> None:
    if turns:
        sample.note(f"the photo was not upright; turned it by {_TURNS[turns]}")


def dominant(faces: Vector, width: int, height: int) -> Vector:
    """The face whose area, discounted by its distance from the centre, clearly leads."""
    if not len(faces):
        raise SampleError("no face found", cause="wrong_kind")
    weights = _weights(faces, width, height)
    order = np.argsort(-weights)
    if len(faces) > 1 and weights[order[0]] < parameters.DOMINANCE * weights[order[1]]:
        raise SampleError(f"{len(faces)} faces, and none dominates; crop the photo to one")
    return faces[order[0]]


def _weights(faces: Vector, width: int, height: int) -> Vector:
    offsets = (faces[:, :2] + faces[:, 2:4] / 2) / (width, height) - 0.5
    return (
        faces[:, 2]
        * faces[:, 3]
        * np.exp(-np.square(offsets / parameters.CENTRE_RADIUS).sum(axis=1))
    )
