"""Aligning two prints by their minutiae: a rigid motion, then a smooth warp.

Places and directions are complex numbers, and pixels are at 500 dpi. The constants were chosen on
MINEX. The code is plain loops, which numba compiles several times faster than array expressions.
"""

import math

import numpy as np
from numpy.typing import NDArray

from biofuse_fingerprint.matching import lanes
from biofuse_fingerprint.matching.compiling import compiled
from biofuse_fingerprint.matching.lanes import LANES
from biofuse_fingerprint.matching.sketch import KEY_SHIFT, NEIGHBOURS, Floats, Words

Places = NDArray[np.complex128]
Ints = NDArray[np.int64]
#: The screen's, for a probe's central minutiae and for the rest.
Tables = tuple[NDArray[np.uint8], NDArray[np.uint8]]

#: The most similar pairs of minutiae, among which alignments are sought.
_SEEDS = 64
#: Rounds of fitting the warp and pairing again, and Gauss–Seidel sweeps in each fit.
_ROUNDS, _SWEEPS = 5, 10
#: Pixels: the width of the warp's kernels. And the ridge penalty on their weights.
_WARP_WIDTH, _WARP_RIDGE = 90.0, 0.25
#: Squared pixels: how much a pair's own directions count in the rotation, beside its place.
_DIRECTION_WEIGHT = 400.0
#: Pixels and radians by which paired minutiae may differ.
_PAIR_DISTANCE, _PAIR_ANGLE = 15.0, 0.6
#: Pixels added to that distance in the middle rounds, so that the warp can follow stretched skin.
_GROWING_DISTANCE = 7.0
#: Pixels from the other print's nearest minutia within which one counts as inside the overlap.
_OVERLAP_REACH = 35.0


@compiled
def _square(step: complex) -> float:
    return step.real * step.real + step.imag * step.imag


@compiled
def _kernel(step: complex) -> float:
    """Close to a Gaussian, and much quicker."""
    fall = max(0.0, 1 - _square(step) / (10 * _WARP_WIDTH**2))
    return fall * fall * fall * fall * fall


@compiled
def _fill_similarity(tables: Tables, rows: Words, similarity: NDArray[np.uint8]) -> None:
    """The screen's likeness of each template minutia (row) to each probe minutia (column)."""
    sums, words = np.zeros(2 * LANES, np.uint8), np.empty(NEIGHBOURS, np.uint16)
    for row in range(len(rows)):
        for neighbour in range(NEIGHBOURS):
            words[neighbour] = rows[row, neighbour] << KEY_SHIFT
        for part in range(1 + (similarity.shape[1] > LANES)):
            into = sums.ctypes.data + part * LANES
            lanes.fill(into, 0)
            lanes.raise_to_similarity(tables[part].ctypes.data, words.ctypes.data, 1, into)
        for lane in range(similarity.shape[1]):
            similarity[row, lane] = sums[lane]
    words[0] = 0  # Keeps it allocated while its address is in use.


@compiled
def _most_similar(similarity: NDArray[np.uint8]) -> Ints:
    """The places of the `_SEEDS` highest, in rising order. It is a counting sort."""
    ends, seeds = np.zeros(256, np.int64), np.empty(min(_SEEDS, len(similarity)), np.int64)
    for place in range(len(similarity)):
        ends[similarity[place]] += 1
    end = len(seeds)
    for value in range(255, -1, -1):
        ends[value], end = end, end - ends[value]
    for place in range(len(similarity) - 1, -1, -1):
        own = similarity[place]
        if ends[own] > 0:
            ends[own] -= 1
            seeds[ends[own]] = place
    return seeds


