"""The screen's compiled loops. They release the GIL, so callers split a gallery among threads.

The probe becomes a table with a row for each edge key and a lane for each of its minutiae. A cell
says how much likelier that edge is around the lane's true mate than around a random minutia.
Adding the eight rows of a gallery minutia compares it with all of the probe's at once.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from biofuse_sourceafis.sketch import (
    BEARINGS,
    DIRECTION,
    DIRECTION_STEPS,
    LENGTH_STEP,
    LENGTHS,
    MOST_MINUTIAE,
    NEIGHBOURS,
    NO_EDGE,
    SHORTEST,
    TURNS,
    Floats,
    Rows,
    X,
    Y,
)

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]

# One cache line.
LANES = 64
# A cell is 8 log(1 + odds), capped so that eight add up within a byte. A float's bits are near
# enough to its log, and unlike `log` they vectorise.
_CELL_SCALE, _CELL_MOST = np.float32(8 * math.log(2)), np.float32(255 // NEIGHBOURS)
_BITS_OF_ONE = 0x3F800000
# A pair of minutiae this similar happens by chance.
_CHANCE_LEVEL = 40
_PAIRS = 32

_COSINES = np.cos(np.arange(DIRECTION_STEPS) * 2 * np.pi / DIRECTION_STEPS).astype(np.float32)
_SINES = np.sin(np.arange(DIRECTION_STEPS) * 2 * np.pi / DIRECTION_STEPS).astype(np.float32)

_compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@intrinsic
def _raise_to_similarity(context: Any, table: Any, keys: Any, lanes: Any) -> Any:
    """lanes = max(lanes, the sum of the keys' table rows), on addresses.

    Written as LLVM vectors because numba widens bytes to 64 bits before it vectorises.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = ir.VectorType(ir.IntType(8), LANES)
        table = builder.inttoptr(arguments[0], row.as_pointer())
        keys = builder.inttoptr(arguments[1], ir.IntType(16).as_pointer())
        lanes = builder.inttoptr(arguments[2], row.as_pointer())
        total = ir.Constant(row, None)
        for neighbour in range(NEIGHBOURS):
            key = builder.load(builder.gep(keys, [ir.IntType(64)(neighbour)]), align=2)
            cells = builder.gep(table, [builder.zext(key, ir.IntType(64))])
            total = builder.add(total, builder.load(cells, align=1))
        before = builder.load(lanes, align=1)
        higher = builder.select(builder.icmp_unsigned(">", total, before), total, before)
        builder.store(higher, lanes, align=1)
        return context.get_dummy_value()

    return types.void(types.intp, types.intp, types.intp), generate


@_compiled
def _bell(weights: Floats, centre: float, width: float) -> None:
    """A normal curve over bins around a circle, cut off at three widths. Units are bins."""
    weights[:] = 0
    for step in range(math.ceil(centre - 3 * width), math.floor(centre + 3 * width) + 1):
        weights[step % len(weights)] = math.exp(-0.5 * ((step - centre) / width) ** 2)


@_compiled
def fill_table(table: Bytes, length: Floats, bearing: Floats, turn: Floats) -> None:
    odds, cells = np.empty(NO_EDGE, np.float32), np.zeros((LANES, NO_EDGE), np.uint8)
    bits = odds.view(np.int32)
    around, patch = np.empty(BEARINGS, np.float32), np.empty(BEARINGS * TURNS, np.float32)
    along_turns = np.empty(TURNS, np.float32)
    per_sector, per_twist = BEARINGS / (2 * math.pi), TURNS / (2 * math.pi)
    for lane in range(min(LANES, len(length))):
        odds[:] = 1
        near = np.flatnonzero(length[lane] < SHORTEST + LENGTHS * LENGTH_STEP + 5)
        crowding = 2.0
        for other in near:
            crowding += math.exp(-((length[lane, other] / 80) ** 2))
        for other in near:
            distance = length[lane, other]
            # Skin stretches, so far neighbours stray more.
            radial = 4 + 0.03 * distance
            angular = math.sqrt(0.1**2 + (radial / distance) ** 2)
            # Near minutiae share the ridge flow: parallel ones are common and prove less.
            commonness = 1 + 0.5 * math.exp(-distance / 150) * math.cos(2 * turn[lane, other])
            peak = 6500 / (crowding * commonness * radial * angular * distance)
            _bell(along_turns, turn[lane, other] * per_twist, 0.2 * per_twist)
            _bell(around, bearing[lane, other] * per_sector - 0.5, angular * per_sector)
            for sector in range(BEARINGS):
                for twist in range(TURNS):
                    patch[sector * TURNS + twist] = around[sector] * along_turns[twist]
            for ring in range(LENGTHS):
                stretch = (SHORTEST + (ring + 0.5) * LENGTH_STEP - distance) / radial
                if abs(stretch) < 3:
                    weight = np.float32(peak * math.exp(-0.5 * stretch**2))
                    for cell in range(BEARINGS * TURNS):
                        odds[ring * BEARINGS * TURNS + cell] += weight * patch[cell]
        for key in range(NO_EDGE):
            log2 = np.float32(np.int32(bits[key] - _BITS_OF_ONE)) * np.float32(2.0**-23)
            cells[lane, key] = np.int32(min(log2 * _CELL_SCALE + np.float32(0.8), _CELL_MOST))
    for key in range(NO_EDGE):
        for lane in range(LANES):
            table[key, lane] = cells[lane, key]


@_compiled
def local_scores(table: Bytes, rows: Rows, starts: Ints, out: Floats) -> None:
    """First stage: how far each probe minutia's best partner rises above chance."""
    best = np.empty(LANES, np.uint8)
    for template in range(len(out)):
        for lane in range(LANES):
            best[lane] = _CHANCE_LEVEL
        for row in range(starts[template], starts[template + 1]):
            keys = rows.ctypes.data + row * rows.strides[0]
            _raise_to_similarity(table.ctypes.data, keys, best.ctypes.data)
        total = np.int32(0)
        for lane in range(LANES):
            excess = np.int32(best[lane] - _CHANCE_LEVEL)
            total = np.int32(total + excess * excess)
        out[template] = math.sqrt(total)


@_compiled
def _best_pairs(table: Bytes, rows: Rows, similarity: Bytes, pairs: Ints) -> int:
    """Fill `pairs` with the most similar `row * LANES + lane`, and return how many."""
    cells = len(rows) * LANES
    similarity[:cells] = 0
    for row in range(len(rows)):
        keys = rows.ctypes.data + row * rows.strides[0]
        _raise_to_similarity(table.ctypes.data, keys, similarity.ctypes.data + row * LANES)
    low, high = 20, 255
    while low < high:
        cut, above = np.uint8((low + high) // 2), np.int32(0)
        for cell in range(cells):
            above = np.int32(above + (similarity[cell] > cut))
        low, high = (low, int(cut)) if above <= _PAIRS else (int(cut) + 1, high)
    count = 0
    for row in range(len(rows)):
        highest = np.uint8(0)
        for lane in range(LANES):
            highest = max(highest, similarity[row * LANES + lane])
        for cell in range(row * LANES, (row + 1) * LANES if highest > low else 0):
            pairs[count] = cell
            count += similarity[cell] > low
    return count


@_compiled
def _fill_agreement(geometry: Floats, agreement: Floats) -> None:
    """From 0 to 1: whether two pairs imply the same rotation and shift.

    A column of `geometry` is a pair: the probe's x and y, the gallery's, and the cosine and sine
    of the rotation. Single precision and no branches let the inner loop vectorise.
    """
    real = np.float32
    zero, one = real(0), real(1)
    for a in range(_PAIRS):
        for b in range(_PAIRS):
            px, py = geometry[0, b] - geometry[0, a], geometry[1, b] - geometry[1, a]
            gx, gy = geometry[2, b] - geometry[2, a], geometry[3, b] - geometry[3, a]
            distance, seen = np.sqrt(px * px + py * py), np.sqrt(gx * gx + gy * gy)
            same_rotation = geometry[4, a] * geometry[4, b] + geometry[5, a] * geometry[5, b]
            cosine, sine = geometry[4, a] + geometry[4, b], geometry[5, a] + geometry[5, b]
            ex, ey = px * cosine - py * sine, px * sine + py * cosine
            expected = np.sqrt(ex * ex + ey * ey) + real(1e-3)
            stretch = (seen - distance) / (real(10) + real(0.08) * distance)
            swing = (ex * gy - ey * gx) / (expected * (real(10) + real(0.2) * distance))
            fit = max(zero, one - stretch * stretch) * max(zero, one - swing * swing)
            fit *= max(zero, same_rotation - real(0.8)) * real(5)
            agreement[a, b] = fit if ex * gx + ey * gy > zero else zero


@_compiled
def _weigh(agreement: Floats, weights: Floats, out: Floats) -> None:
    for a in range(_PAIRS):
        total = np.float32(0)
        for b in range(_PAIRS):
            total += agreement[a, b] * weights[b]
        out[a] = total


@_compiled
def global_scores(
    table: Bytes, probe: Rows, rows: Rows, starts: Ints, templates: Ints, out: Floats
) -> None:
    """Second stage: the most support that any pair has from pairs that agree with it."""
    similarity = np.empty(MOST_MINUTIAE * LANES, np.uint8)
    pairs = np.empty(_PAIRS + 1, np.int64)
    geometry, agreement = np.zeros((6, _PAIRS), np.float32), np.empty((_PAIRS, _PAIRS), np.float32)
    weight, support = np.empty(_PAIRS, np.float32), np.empty(_PAIRS, np.float32)
    for at, template in enumerate(templates):
        own = rows[starts[template] : starts[template + 1]]
        weight[:] = 0
        for a in range(_best_pairs(table, own, similarity, pairs)):
            row, lane = divmod(pairs[a], LANES)
            rotation = (own[row, DIRECTION] - probe[lane, DIRECTION]) % DIRECTION_STEPS
            geometry[0, a], geometry[1, a] = probe[lane, X], probe[lane, Y]
            geometry[2, a], geometry[3, a] = own[row, X], own[row, Y]
            geometry[4, a], geometry[5, a] = _COSINES[rotation], _SINES[rotation]
            weight[a] = similarity[pairs[a]] / 10
        _fill_agreement(geometry, agreement)
        _weigh(agreement, weight, support)
        for a in range(_PAIRS):
            support[a] *= weight[a]
        _weigh(agreement, support, weight)
        most = np.float32(0)
        for a in range(_PAIRS):
            most = max(most, weight[a] if support[a] > 0 else np.float32(0))
        out[at] = math.sqrt(most)
