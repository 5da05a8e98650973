"""The screen's two stages. They release the GIL, so callers give each thread its own sketches.

Adding the eight table rows of a gallery minutia compares it with all of the probe's at once. Sketch
t is `words[starts[t] : starts[t + 1]]`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from biofuse_fingerprint.matching import lanes
from biofuse_fingerprint.matching.compiling import compiled
from biofuse_fingerprint.matching.lanes import LANES
from biofuse_fingerprint.matching.sketch import (
    DIRECTION_STEPS,
    KEY_SHIFT,
    MOST_MINUTIAE,
    NEIGHBOURS,
    PLACE_STEP,
    Floats,
    Words,
)

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]

# A pair of minutiae this similar happens by chance, in the units of the coarse table.
_CHANCE_LEVEL = 9
_PAIRS = 32
_MINUTIA_BYTES = 2 * NEIGHBOURS

_COSINES = np.cos(np.arange(DIRECTION_STEPS) * 2 * np.pi / DIRECTION_STEPS).astype(np.float32)
_SINES = np.sin(np.arange(DIRECTION_STEPS) * 2 * np.pi / DIRECTION_STEPS).astype(np.float32)


@compiled
def local_scores(coarse: Bytes, words: Words, starts: Ints, out: Floats) -> None:
    """First stage: the sum of squares by which each probe minutia's best partner passes chance."""
    best = np.empty(LANES, np.uint8)
    rows, into = coarse.ctypes.data, best.ctypes.data
    for template in range(len(starts) - 1):
        lanes.fill(into, _CHANCE_LEVEL)
        count = (starts[template + 1] - starts[template]) // NEIGHBOURS
        lanes.raise_to_coarse(rows, words.ctypes.data + 2 * (starts[template] + 1), count, into)
        out[template] = lanes.squared_excess(into, _CHANCE_LEVEL)
    best[0] = 0  # Keeps it allocated while its address is in use.


@compiled
def _best_pairs(table: Bytes, own: Words, similarity: Bytes, pairs: Ints) -> int:
    """Fill `pairs` with the most similar `minutia * LANES + lane`, and return how many."""
    minutiae, rows = len(own) // NEIGHBOURS, similarity.ctypes.data
    for minutia in range(minutiae):
        keys, into = own.ctypes.data + minutia * _MINUTIA_BYTES, rows + minutia * LANES
        lanes.fill(into, 0)
        lanes.raise_to_similarity(table.ctypes.data, keys, 1, into)
    low, high = 20, 255
    while low < high:
        cut, count = (low + high) // 2, 0
        for minutia in range(minutiae):
            count += lanes.count_bits(lanes.above(rows + minutia * LANES, cut))
        low, high = (low, cut) if count <= _PAIRS else (cut + 1, high)
    count = 0
    for minutia in range(minutiae):
        bits = lanes.above(rows + minutia * LANES, low)
        while bits:
            lowest = bits & -bits
            pairs[count] = minutia * LANES + lanes.count_bits(~bits & (lowest - 1))
            bits ^= lowest
            count += 1
    return count


@compiled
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


@compiled
def _weigh(agreement: Floats, weights: Floats, out: Floats) -> None:
    for a in range(_PAIRS):
        total = np.float32(0)
        for b in range(_PAIRS):
            total += agreement[a, b] * weights[b]
        out[a] = total


@compiled
def global_scores(
    table: Bytes, probe: Floats, words: Words, starts: Ints, chosen: Ints, values: Floats
) -> None:
    """Second stage: the most support that any pair has from pairs that agree with it."""
    similarity, pairs = np.empty(MOST_MINUTIAE * LANES, np.uint8), np.empty(_PAIRS, np.int64)
    geometry, agreement = np.empty((6, _PAIRS), np.float32), np.empty((_PAIRS, _PAIRS), np.float32)
    weight, support = np.empty(_PAIRS, np.float32), np.empty(_PAIRS, np.float32)
    for at, template in enumerate(chosen):
        following = chosen[min(at + 1, len(chosen) - 1)]
        for word in range(starts[following], starts[following + 1], LANES // 2):
            lanes.prefetch(words.ctypes.data + 2 * word)
        own = words[starts[template] + 1 : starts[template + 1]]
        for a in range(_PAIRS):
            weight[a] = 0
            for row in range(6):
                geometry[row, a] = 0
        for a in range(_best_pairs(table, own, similarity, pairs)):
            minutia, lane = divmod(pairs[a], LANES)
            place = 0
            for neighbour in range(NEIGHBOURS):
                bits = np.int64(own[minutia * NEIGHBOURS + neighbour]) & (2**KEY_SHIFT - 1)
                place |= bits << (KEY_SHIFT * neighbour)
            direction = int(probe[lane, 2] * (DIRECTION_STEPS / (2 * math.pi)) + 0.5)
            rotation = ((place >> 16) - direction) % DIRECTION_STEPS
            geometry[0, a], geometry[1, a] = probe[lane, 0], probe[lane, 1]
            geometry[2, a] = PLACE_STEP * (place & 255)
            geometry[3, a] = PLACE_STEP * (place >> 8 & 255)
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
        values[template] = math.sqrt(most)
