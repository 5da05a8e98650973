"""The Fourier transform of a histogram of the edges between a print's minutiae.

An edge has a length, and an angle to the direction of the minutia at each end. Neither rotation nor
shift changes those. The constants were chosen on inked and live-scan prints.
"""

import math

import numpy as np
from numpy.typing import NDArray

from biofuse_fingerprint.matching.compiling import compiled
from biofuse_fingerprint.matching.sketch import MOST_MINUTIAE, Floats

Singles = NDArray[np.float32]

#: Pixels: the shortest and the longest edge. Skin stretches, so a bin's width is in proportion to
#: its length plus the offset.
_SHORTEST, _LONGEST, _OFFSET = 16, 220, 70
#: The powers of an edge's length, and of each minutia's weight, in the edge's weight.
_LENGTH_POWER, _WEIGHT_POWER = -0.2, 1.5
#: The histogram's bins, and the highest harmonics, of a length and of an angle.
_RINGS, _SECTORS, _RING_WAVES, _WAVES = 40, 48, 16, 11
_RINGS_A_LOG = (_RINGS - 0.01) / math.log((_LONGEST + _OFFSET) / (_SHORTEST + _OFFSET))
_LENGTHS = np.sqrt(np.arange(_LONGEST**2).clip(_SHORTEST**2))
# An edge's ring by its squared length, and its weight by an eighth of that.
_RING = (np.log((_LENGTHS + _OFFSET) / (_SHORTEST + _OFFSET)) * _RINGS_A_LOG).astype(np.uint8)
_WEIGHT = (_LENGTHS[4::8] ** _LENGTH_POWER).astype(np.float32)

# `_multiply` takes rows in pairs, so this has one more than is used.
_OF_RING = np.cos(
    np.pi / _RINGS * np.outer(np.arange(_RING_WAVES + 2), np.arange(_RINGS) + 0.5)
).astype(np.float32)
# By sector, the cosine and the sine of each harmonic that is not negative.
_BY_SECTOR = (
    np.exp(2j * np.pi / _SECTORS * np.outer(np.arange(_SECTORS) + 0.5, np.arange(_WAVES + 1)))
    .astype(np.complex64)
    .view(np.float32)
)
_OF_SECTOR, _PARTS = _BY_SECTOR.T.copy(), _BY_SECTOR.shape[1]

# The other harmonics repeat these, since the histogram is real, and has each edge both ways.
_DISTINCT = np.abs(np.arange(-_WAVES, _WAVES + 1))[:, None] <= np.arange(_WAVES + 1)
#: For each harmonic: its waves along the length and along each angle, and 1 for a sine.
ORDERS = np.argwhere(np.ones((_RING_WAVES + 1, 1, 1, 2), bool) & _DISTINCT[..., None])
ORDERS[:, 1] -= _WAVES
_COUNT = len(ORDERS)
#: The place of the one that is the sum of the edges' weights.
TOTAL = int(np.abs(ORDERS).sum(axis=1).argmin())


def harmonics(columns: Floats) -> Singles:
    """From rows of the minutiae's x, y, direction and weight. They are in the order of `ORDERS`."""
    return transform(columns, _RING, _WEIGHT, _BY_SECTOR, _OF_SECTOR, _OF_RING)


@compiled
def _heading(across: float, down: float) -> float:
    """`atan2` to within 0.00001, in a form that vectorises. The series is Hastings's."""
    ratio = (abs(down) - abs(across)) / (abs(down) + abs(across) + 1e-30)
    square = ratio * ratio
    tail = 0.180141 + square * (-0.085133 + square * 0.0208351)
    angle = math.pi / 4 + ratio * (0.999866 + square * (-0.3302995 + square * tail))
    return math.copysign(math.pi / 2 - math.copysign(math.pi / 2 - angle, across), down)


