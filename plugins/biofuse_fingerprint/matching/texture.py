"""Comparing two aligned ridge maps, cell by cell.

Pixels are at 250 dpi, and a cell has 8 by 8. The constants were chosen on MINEX. The code is plain
loops, which numba compiles several times faster than array expressions.
"""

import math

import numpy as np
from numpy.typing import NDArray

from biofuse_fingerprint.matching.compiling import compiled
from biofuse_fingerprint.matching.lanes import count_bits
from biofuse_fingerprint.matching.sketch import Floats

Bytes = NDArray[np.uint8]
Places = NDArray[np.complex128]

#: Pixels that a block may shift each way, to make up for what the warp has missed.
_REACH = 2
_SIDE = 2 * _REACH + 1
_SHIFTS = _SIDE**2
#: Steps in a pixel. Whole numbers are quicker to step along a row with than floats.
_PIXEL = 2**32
#: A product with this has a word's eight pixels as the bits of its top byte, the first highest.
_GATHER = 0x8040201008040201 - 2**64
#: Correlation that a shift must gain for each squared pixel of its length.
_SHIFT_COST = 0.004
#: Cells of weight added to a block of 3 by 3 cells, to one of 7 by 7, and to the whole overlap,
#: so that a small overlap cannot correlate well.
_NARROW_SLACK, _WIDE_SLACK, _AREA_SLACK = 2.0, 80.0, 10.0
#: The correlation that divides blocks which agree from those which clash.
_CORRELATES = 0.3
#: Agreement of ridge directions below which the bits are not compared, to save time.
_LEAST_FLOW = 0.45


@compiled
def clear_cells(
    normal: Bytes, clarity: Bytes, words: NDArray[np.int64], minutiae: Places
) -> tuple[NDArray[np.int64], Places]:
    """A probe's clear cells, and their centres at 500 dpi.

    A cell has its place in a grid with a border, its direction, its clarity, its bits as one word,
    and its number of minutiae.
    """
    rows, columns = clarity.shape
    counts, count = np.zeros((rows, columns), np.int64), 0
    for place in minutiae:
        x, y = math.floor(place.real / 16), math.floor(place.imag / 16)
        if 0 <= y < rows and 0 <= x < columns:
            counts[y, x] += 1
    cells, centres = np.empty((clarity.size, 5), np.int64), np.empty(clarity.size, np.complex128)
    for y in range(rows):
        for x in range(columns):
            word = 0
            for row in range(8 * y, 8 * y + 8):
                word = word << 8 | words[row, x] * _GATHER >> 56 & 255
            cells[count, 0], cells[count, 1] = (y + 1) * (columns + 2) + x + 1, normal[y, x]
            cells[count, 2], cells[count, 3], cells[count, 4] = clarity[y, x], word, counts[y, x]
            centres[count] = 16 * complex(x + 0.5, y + 0.5)
            count += clarity[y, x] > 0
    return cells[:count], centres[:count]


