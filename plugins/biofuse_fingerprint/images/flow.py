"""The ridges of an image: where they are clear, and which way they run.

Quality, kind and the refiner's ridge map all start from this. It works at 250 dpi.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from biofuse_fingerprint import parameters

Image = NDArray[np.float32]


@dataclass(frozen=True)
class Flow:
    """Each is an image at 250 dpi."""

    grey: Image
    #: What varies at about the ridges' period, scaled to the same contrast everywhere.
    ridges: Image
    #: That variation's standard deviation before scaling, in grey levels.
    contrast: Image
    #: The direction across the ridges, from 0 to π.
    normal: Image
    #: From 0, where no direction stands out, to 1 for parallel lines.
    coherence: Image


def blur(image: Image, sigma: float) -> Image:
    side = 2 * int(2.5 * sigma + 0.5) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma), np.float32)


def ridge_flow(pixels: NDArray[np.uint8], dpi: float) -> Flow:
    size = [max(1, round(side * 250 / dpi)) for side in pixels.shape[::-1]]
    grey = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    band = grey - blur(grey, parameters.BACKGROUND_SIGMA)
    contrast = np.sqrt(blur(band * band, parameters.CONTRAST_SIGMA))
    # The second pass removes the edges of blots and print, which the first leaves.
    ridges = np.clip(band / (contrast + parameters.NOISE_LEVELS), -1.5, 1.5)
    ridges -= blur(ridges, parameters.BACKGROUND_SIGMA)
    smooth = blur(ridges, 0.6)
    dx, dy = cv2.Scharr(smooth, cv2.CV_32F, 1, 0), cv2.Scharr(smooth, cv2.CV_32F, 0, 1)
    cosine, sine, energy = (
        blur(product, parameters.FLOW_SIGMA)
        for product in (dx * dx - dy * dy, 2 * dx * dy, dx * dx + dy * dy)
    )
    length, angle = np.asarray(cv2.cartToPolar(cosine, sine), np.float32)
    return Flow(grey, ridges, contrast, angle / np.float32(2), length / (energy + 1))