@compiled
def _histogram(
    columns: Floats, rings: NDArray[np.uint8], by_length: Singles, waves: Singles
) -> Singles:
    """By the ring and the sector at one end, with the harmonics of the sector at the other end."""
    count, per_radian = min(columns.shape[1], MOST_MINUTIAE), _SECTORS / (2 * math.pi)
    sums, weights = np.zeros((_RINGS, _SECTORS * _PARTS), np.float32), np.empty(count, np.float32)
    edges, kept = np.empty((3, MOST_MINUTIAE), np.uint32), np.empty(count, np.uint32)
    for a in range(count):
        weights[a], near = columns[3, a] ** _WEIGHT_POWER, 0
        for b in range(a):
            across, down = columns[0, b] - columns[0, a], columns[1, b] - columns[1, a]
            heading = _heading(across, down) + 4 * math.pi
            edges[0, b] = np.int32(min(across * across + down * down, _LONGEST**2))
            edges[1, b] = np.int32((heading - columns[2, a]) * per_radian)
            edges[2, b] = np.int32((heading + math.pi - columns[2, b]) * per_radian)
        for b in range(a):
            kept[near] = b
            near += (edges[0, b] > _SHORTEST**2) & (edges[0, b] < _LONGEST**2)
        for at in range(near):
            square, b = edges[0, kept[at]], kept[at]
            ring, weight = rings[square], by_length[square >> 3] * weights[a] * weights[b]
            own, other = edges[1, b] % np.uint32(_SECTORS), edges[2, b] % np.uint32(_SECTORS)
            for part in range(_PARTS):
                sums[ring, np.uint64(own * _PARTS + part)] += weight * waves[other, part]
    return sums


@compiled
def _multiply(left: Singles, right: Singles) -> Singles:
    """Two rows by four columns of `left` at a time. For so little, BLAS would start threads."""
    product = np.zeros((len(left), right.shape[1]), np.float32)
    for row in range(0, len(left), 2):
        upper, lower = product[row], product[row + 1]
        for at in range(0, len(right), 4):
            a, b, c, d = left[row, at], left[row, at + 1], left[row, at + 2], left[row, at + 3]
            e, f = left[row + 1, at], left[row + 1, at + 1]
            g, h = left[row + 1, at + 2], left[row + 1, at + 3]
            for column in range(len(upper)):
                p, q = right[at, column], right[at + 1, column]
                r, s = right[at + 2, column], right[at + 3, column]
                upper[column] += a * p + b * q + c * r + d * s
                lower[column] += e * p + f * q + g * r + h * s
    return product


@compiled
def transform(
    columns: Floats,
    rings: NDArray[np.uint8],
    by_length: Singles,
    by_sector: Singles,
    of_sector: Singles,
    of_ring: Singles,
) -> Singles:
    """The histogram has each edge one way, so the harmonics of the other way are added here."""
    by_wave = _multiply(of_ring, _histogram(columns, rings, by_length, by_sector))
    turned = np.empty((_SECTORS, (_RING_WAVES + 1) * _PARTS), np.float32)
    for wave in range(_RING_WAVES + 1):
        for sector in range(_SECTORS):
            for part in range(_PARTS):
                turned[sector, wave * _PARTS + part] = by_wave[wave, sector * _PARTS + part]
    products, found, at = _multiply(of_sector, turned), np.empty(_COUNT, np.float32), 0
    for wave in range(_RING_WAVES + 1):
        for first in range(-_WAVES, _WAVES + 1):
            a, sign = 2 * abs(first), -1 if first < 0 else 1
            for b in range(a, _PARTS, 2):
                cosines, sines = _both(products, wave, a, b), _both(products, wave, a + 1, b + 1)
                found[at] = cosines - sign * sines
                found[at + 1] = _both(products, wave, a, b + 1) + sign * _both(
                    products, wave, a + 1, b
                )
                at += 2
    return found


@compiled
def _both(products: Singles, wave: int, one: int, other: int) -> float:
    own, start = np.uint64, wave * _PARTS
    return products[own(one), own(start + other)] + products[own(other), own(start + one)]


@compiled
def take_out(vector: Singles, rows: Singles) -> None:
    """Subtract each row, times its product with the vector. The rows are orthogonal."""
    for row in range(len(rows)):
        share = np.float32(0)
        for at in range(len(vector)):
            share += vector[at] * rows[row, at]
        for at in range(len(vector)):
            vector[at] -= share * rows[row, at]