@compiled
def _correlate(
    place: complex,
    turn: complex,
    word: int,
    bits: Bytes,
    weight: float,
    out: Floats,
    lines: NDArray[np.int64],
) -> None:
    """One cell's weighted correlation with the other map at each shift, and then its weight."""
    span = 8 + 2 * _REACH
    corner = place - turn * complex(span / 2 - 0.5, span / 2 - 0.5)
    step_x, step_y = int(turn.real * _PIXEL), int(turn.imag * _PIXEL)
    for down in range(span):
        line = 0
        x, y = int(corner.real * _PIXEL) - down * step_y, int(corner.imag * _PIXEL) + down * step_x
        for _ in range(span):
            row = np.uint64(min(max(y // _PIXEL, 0), bits.shape[0] - 1))
            column = np.uint64(min(max(x // _PIXEL, 0), bits.shape[1] - 1))
            line, x, y = 2 * line + bits[row, column], x + step_x, y + step_y
        lines[down] = line
    for across in range(_SIDE):
        shifted = 0
        for down in range(span):
            shifted = shifted << 8 | lines[down] >> (_SIDE - 1 - across) & 255
            if down >= 7:
                out[(down - 7) * _SIDE + across] = weight * (1 - count_bits(shifted ^ word) / 32)
    out[_SHIFTS] = weight


@compiled
def _widen(values: Floats, spare: Floats, columns: int) -> None:
    """Add to each cell its eight neighbours. Cells are rows here, with an empty border."""
    width, own, across = values.shape[1], values.reshape(values.size), spare.reshape(spare.size)
    _add_three(own, width, across[width:-width])
    for start in range(columns, len(values) - columns, columns):
        first, last = (start + 1) * width, (start + columns - 1) * width
        _add_three(across[first - columns * width :], columns * width, own[first:last])


@compiled
def _add_three(values: Floats, step: int, sums: Floats) -> None:
    second, third = values[step:], values[2 * step :]
    for at in range(len(sums)):
        sums[at] = values[at] + second[at] + third[at]


@compiled
def _best(sums: Floats, slack: float) -> float:
    """A block's correlation at its best shift, or 0 if that is negative."""
    best, scale = 0.0, 1 / (sums[_SHIFTS] + slack)
    for y in range(-_REACH, _REACH + 1):
        for x in range(-_REACH, _REACH + 1):
            value = sums[(y + _REACH) * _SIDE + x + _REACH] * scale
            best = max(best, value - _SHIFT_COST * (x * x + y * y))
    return best


@compiled
def compare(
    places: Places,
    turn: complex,
    cells: NDArray[np.int64],
    columns: int,
    other_normal: Bytes,
    other_clarity: Bytes,
    other_bits: Bytes,
    sums: Floats,
) -> tuple[float, float, float, float]:
    """The measures of `evidence.RIDGES`.

    `cells` has a row for each clear cell of the probe, from `clear_cells`, and `places`
    each one's centre in the other map. `turn` is the rotation, and `sums` is two zeroed arrays.
    """
    weights, lines = np.zeros(len(cells)), np.zeros(8 + 2 * _REACH, np.int64)
    angle, area, flow, squares = 2 * math.atan2(turn.imag, turn.real), 0.0, 0.0, 0.0
    for at in range(len(cells)):
        x, y = math.floor(places[at].real / 16), math.floor(places[at].imag / 16)
        if 0 <= y < other_clarity.shape[0] and 0 <= x < other_clarity.shape[1]:
            weights[at] = min(cells[at, 2], other_clarity[y, x]) / 255
            area, squares = area + weights[at], squares + weights[at] * weights[at]
            flow += weights[at] * math.cos(
                (cells[at, 1] - other_normal[y, x]) * math.pi / 128 + angle
            )
    if flow < _LEAST_FLOW * (area + _AREA_SLACK):
        return 0.0, 0.0, math.sqrt(_CORRELATES * squares), math.sqrt(area)
    for at in range(len(cells)):
        if weights[at] > 0:
            _correlate(
                places[at] * 0.5,
                turn,
                cells[at, 3],
                other_bits,
                weights[at],
                sums[0, cells[at, 0]],
                lines,
            )
    mean = at_minutiae = clashing = 0.0
    _widen(sums[0], sums[1], columns)
    for at in range(len(cells)):
        if weights[at] > 0:
            narrow = _best(sums[0, cells[at, 0]], _NARROW_SLACK)
            clashing += weights[at] * weights[at] * max(_CORRELATES - narrow, 0.0)
    for _ in range(2):
        _widen(sums[0], sums[1], columns)
    for at in range(len(cells)):
        if weights[at] > 0:
            wide = _best(sums[0, cells[at, 0]], _WIDE_SLACK)
            mean += weights[at] * wide
            at_minutiae += weights[at] * cells[at, 4] * max(wide - _CORRELATES, 0.0)
    return mean / (area + _AREA_SLACK), math.sqrt(at_minutiae), math.sqrt(clashing), math.sqrt(area)


@compiled
def period(words: NDArray[np.int64], clarity: Bytes) -> float:
    """Pixels at 500 dpi, by how often neighbouring pixels differ. A word has eight, a byte each."""
    total, crossings = 0.0, 1.0
    for y in range(clarity.shape[0]):
        for x in range(clarity.shape[1]):
            down = across = 0
            for row in range(8 * y, 8 * y + 8 * (clarity[y, x] > 0)):
                word = words[row, x]
                down += count_bits(word ^ words[max(row - 1, 0), x])
                across += count_bits(
                    word ^ (word << 8 | (words[row, x - 1] >> 56 if x else word & 1))
                )
            weight = float(clarity[y, x]) ** 2
            total += weight
            crossings += weight * math.sqrt(down * down + across * across)
    return 4 * 64 * total / crossings


def empty_sums(cells: int) -> Floats:
    return np.zeros((2, cells, _SHIFTS + 1), np.float32)
