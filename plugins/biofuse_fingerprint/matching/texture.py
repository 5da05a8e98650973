"""Comparing two aligned ridge maps, cell by cell.

Pixels are at 250 dpi, and a cell has 8 by 8. The constants were chosen on MINEX. The code is plain
loops, which numba compiles several times faster than array expressions.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from biofuse_fingerprint.matching.compiling import compiled
from biofuse_fingerprint.matching.sketch import Floats

Bytes = NDArray[np.uint8]
Places = NDArray[np.complex128]

#: Pixels that a block may shift each way, to make up for what the warp has missed.
_REACH = 2
_SIDE = 2 * _REACH + 1
_SHIFTS = _SIDE**2
#: Correlation that a shift must gain for each squared pixel of its length.
_SHIFT_COST = 0.004
#: Cells of weight added to a block of 3 by 3 cells, to one of 7 by 7, and to the whole overlap,
#: so that a small overlap cannot correlate well.
_NARROW_SLACK, _WIDE_SLACK, _AREA_SLACK = 2.0, 80.0, 10.0
#: The correlation that divides blocks which agree from those which clash.
_CORRELATES = 0.3
#: Agreement of ridge directions below which the bits are not compared, to save time.
_LEAST_FLOW = 0.45


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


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
    for down in range(span):
        line, at = 0, corner + turn * complex(0, down)
        for _ in range(span):
            y = min(max(int(at.imag), 0), bits.shape[0] - 1)
            x = min(max(int(at.real), 0), bits.shape[1] - 1)
            line = line << 1 | int(bits[y, x] != 0)
            at += turn
        lines[down] = line
    for across in range(_SIDE):
        shifted = 0
        for down in range(span):
            shifted = shifted << 8 | lines[down] >> (_SIDE - 1 - across) & 255
            if down >= 7:
                out[(down - 7) * _SIDE + across] = weight * (1 - _count_bits(shifted ^ word) / 32)
    out[_SHIFTS] = weight


@compiled
def _widen(values: Floats, spare: Floats, columns: int) -> None:
    """Add to each cell its eight neighbours. Cells are rows here, with an empty border."""
    for cell in range(1, len(values) - 1):
        for at in range(values.shape[1]):
            spare[cell, at] = values[cell - 1, at] + values[cell, at] + values[cell + 1, at]
    for cell in range(columns, len(values) - columns):
        if 0 < cell % columns < columns - 1:
            for at in range(values.shape[1]):
                values[cell, at] = (
                    spare[cell - columns, at] + spare[cell, at] + spare[cell + columns, at]
                )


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

    `cells` has a row for each clear cell of the probe, as `PreparedPrint` makes them, and `places`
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


def empty_sums(cells: int) -> Floats:
    return np.zeros((2, cells, _SHIFTS + 1), np.float32)
