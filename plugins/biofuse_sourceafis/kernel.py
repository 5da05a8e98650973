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
# Eight cells must add up within a byte.
_CELL_SCALE, _CELL_MOST = 8.0, 255 // NEIGHBOURS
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
def _wrapped(angle: float) -> float:
    return angle - 2 * math.pi * math.floor(angle / (2 * math.pi) + 0.5)


@_compiled
def fill_table(table: Bytes, length: Floats, bearing: Floats, turn: Floats) -> None:
    odds = np.zeros((LENGTHS * BEARINGS, TURNS), np.float32)
    along_turns = np.zeros(TURNS, np.float32)
    for lane in range(min(LANES, len(length))):
        odds[:] = 0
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
            for twist in range(TURNS):
                error = _wrapped(twist * 2 * math.pi / TURNS - turn[lane, other]) / 0.2
                along_turns[twist] = math.exp(-0.5 * error**2) if abs(error) < 4 else 0
            for ring in range(LENGTHS):
                stretch = (SHORTEST + (ring + 0.5) * LENGTH_STEP - distance) / radial
                for sector in range(BEARINGS if abs(stretch) < 3 else 0):
                    middle = (sector + 0.5) * 2 * math.pi / BEARINGS
                    swing = _wrapped(middle - bearing[lane, other]) / angular
                    if abs(swing) < 3:
                        weight = peak * math.exp(-0.5 * (stretch**2 + swing**2))
                        for twist in range(TURNS):
                            odds[ring * BEARINGS + sector, twist] += weight * along_turns[twist]
        by_key = odds.reshape(NO_EDGE)
        for key in range(NO_EDGE):
            if by_key[key] > 0.06:
                table[key, lane] = min(_CELL_MOST, _CELL_SCALE * math.log(1 + by_key[key]) + 0.5)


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
    for cell in range(cells):
        if similarity[cell] > low:
            pairs[count] = cell
            count += 1
    return count


@_compiled
def _agreement(a: Floats, b: Floats) -> float:
    """From 0 to 1: whether two pairs imply the same rotation and shift.

    A pair is the probe's x and y, the gallery's, and the cosine and sine of the rotation.
    """
    same_rotation = a[4] * b[4] + a[5] * b[5]
    if same_rotation < 0.8:
        return 0.0
    px, py, gx, gy = b[0] - a[0], b[1] - a[1], b[2] - a[2], b[3] - a[3]
    distance, seen = math.sqrt(px * px + py * py), math.sqrt(gx * gx + gy * gy)
    if distance == 0 or seen == 0:
        return 0.0
    cosine, sine = a[4] + b[4], a[5] + b[5]
    norm = math.sqrt(cosine * cosine + sine * sine)
    ex, ey = (px * cosine - py * sine) / norm, (px * sine + py * cosine) / norm
    if ex * gx + ey * gy < 0:
        return 0.0
    stretch = (seen - distance) / (10 + 0.08 * distance)
    swing = (ex * gy - ey * gx) / distance / (10 + 0.2 * distance)
    return max(0.0, 1 - stretch**2) * max(0.0, 1 - swing**2) * (same_rotation - 0.8) * 5


@_compiled
def global_scores(
    table: Bytes, probe: Rows, rows: Rows, starts: Ints, templates: Ints, out: Floats
) -> None:
    """Second stage: the most support that any pair has from pairs that agree with it."""
    similarity = np.empty(MOST_MINUTIAE * LANES, np.uint8)
    pairs = np.empty(_PAIRS, np.int64)
    geometry = np.empty((_PAIRS, 6), np.float32)
    weight, support = np.empty(_PAIRS), np.empty(_PAIRS)
    agreement = np.zeros((_PAIRS, _PAIRS))
    for at, template in enumerate(templates):
        own = rows[starts[template] : starts[template + 1]]
        count = _best_pairs(table, own, similarity, pairs)
        for a in range(count):
            row, lane = divmod(pairs[a], LANES)
            rotation = (own[row, DIRECTION] - probe[lane, DIRECTION]) % DIRECTION_STEPS
            geometry[a, 0], geometry[a, 1] = probe[lane, X], probe[lane, Y]
            geometry[a, 2], geometry[a, 3] = own[row, X], own[row, Y]
            geometry[a, 4], geometry[a, 5] = _COSINES[rotation], _SINES[rotation]
            weight[a], support[a] = similarity[pairs[a]] / 10, 0.0
            for b in range(a):
                agreement[a, b] = agreement[b, a] = _agreement(geometry[a], geometry[b])
                support[a] += agreement[a, b] * weight[b]
                support[b] += agreement[a, b] * weight[a]
        most = 0.0
        for a in range(count):
            total = 0.0
            for b in range(count):
                total += agreement[a, b] * weight[b] * support[b]
            most = max(most, total)
        out[at] = math.sqrt(most)
