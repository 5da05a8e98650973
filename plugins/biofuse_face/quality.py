"""How well a photo of a face is likely to match."""

from __future__ import annotations

import cv2
import numpy as np

from biofuse import Quality
from biofuse_face import parameters
from biofuse_face.networks import Faces, Image

_ADVICE = {
    "size": "too small; move closer, or use a larger photo",
    "brightness": "too dark; add light from the front",
    "contrast": "too faint; avoid glare and overexposure",
    "sharpness": "blurred; hold the camera still, and focus on the face",
    "frontality": "turned away; look straight at the camera",
    "confidence": "partly hidden or unclear; show the whole face",
}


def measures(face: Faces, aligned: Image) -> dict[str, float]:
    """`face` is a detection, and `aligned` its crop. Higher is better for each."""
    grey = cv2.cvtColor(aligned, cv2.COLOR_RGB2GRAY).astype(np.float32)
    inner = np.s_[30:100, 25:87]
    detail = (grey - cv2.GaussianBlur(grey, (0, 0), 1.5))[inner]
    right_eye, left_eye, nose = face[4:10].reshape(3, 2)
    eyes = left_eye - right_eye
    offset = (nose - (left_eye + right_eye) / 2) @ eyes / max(float(eyes @ eyes), 1.0)
    return {
        "size": float(face[2]),
        "brightness": float(grey[inner].mean()),
        "contrast": float(grey[inner].std()),
        "sharpness": float(detail.std() / (grey[inner].std() + 1)),
        "frontality": 1 - abs(float(offset)),
        "confidence": float(face[14]),
    }


def quality(face: Faces, aligned: Image) -> Quality:
    """That of the worst measure."""
    grades = {
        name: float(np.interp(value, parameters.GRADES[name], (0, parameters.ADVICE_BELOW, 100)))
        for name, value in measures(face, aligned).items()
    }
    value = round(min(grades.values()))
    # A small or dark face also measures as blurred, so the first failing measure is the cause.
    failing = (name for name, grade in grades.items() if round(grade) < parameters.ADVICE_BELOW)
    return Quality(value, _ADVICE.get(next(failing, "")))
