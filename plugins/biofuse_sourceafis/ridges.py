"""Measuring ridge spacing, to notice a wrong resolution."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from biofuse_sourceafis import parameters

_BLOCK, _BLOCKS = 128, 4
_WINDOW = np.outer(np.hanning(_BLOCK), np.hanning(_BLOCK)).astype(np.float32)
_CYCLES = np.rint(
    np.hypot(*np.ix_(np.fft.fftfreq(_BLOCK), np.fft.rfftfreq(_BLOCK))) * _BLOCK
).astype(int)
_SCANNERS = (250, 300, 400, 500, 600, 750, 1000, 1200, 2000)


def spacing(grey: NDArray[np.uint8]) -> float | None:
    """In pixels, from the spectrum of the sharpest blocks. None if no period stands out."""
    if min(grey.shape) < _BLOCK:
        return None
    views = np.lib.stride_tricks.sliding_window_view(grey, (_BLOCK, _BLOCK))
    views = views[:: _BLOCK // 2, :: _BLOCK // 2]
    # The median step is high only where there are ridges throughout, and not at a print's edge.
    coarse = views[:, :, ::8, ::8].astype(np.int16)
    contrast = np.median(
        np.abs(np.diff(coarse)) + np.abs(np.diff(coarse.swapaxes(2, 3))), axis=(2, 3)
    )
    best = np.unravel_index(np.argsort(-contrast, axis=None)[:_BLOCKS], contrast.shape)
    blocks = views[best].astype(np.float32)
    power = np.abs(np.fft.rfft2((blocks - blocks.mean(axis=(1, 2), keepdims=True)) * _WINDOW)) ** 2
    rings = np.bincount(_CYCLES.ravel(), power.sum(axis=0).ravel())[: _BLOCK // 2]
    # Blots and shading are strongest at the lowest frequencies; this levels them.
    rings *= np.arange(len(rings))
    peak = 3 + int(np.convolve(rings, [1, 2, 1], "same")[3:].argmax())
    near = np.arange(int(0.75 * peak), min(len(rings), int(1.3 * peak) + 2))
    if not rings[near].sum() > 0.48 * rings.sum():
        return None
    return float(_BLOCK / np.average(near, weights=rings[near]))


def doubt(grey: NDArray[np.uint8], dpi: float) -> str | None:
    """A warning, if the ridges plainly contradict the resolution."""
    pixels = spacing(grey)
    if (
        pixels is None
        or parameters.PLAUSIBLE_RIDGE_PERIOD[0]
        <= pixels * 500 / dpi
        <= parameters.PLAUSIBLE_RIDGE_PERIOD[1]
    ):
        return None
    likely = min(
        _SCANNERS,
        key=lambda scanner: abs(np.log(scanner * parameters.USUAL_RIDGE_PERIOD / (500 * pixels))),
    )
    return (
        f"its ridges suggest about {likely} dpi, but it was read at {dpi:g}; "
        "at the wrong resolution a print matches nobody, so set --dpi"
    )