@compiled
def _fill_groups(p: Places, t: Places, turns: Places, likeness: Floats, groups: Floats) -> int:
    """Find groups of seed pairs that agree on one rigid motion, the best supported first.

    A pair has its two places, rotation and likeness. Each row of `groups` gets one group's weights
    on the pairs. Returns how many there are.
    """
    count = len(p)
    agreement, first, support = np.zeros((count, count)), np.zeros(count), np.zeros(count)
    for a in range(count):
        agreement[a, a] = 1
        for b in range(a):
            same_turn = (turns[a] * turns[b].conjugate()).real
            if same_turn > 0.8 and p[a] != p[b] and t[a] != t[b]:
                expected = (p[b] - p[a]) * (turns[a] + turns[b])
                seen = (t[b] - t[a]) * expected.conjugate() * (1 / math.sqrt(_square(expected)))
                length = math.sqrt(_square(p[b] - p[a]))
                stretch = (math.sqrt(_square(seen)) - length) / (10 + 0.08 * length)
                swing = seen.imag / (10 + 0.2 * length)
                if seen.real > 0:
                    fit = max(0.0, 1 - stretch * stretch) * max(0.0, 1 - swing * swing)
                    agreement[a, b] = agreement[b, a] = fit * (same_turn - 0.8) * 5
    for a in range(count):
        for b in range(count):
            first[a] += likeness[a] * agreement[a, b] * likeness[b]
    for a in range(count):
        for b in range(count):
            support[a] += agreement[a, b] * first[b]
    for group in range(len(groups)):
        best, most = 0, 0.0
        for a in range(count):
            best = a if support[a] > support[best] else best
        if count == 0 or support[best] <= 0:
            return group
        for a in range(count):
            most = max(most, agreement[best, a] * first[a])
        for a in range(count):
            groups[group, a] = agreement[best, a] * first[a] / most
            support[a] = 0.0 if agreement[best, a] > 0.1 else support[a]
    return len(groups)


@compiled
def seed(
    tables: Tables,
    keys: Words,
    p: Places,
    p_dir: Places,
    t: Places,
    t_dir: Places,
    most: int,
) -> tuple[NDArray[np.uint8], Ints, Ints, Floats]:
    """What `align` starts from, given the probe's tables and the template's keys.

    Returns the likeness of all pairs of minutiae, each print's minutia in each seed pair, and the
    weights of at most `most` groups of seeds.
    """
    similarity = np.zeros((len(t), len(p)), np.uint8)
    _fill_similarity(tables, keys, similarity)
    seeds = _most_similar(similarity.reshape(similarity.size))
    count = len(seeds)
    own, other = np.empty(count, np.int64), np.empty(count, np.int64)
    pairs, likeness = np.empty((3, count), np.complex128), np.empty(count)
    for at in range(count):
        b, a = divmod(seeds[at], len(p))
        own[at], other[at], likeness[at] = a, b, similarity[b, a] / 10
        pairs[0, at], pairs[1, at], pairs[2, at] = p[a], t[b], t_dir[b] * p_dir[a].conjugate()
    groups = np.zeros((most, count))
    found = _fill_groups(pairs[0], pairs[1], pairs[2], likeness, groups)
    return similarity, own, other, groups[:found]


@compiled
def _fit_warp(
    p: Places, t: Places, turns: Places, weight: Floats, count: int, kernels: Places
) -> tuple[complex, complex]:
    """From `count` paired places: a rotation, a shift, and a kernel's weight at each of `p`."""
    total, p_mean, t_mean, turn = 0.0, 0j, 0j, 1e-9 + 0j
    for a in range(count):
        total, p_mean, t_mean = (
            total + weight[a],
            p_mean + weight[a] * p[a],
            t_mean + weight[a] * t[a],
        )
    p_mean, t_mean = p_mean * (1 / total), t_mean * (1 / total)
    for a in range(count):
        by_place = (t[a] - t_mean) * (p[a] - p_mean).conjugate()
        turn += weight[a] * (by_place + _DIRECTION_WEIGHT * turns[a])
    turn *= 1 / math.sqrt(_square(turn))
    shift = t_mean - turn * p_mean
    closeness = np.zeros((count, count))
    for a in range(count):
        kernels[a] = 0
        for b in range(a):
            closeness[a, b] = closeness[b, a] = _kernel(p[a] - p[b])
    for _ in range(_SWEEPS):
        for a in range(count):
            residual = t[a] - turn * p[a] - shift
            for b in range(count):
                residual -= closeness[a, b] * kernels[b]
            kernels[a] = residual * (1 / (1 + _WARP_RIDGE / weight[a]))
    return turn, shift


