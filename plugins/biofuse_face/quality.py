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
    "compression": "too compressed; use the original photo",
    "eyes": "the eyes are hidden; take off dark glasses",
    "frontality": "turned away; look straight at the camera",
    "confidence": "partly hidden or unclear; show the whole face",
    "length": "unclear; take it again, upright and in good light",
}


def measures(face: Faces, aligned: Image, photo: Image, length: float) -> dict[str, float]:
    """Of a detection, its crop, the whole photo and its embedding. Higher is better for each."""
    grey = cv2.cvtColor(aligned, cv2.COLOR_RGB2GRAY).astype(np.float32)
    inner = np.s_[30:100, 25:87]
    detail = (grey - cv2.GaussianBlur(grey, (0, 0), 1.5))[inner]
    right_eye, left_eye, nose = face[4:10].reshape(3, 2)
    eyes = left_eye - right_eye
    offset = (nose - (left_eye + right_eye) / 2) @ eyes / max(float(eyes @ eyes), 1.0)
    # A block of 8 pixels hides more of a small face.
    smallness = float(np.clip(parameters.GRADES["size"][-1] / max(face[2], 1), 1, 2))
    return {
        "size": float(face[2]),
        "brightness": float(grey[inner].mean()),
        "contrast": float(grey[inner].std()),
        "sharpness": float(detail.std() / (grey[inner].std() + 1)),
        "compression": -1 - (_blockiness(photo) - 1) * smallness,
        "eyes": float(
            grey[46:58, np.r_[30:46, 66:82]].mean() / (np.median(grey[62:85, 28:84]) + 1)
        ),
        "frontality": 1 - abs(float(offset)),
        "confidence": float(face[14]),
        "length": length,
    }


def _blockiness(photo: Image) -> float:
    """The steps at the edges of JPEG's blocks of 8 pixels, over the others, near the middle."""
    top, left = (max(side // 2 - 128, 0) for side in photo.shape[:2])
    part = photo[top : top + 256, left : left + 256, 1].astype(np.float32)
    ratios = []
    for lines in (part, part.T) if min(part.shape) > 16 else ():
        steps = np.abs(np.diff(lines, axis=0)).mean(axis=1)
        by_place = [steps[place::8].mean() for place in range(8)]
        ratios.append(float(max(by_place) / (np.median(by_place) + 0.3)))
    return min(ratios, default=1.0)


def quality(measured: dict[str, float]) -> Quality:
    """That of the embedding's length, which predicts errors best, unless another measure fails."""
    grades = {
        name: float(np.interp(value, parameters.GRADES[name], (0, parameters.ADVICE_BELOW, 100)))
        for name, value in measured.items()
    }
    # A small or dark face also measures as blurred, so the first failing measure is the cause.
    failing = [name for name, grade in grades.items() if round(grade) < parameters.ADVICE_BELOW]
    value = round(min(grades[name] for name in [*failing, "length"]))
    return Quality(value, _ADVICE[failing[0]] if failing else None)
