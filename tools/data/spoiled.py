"""Prints as scanners and their users spoil them, and pictures of textures that are no prints."""

from __future__ import annotations

import cv2
import numpy as np
from PIL import Image

from biofuse.arrays import Pixels

TEXTURES = ("weave", "basket", "herringbone")


def resized(grey: Pixels, factor: float) -> Pixels:
    size = round(factor * grey.shape[1]), round(factor * grey.shape[0])
    return np.asarray(Image.fromarray(grey).resize(size, Image.Resampling.BICUBIC))


def with_residue(finger: Pixels, earlier: Pixels, contrast: float, shift: complex) -> Pixels:
    """The finger moves by `shift` pixels, and what the `earlier` one left moves the other way."""
    left = _moved(earlier, -shift, finger.shape) / _ground(earlier)
    darkened = _moved(finger, shift, finger.shape) * (1 - contrast * (1 - left.clip(0, 1)))
    return np.rint(darkened).astype(np.uint8)


def residue_alone(earlier: Pixels, contrast: float) -> Pixels:
    return with_residue(np.full_like(earlier, round(_ground(earlier))), earlier, contrast, 0)


def small_live_scan(grey: Pixels) -> Pixels:
    """At 150 dpi, cut to the middle 96 by 103 pixels at most, and with a thin dark frame."""
    small = resized(grey, 0.3)
    top, left = (np.subtract(small.shape, (99, 92)) // 2).clip(0)
    return np.pad(small[top : top + 99, left : left + 92], 2, constant_values=40)


def central_crop(grey: Pixels, side: int, degrees: float) -> Pixels:
    """Around the middle of its ink."""
    ink = (_ground(grey) - grey).clip(0)
    y, x = (np.average(axis, weights=ink) for axis in np.indices(grey.shape))
    motion = cv2.getRotationMatrix2D((float(x), float(y)), degrees, 1)
    motion[:, 2] += side / 2 - x, side / 2 - y
    return np.asarray(cv2.warpAffine(grey, motion, (side, side), flags=cv2.INTER_CUBIC), np.uint8)


def texture(kind: str, rng: np.random.Generator, period: float = 9, run: float = 22) -> Pixels:
    """Another picture of one cloth each time: stripes `period` apart, which change every `run`."""
    rows, columns = shape = 400, 360
    places = (np.arange(columns) + 1j * np.arange(rows)[:, None]) * np.exp(1j * rng.uniform(0, 7))
    across, along = (
        axis + rng.uniform(0, 99) + cv2.resize(rng.normal(0, 1, (4, 4)), shape[::-1])
        for axis in (places.real, places.imag)
    )
    is_odd = along // run % 2
    phases = {
        "weave": across / period + is_odd / 2,
        "basket": np.where((across // (3 * run) + along // (3 * run)) % 2, across, along) / period,
        "herringbone": (across + np.abs(along % (2 * run) - run)) / (1.4 * period) + is_odd / 2,
    }
    stripes = cv2.GaussianBlur(np.cos(2 * np.pi * phases[kind]), (0, 0), 0.8)
    return (140 + 80 * stripes + rng.normal(0, 8, shape)).clip(0, 255).astype(np.uint8)


def _ground(grey: Pixels) -> float:
    return float(np.quantile(grey, 0.9))


def _moved(grey: Pixels, shift: complex, shape: tuple[int, ...]) -> Pixels:
    motion = np.array([[1, 0, round(shift.real)], [0, 1, round(shift.imag)]], float)
    moved = cv2.warpAffine(grey, motion, shape[::-1], borderValue=[_ground(grey)])
    return np.asarray(moved, np.uint8)