@compiled
def warp(
    places: Places,
    turn: complex,
    shift: complex,
    centres: Places,
    kernels: Places,
    count: int,
    moved: Places,
) -> None:
    for at in range(len(places)):
        place = places[at] * turn + shift
        for centre in range(count):
            place += kernels[centre] * _kernel(places[at] - centres[centre])
        moved[at] = place


@compiled
def align(
    own: Ints,
    other: Ints,
    weights: Floats,
    p: Places,
    p_dir: Places,
    t: Places,
    t_dir: Places,
    similarity: NDArray[np.uint8],
    scratch: Places,
) -> tuple[complex, complex, int, tuple[float, float, float]]:
    """Starting from one group of seed pairs, fit a warp and pair the minutiae, in turns.

    Returns the rotation, the shift and the number of kernels, whose centres and weights are left
    in the first two rows of `scratch`; and then the measures of `evidence.PAIRED`.
    """
    centres, kernels, targets, turns, moved = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    p_fit, p_best = np.zeros(len(p)), np.zeros(len(p))
    t_fit, t_near, fits = np.zeros(len(t)), np.zeros(len(t)), np.zeros(scratch.shape[1])
    count = len(own[:0])  # With a literal 0, numba would compile what it calls twice.
    for seed in range(len(own)):
        if weights[seed] > 0.1:
            a, b = own[seed], other[seed]
            centres[count], targets[count], fits[count] = p[a], t[b], weights[seed]
            turns[count] = t_dir[b] * p_dir[a].conjugate()
            count += 1
    least_cosine = math.cos(_PAIR_ANGLE)
    turn, shift, p_inside, t_inside, paired, likeness = 1 + 0j, 0j, 0.0, 0.0, 0.0, 0.0
    for round_ in range(_ROUNDS):
        turn, shift = _fit_warp(centres, targets, turns, fits, count, kernels)
        warp(p, turn, shift, centres, kernels, count, moved)
        reach = _PAIR_DISTANCE + _GROWING_DISTANCE * (0 < round_ < _ROUNDS - 2)
        p_inside = paired = likeness = 0.0
        for b in range(len(t)):
            t_fit[b] = t_near[b] = 0
        for a in range(len(p)):
            p_fit[a], inside = 0, 0.0
            for b in range(len(t)):
                distance = _square(moved[a] - t[b])
                if distance < _OVERLAP_REACH**2:
                    inside = t_near[b] = 1.0
                    cosine = (p_dir[a] * turn * t_dir[b].conjugate()).real
                    fit = (
                        max(0.0, 1 - distance / (reach * reach))
                        * (cosine - least_cosine)
                        / (1 - least_cosine)
                    )
                    if fit > p_fit[a]:
                        p_fit[a], p_best[a] = fit, b
                    t_fit[b] = max(t_fit[b], fit)
            p_inside += inside
        pairs = 0 * count
        for a in range(len(p)):
            b = int(p_best[a])
            # Two minutiae are a pair if each is the other's best fit.
            if p_fit[a] > 0.05 and p_fit[a] >= t_fit[b]:
                paired, likeness = paired + p_fit[a], likeness + similarity[b, a] * p_fit[a]
                if round_ < _ROUNDS - 1:
                    centres[pairs], targets[pairs], fits[pairs] = p[a], t[b], p_fit[a]
                    turns[pairs] = t_dir[b] * p_dir[a].conjugate()
                    pairs += 1
        if pairs == 0:
            break
        count = pairs
    for b in range(len(t)):
        t_inside += t_near[b]
    share = paired / math.sqrt((p_inside + 3) * (t_inside + 3))
    return turn, shift, count, (paired, math.sqrt(likeness), share)
