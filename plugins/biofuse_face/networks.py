"""Finding faces in a photograph, and embedding one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from biofuse_face import parameters

Image = NDArray[Any]
#: Rows of x, y, width, height, five landmarks' x and y, and confidence.
Faces = NDArray[np.float32]


class Networks:
    """Not for sharing between threads."""

    def __init__(self, detector: Path, recogniser: Path) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._detector = cv2.FaceDetectorYN.create(
            str(detector), "", (320, 320), parameters.CONFIDENCE, parameters.OVERLAP
        )
        self._aligner = cv2.FaceRecognizerSF.create(str(recogniser), "")
        # FaceRecognizerSF.feature throws on the quantised model.
        self._recogniser = cv2.dnn.readNet(str(recogniser))

    def detect(self, rgb: Image) -> Faces:
        longest = max(rgb.shape[:2])
        scales = {min(1.0, side / longest) for side in parameters.SIDES}
        faces = np.concatenate([self._detect_at(rgb, scale) for scale in sorted(scales)])
        if not len(faces) and longest > parameters.SIDES[-1]:
            faces = self._detect_at(rgb, min(1.0, parameters.LAST_RESORT_SIDE / longest))
        kept = cv2.dnn.NMSBoxes(faces[:, :4].tolist(), faces[:, -1].tolist(), 0, parameters.OVERLAP)
        return faces[np.array(kept, dtype=int)]

    def align(self, rgb: Image, face: Faces) -> Image:
        """The face at 112 by 112 pixels, with its eyes and mouth where the recogniser expects."""
        # Aligning samples single pixels, which would alias a large face.
        scale = min(1.0, parameters.ALIGNED_FACE_WIDTH / float(face[2]))
        return self._aligner.alignCrop(_resized(rgb, scale), face * np.float32(scale))

    def embed(self, aligned: Image) -> NDArray[np.float32]:
        """A unit vector."""
        self._recogniser.setInput(cv2.dnn.blobFromImage(aligned), "data")
        vector = np.array(self._recogniser.forward(), dtype=np.float32).ravel()
        return vector / np.linalg.norm(vector)

    def _detect_at(self, rgb: Image, scale: float) -> Faces:
        bgr = cv2.cvtColor(_resized(rgb, scale), cv2.COLOR_RGB2BGR)
        # Given a very thin image, OpenCV 4 reports faces that are not there.
        bgr = cv2.copyMakeBorder(
            bgr,
            0,
            max(0, parameters.LEAST_SIDE - bgr.shape[0]),
            0,
            max(0, parameters.LEAST_SIDE - bgr.shape[1]),
            cv2.BORDER_CONSTANT,
        )
        self._detector.setInputSize(bgr.shape[1::-1])
        found = self._detector.detect(bgr)[1]
        faces = np.array([] if found is None else found, dtype=np.float32).reshape(-1, 15)
        faces[:, :14] /= scale
        return faces


def _resized(image: Image, scale: float) -> Image:
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return image if scale == 1 else cv2.resize(image, size, interpolation=cv2.INTER_AREA)
