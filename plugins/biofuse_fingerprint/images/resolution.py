"""The spacing of an image's ridges, and the resolution that it shows."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from biofuse_fingerprint import parameters

Table = NDArray[np.float64]
_BLOCK = 64
_WINDOW = np.outer(np.hanning(_BLOCK), np.hanning(_BLOCK)).astype(np.float32)
# Cycles a block, down and across, of each term of a block's spectrum.
_DOWN, _ACROSS = (
    grid.ravel().astype(np.float32) * _BLOCK
    for grid in np.meshgrid(np.fft.fftfreq(_BLOCK), np.fft.rfftfreq(_BLOCK), indexing="ij")
)
_CYCLES = np.hypot(_DOWN, _ACROSS)
# Blots and shading are strongest at the lowest frequencies; this levels them.
_LEVELLING = np.minimum(_CYCLES, 8)
_BLOCKS_AT_ONCE = 256


@dataclass(frozen=True)
class Survey:
    #: The stated resolution, unless the ridges contradict it. Then the likeliest usual one.
    dpi: float
    #: The x and y of the blocks that show ridges.
    places: Table


def survey(grey: NDArray[np.uint8], known: float | None) -> Survey:
    """`known` is the resolution that the user or the file states. Without one, 500 is likeliest."""
    stated, small = known or 500, grey.size < parameters.DOCUMENT_PIXELS
    doubted = parameters.PLAUSIBLE_UNDER_DEFAULT_TAG.get(round(stated)) if small else None
    # A small part of a finger says too little of its ridges' spacing to overrule a tag.
    if known and not doubted and grey.size < parameters.LEAST_MEASURED_SQUARE_INCHES * known**2:
        return Survey(stated, np.empty((0, 2)))
    # Most prints have the stated resolution, and a few blocks are enough to show it.
    if small and not doubted and min(grey.shape) >= _BLOCK:
        few, (least, most) = _blocks(grey, math.sqrt(grey.size) / 4), parameters.COMMON_RIDGE_PERIOD
        enough = len(few) >= parameters.FEWEST_RIDGE_BLOCKS
        if enough and least <= np.median(few[:, 2]) * 500 / stated <= most:
            return Survey(stated, few[:, :2])
    blocks = _blocks_at_every_scale(grey)
    _, direction, counts = np.unique(blocks[:, 3], return_inverse=True, return_counts=True)
    # A document's hatching and halftones fill many blocks, but in few directions.
    weights = np.minimum(1, (np.inf if small else parameters.BLOCKS_A_DIRECTION) / counts)[
        direction
    ]
    if weights.sum() < parameters.FEWEST_RIDGE_BLOCKS:
        return Survey(stated, blocks[:, :2])
    period = float(np.quantile(blocks[:, 2], 0.5, weights=weights, method="inverted_cdf"))
    usual = parameters.PLAUSIBLE_RIDGE_PERIOD if known else parameters.PLAUSIBLE_WITHOUT_TAG
    plausible = doubted or usual
    return Survey(_likely_dpi(period, grey.shape, stated, plausible), blocks[:, :2])


def _likely_dpi(
    pixels: float, shape: tuple[int, ...], stated: float, plausible: tuple[float, float]
) -> float:
    odds = {
        dpi: weight * (parameters.PAPER_ODDS if _is_page(shape, dpi) else 1)
        for dpi, weight in parameters.SCANNERS.items()
    }

    def log_odds(dpi: int) -> float:
        ratio = pixels * 500 / dpi / parameters.USUAL_RIDGE_PERIOD
        return math.log(odds[dpi]) - 0.5 * (math.log(ratio) / parameters.RIDGE_PERIOD_SPREAD) ** 2

    others = [dpi for dpi in odds if dpi != round(stated)]
    if not plausible[0] <= pixels * 500 / stated <= plausible[1]:
        return max(others, key=log_odds)
    # An image with no tag is stated to have 500 dpi, but a page's size tells more.
    best = max(odds, key=log_odds)
    return best if stated == 500 and _is_page(shape, best) else stated


def _is_page(shape: tuple[int, ...], dpi: float) -> bool:
    return any(
        math.dist(sorted(shape), (dpi * width, dpi * height)) < 0.1 * dpi
        for width, height in parameters.PAPER_SIZES
    )


def _blocks_at_every_scale(grey: NDArray[np.uint8]) -> Table:
    image, scale, found = Image.fromarray(grey), 1.0, [np.empty((0, 4))]
    while image.width * image.height < (4.5 * _BLOCK) ** 2 and scale > 1 / 4:
        # At a low resolution, the ridges curve too much within a block.
        image, scale = image.resize((2 * image.width, 2 * image.height)), scale / 2
    while scale <= 4 and min(image.size) >= _BLOCK:
        # A document gets many blocks, so that several fall on a print.
        side = math.sqrt(image.width * image.height)
        small = grey.size < parameters.DOCUMENT_PIXELS
        step = min(side / 8, 1.25 * _BLOCK) if small else max(side / 90, _BLOCK / 2)
        blocks = _blocks(grey if scale == 1 else np.asarray(image), step) * (scale, scale, scale, 1)
        # A reduced image has fewer blocks, so each counts for more.
        found += [blocks] * math.ceil(scale)
        image, scale = image.reduce(2), 2 * scale
    return np.concatenate(found)


def _blocks(grey: NDArray[np.uint8], apart: float) -> Table:
    """The x, y, period and direction of each block that shows ridges."""
    step = int(max(apart, _BLOCK / 4))
    top, left = ((length - _BLOCK) % step // 2 for length in grey.shape)
    views = np.lib.stride_tricks.sliding_window_view(grey, (_BLOCK, _BLOCK))[top::step, left::step]
    # Ridges vary within a small cell more than between cells, unlike most of a photograph.
    cells = views[:, :, 8:56:3, 8:56:3].astype(np.float32).reshape(*views.shape[:2], 4, 4, 4, 4)
    whole, between = cells.var(axis=(2, 3, 4, 5)), cells.mean(axis=(3, 5)).var(axis=(2, 3))
    textured = (whole > parameters.LEAST_BLOCK_CONTRAST**2) & (between < whole / 2)
    rows, columns = np.nonzero(textured)
    parts = [np.s_[at : at + _BLOCKS_AT_ONCE] for at in range(0, len(rows) + 1, _BLOCKS_AT_ONCE)]
    peaks = np.concatenate([_peaks(views[rows[part], columns[part]]) for part in parts])
    blocks = np.c_[step * np.c_[columns, rows] + (left, top) + _BLOCK / 2, peaks]
    shortest, longest = parameters.BLOCK_PERIODS
    return np.asarray(blocks[(peaks[:, 0] > shortest) & (peaks[:, 0] < longest)])


def _peaks(blocks: NDArray[np.uint8]) -> Table:
    """Each one's period, or 0 if its spectrum has no single peak; and its direction, of twelve."""
    centred = blocks - blocks.mean(axis=(1, 2), keepdims=True, dtype=np.float32)
    spectrum = np.fft.rfft2(centred * _WINDOW).reshape(-1, len(_CYCLES))
    power = (spectrum.real**2 + spectrum.imag**2) * _LEVELLING
    peak = power.argmax(axis=1)
    down, across = _DOWN[peak, None], _ACROSS[peak, None]
    near = power * ((_DOWN - down) ** 2 + (_ACROSS - across) ** 2 <= 5)
    period = _BLOCK * near.sum(axis=1) / (near @ _CYCLES)
    # Text, ruled lines and JPEG's blocks run along the image's sides, and few ridges do.
    oblique = np.minimum(abs(_DOWN[peak]), _ACROSS[peak]) > 0.15 * _CYCLES[peak]
    # Letters leave most of a block white, and ridges about half of it.
    squares = centred * centred
    skew = (squares * centred).mean(axis=(1, 2)) / squares.mean(axis=(1, 2)) ** 1.5
    least = np.where(abs(skew) < parameters.MOST_RIDGE_SKEW, *parameters.LEAST_PEAK_SHARES)
    single = near.sum(axis=1) > least * power.sum(axis=1)
    direction = np.arctan2(down, across) // (np.pi / 12)
    return np.asarray(np.c_[period * (oblique & single), direction])
