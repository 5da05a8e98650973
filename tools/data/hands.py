"""Synthetic slaps, composed from single prints on a hand of random shape."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
FINGERS = ("index", "middle", "ring", "little")
_CANVAS, _DPI = 3000, 500
# Inches by which each fingertip falls short of the middle one's, and their standard deviations.
_SHORTER, _SHORTER_SPREAD = (0.45, 0.0, 0.3, 1.15), (0.17, 0.0, 0.14, 0.22)


@dataclass(frozen=True)
class Slap:
    grey: Grey
    trait: str
    #: The x and y of the middle of each finger's print, by trait.
    centres: dict[str, tuple[float, float]]


def slap(
    prints: Sequence[Grey], trait: str, rng: np.random.Generator, missing: int | None = None
) -> Slap:
    """`prints` run from index to little finger, or are the left and the right thumb."""
    pads = [_pad(one) for one in prints]
    size, turn = rng.uniform(0.85, 1.15), rng.uniform(-30, 30)
    # A third of hands hold their fingers together; the others spread them.
    spread = 0.0 if rng.random() < 1 / 3 else rng.uniform(0, 1)
    if trait == "thumbs":
        names, side, lower = ["left_thumb", "right_thumb"], 1, rng.normal(0, 0.15, 2)
    else:
        hand = trait.removesuffix("_slap")
        names, side = [f"{hand}_{finger}" for finger in FINGERS], 1 if hand == "right" else -1
        lower = size * rng.normal(_SHORTER, _SHORTER_SPREAD)
        pads[3] = _trimmed(pads[3], rng.uniform(0.75, 1.0))
    widths = np.array([pad.shape[1] for pad in pads])
    gaps = _DPI * (rng.uniform(-0.02, 0.08, len(pads)) + spread * rng.uniform(0.1, 0.35, len(pads)))
    across = np.cumsum(widths + gaps) - widths / 2
    across -= across.mean()
    leans = spread * 6 * across / across.std() + rng.normal(0, 2, len(pads))
    phalanges, whole_turn = rng.random() < 0.5, _turning(turn, (_CANVAS / 2, _CANVAS / 2))
    ink, centres = np.zeros((_CANVAS, _CANVAS), np.uint8), {}
    for number, (name, pad) in enumerate(zip(names, pads, strict=True)):
        if number == missing:
            continue
        middle = (pad.shape[1] / 2, pad.shape[0] / 2)
        placing = _turning(-side * leans[number], middle)
        placing[:2, 2] += (
            _CANVAS / 2 + side * across[number] - middle[0],
            _CANVAS / 2 + _DPI * (lower[number] - 1),
        )
        placing = whole_turn @ placing
        finger = _with_phalanx(pad, rng) if phalanges else pad
        finger = (finger * rng.uniform(0.6, 1)).astype(np.uint8)
        ink = np.maximum(ink, cv2.warpAffine(finger, placing[:2], ink.shape, flags=cv2.INTER_CUBIC))
        centres[name] = (placing @ (*middle, 1))[:2]
    # The platen ends a little outside the fingertips, and may cut the phalanges.
    points = np.array(list(centres.values()))
    left, top = np.maximum(points.min(0) - rng.uniform(230, 450, 2), 0).astype(int)
    right, bottom = (points.max(0) + rng.uniform(230, 500, 2)).astype(int)
    ink = ink[top:bottom, left:right]
    noise = rng.uniform(0, 4) * rng.standard_normal(ink.shape, np.float32)
    grey = np.clip(rng.uniform(215, 255) * (1 - ink / np.float32(255)) + noise, 0, 255)
    moved = {name: (x - left, y - top) for name, (x, y) in centres.items()}
    return Slap(grey.astype(np.uint8), trait, moved)


def _turning(degrees: float, centre: tuple[float, float]) -> NDArray[np.float64]:
    return np.vstack([cv2.getRotationMatrix2D(centre, degrees, 1), (0, 0, 1)])


def _pad(grey: Grey) -> Grey:
    """A print's ink, from 0 to 255, without its margins."""
    ink = np.clip(255 - 255 * (grey / np.quantile(grey, 0.97)), 0, 255).astype(np.uint8)
    left, top, width, height = cv2.boundingRect((cv2.blur(ink, (15, 15)) > 25).astype(np.uint8))
    return ink[top : top + height, left : left + width]


def _trimmed(pad: Grey, share: float) -> Grey:
    """A smaller area of contact, as a little finger has."""
    down, across = np.ix_(*(np.linspace(-1, 1, side) / share for side in pad.shape))
    kept = pad * np.clip(8 * (1 - abs(across) ** 2.5 - abs(down) ** 2.5), 0, 1)
    rows, columns = (int(side * (1 - share) / 2) for side in pad.shape)
    return np.asarray(kept[rows : len(pad) - rows, columns : pad.shape[1] - columns], np.uint8)


def _with_phalanx(pad: Grey, rng: np.random.Generator) -> Grey:
    """Below a crease, ridges that run across the finger: the print's lowest ones, repeated."""
    rows = int(rng.uniform(200, 400))
    strip = pad[int(0.72 * len(pad)) : int(0.92 * len(pad))]
    phalanx = _trimmed(np.resize(strip, (rows, pad.shape[1])), 1) * rng.uniform(0.4, 1)
    crease = np.zeros((int(rng.uniform(5, 90)), pad.shape[1]))
    return np.vstack([pad, crease, phalanx]).astype(np.uint8)
