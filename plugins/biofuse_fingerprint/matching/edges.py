"""Compiled loops over the edges between one print's minutiae: its keys, and a probe's table.

The table has a row for each key and a lane for each of the probe's minutiae. A cell says how much
likelier that edge is around the lane's true mate than around a random minutia.
"""

import math

import numpy as np
from numpy.typing import NDArray

from biofuse_fingerprint.matching.compiling import compiled, compiled_exactly
from biofuse_fingerprint.matching.sketch import (
    BEARINGS,
    DIRECTION_STEPS,
    KEY_SHIFT,
    LENGTH_STEP,
    LENGTHS,
    MARK,
    MOST_MINUTIAE,
    NEIGHBOURS,
    NO_EDGE,
    PARTS,
    PLACE_STEP,
    SHORTEST,
    TURNS,
    Floats,
    Words,
)

# A cell is 8 log(1 + odds), capped so that eight add up within a byte. A float's bits are near
# enough to its log, and unlike `log` they vectorise.
_CELL_SCALE, _CELL_MOST = np.float32(8 * math.log(2)), np.float32(255 // NEIGHBOURS)
# In 256ths: the factor that takes the largest cell to 7.
_COARSE = 58
_BITS_OF_ONE = 0x3F800000
_TURN = 2 * math.pi
# Pixels within which a neighbour can still reach the table's outermost ring.
_REACH = SHORTEST + LENGTHS * LENGTH_STEP + 5


@compiled_exactly
def central_first(columns: Floats) -> Floats:
    """Sorted by insertion, since loading code that calls `argsort` makes numba import SciPy."""
    count, middle_x, middle_y = columns.shape[1], 0.0, 0.0
    for at in range(count):
        middle_x, middle_y = middle_x + columns[0, at], middle_y + columns[1, at]
    squares, order = np.empty(MOST_MINUTIAE + 1), np.empty(MOST_MINUTIAE + 1, np.int64)
    for own in range(count):
        across, down = columns[0, own] - middle_x / count, columns[1, own] - middle_y / count
        square, at = across * across + down * down, min(own, MOST_MINUTIAE)
        while at > 0 and squares[at - 1] > square:
            squares[at], order[at] = squares[at - 1], order[at - 1]
            at -= 1
        squares[at], order[at] = square, own
    points = np.empty((min(count, MOST_MINUTIAE), len(columns)))
    for row in range(len(points)):
        for axis in range(len(columns)):
            points[row, axis] = columns[axis, order[row]]
    return points


@compiled_exactly
def _within_turn(angle: float) -> float:
    """`angle % _TURN` for an angle from minus two turns up to one, in a tenth of the time."""
    angle += _TURN * (angle < 0)
    return angle + _TURN * (angle < 0)


@compiled_exactly
def _angles(points: Floats, own: int, other: int) -> tuple[float, float]:
    """The bearing of one minutia as seen from another, and the turn between their directions."""
    heading = math.atan2(points[other, 1] - points[own, 1], points[other, 0] - points[own, 0])
    return _within_turn(heading - points[own, 2]), _within_turn(points[other, 2] - points[own, 2])


@compiled_exactly
def keys(points: Floats) -> Words:
    """A row for each minutia, with the keys of the edges to its nearest neighbours."""
    found = np.empty((len(points), NEIGHBOURS), np.uint16)
    squares, near = np.empty(len(points)), np.empty(len(points), np.int64)
    for own in range(len(points)):
        count = 0
        for rank in range(NEIGHBOURS):
            found[own, rank] = NO_EDGE
        for other in range(len(points)):
            across, down = points[other, 0] - points[own, 0], points[other, 1] - points[own, 1]
            square = across * across + down * down
            squares[count], near[count] = square, other
            count += (square >= SHORTEST**2) & (square < (SHORTEST + LENGTHS * LENGTH_STEP) ** 2)
        for at in range(count):
            # Counting the nearer ones takes no branches, and so is quicker than sorting.
            rank = 0
            for rival in range(count):
                tied = (squares[rival] == squares[at]) & (rival < at)
                rank += (squares[rival] < squares[at]) | tied
            if rank >= NEIGHBOURS:
                continue
            bearing, turn = _angles(points, own, near[at])
            ring = int((math.sqrt(squares[at]) - SHORTEST) / LENGTH_STEP)
            sector = int(bearing * BEARINGS / _TURN) % BEARINGS
            twist = int(np.rint(turn * TURNS / _TURN)) % TURNS
            found[own, rank] = (ring * BEARINGS + sector) * TURNS + twist
    return found


@compiled_exactly
def encode(keys: Words, points: Floats) -> Words:
    """The words of a sketch. Places are relative to the first minutia, which is central."""
    words = np.empty(1 + NEIGHBOURS * len(keys), np.uint16)
    words[0], at = MARK, 1
    for part in range(PARTS):
        for row in range(part, len(points), PARTS):
            place = int(np.rint(points[row, 2] * DIRECTION_STEPS / _TURN)) % DIRECTION_STEPS
            for axis in (1, 0):
                steps = int(np.rint((points[row, axis] - points[0, axis]) / PLACE_STEP))
                place = place << 8 | min(max(steps + 128, 0), 255)
            for neighbour in range(NEIGHBOURS):
                bits = place >> (KEY_SHIFT * neighbour) & (2**KEY_SHIFT - 1)
                words[at] = np.int64(keys[row, neighbour]) << KEY_SHIFT | bits
                at += 1
    return words


@compiled
def _bell(weights: Floats, bins: NDArray[np.uint32], centre: float, width: float) -> int:
    """A normal curve over `len(bins)` bins around a circle, cut off at three widths.

    Units are bins. Returns the number of bins that it covers.
    """
    last = math.floor(centre + 3 * width)
    first = max(math.ceil(centre - 3 * width), last + 1 - len(bins))
    for step in range(first, last + 1):
        bins[step - first] = step + len(bins) * ((step < 0) - (step >= len(bins)))
        weights[step - first] = _normal((step - centre) / width)
    return last + 1 - first


@compiled
def _normal(deviations: float) -> float:
    return math.exp(-0.5 * deviations * deviations)


@compiled
def _fill_odds(odds: Floats, points: Floats, own: int) -> None:
    """For each key: 1 plus the odds that this minutia's mate has such an edge."""
    around, sectors = np.empty(BEARINGS, np.float32), np.empty(BEARINGS, np.uint32)
    along, twists = np.empty(TURNS, np.float32), np.empty(TURNS, np.uint32)
    per_sector, per_twist, lengths = BEARINGS / _TURN, TURNS / _TURN, np.empty(len(points))
    for key in range(NO_EDGE):
        odds[key] = 1
    crowding = 2.0
    for other in range(len(points)):
        across, down = points[other, 0] - points[own, 0], points[other, 1] - points[own, 1]
        lengths[other] = length = math.sqrt(across * across + down * down)
        crowding += _normal(length * (2**0.5 / 80)) if SHORTEST <= length < _REACH else 0
    for other in range(len(points)):
        distance = lengths[other]
        if distance < SHORTEST or distance >= _REACH:
            continue
        bearing, turn = _angles(points, own, other)
        # Skin stretches, so far neighbours stray more.
        radial = 4 + 0.03 * distance
        angular = math.sqrt(0.1**2 + (radial / distance) ** 2)
        # Near minutiae share the ridge flow: parallel ones are common and prove less.
        commonness = 1 + 0.5 * math.exp(-distance / 150) * math.cos(2 * turn)
        peak = 6500 / (crowding * commonness * radial * angular * distance)
        twist_count = _bell(along, twists, turn * per_twist, 0.2 * per_twist)
        sector_count = _bell(around, sectors, bearing * per_sector - 0.5, angular * per_sector)
        middle, reach = (distance - SHORTEST) / LENGTH_STEP - 0.5, 3 * radial / LENGTH_STEP
        for ring in range(
            max(math.floor(middle - reach) + 1, 0), min(math.ceil(middle + reach), LENGTHS)
        ):
            weight = np.float32(peak * _normal((ring - middle) * LENGTH_STEP / radial))
            for s in range(sector_count):
                first, share = (ring * BEARINGS + sectors[s]) * TURNS, weight * around[s]
                for t in range(twist_count):
                    odds[np.uint64(first + twists[t])] += share * along[t]


@compiled
def fill_table(table: NDArray[np.uint8], points: Floats, start: int) -> None:
    """For as many of the points from `start` on as the zeroed table has lanes."""
    lanes, words = min(table.shape[1], len(points) - start), table.view(np.uint32)
    # Four lanes' cells are gathered in a word, so that a row of the table is written less often.
    odds, cells = np.empty(NO_EDGE, np.float32), np.zeros((-(-lanes // 4), NO_EDGE), np.uint32)
    bits = odds.view(np.int32)
    for lane in range(lanes):
        _fill_odds(odds, points, start + lane)
        for key in range(NO_EDGE):
            log2 = np.float32(np.int32(bits[key] - _BITS_OF_ONE)) * np.float32(2.0**-23)
            cell = np.int32(min(log2 * _CELL_SCALE + np.float32(0.8), _CELL_MOST))
            cells[lane // 4, key] |= np.uint32(cell << 8 * (lane % 4))
    for key in range(NO_EDGE):
        for word in range(len(cells)):
            words[key, word] = cells[word, key]


@compiled
def fill_coarse(coarse: NDArray[np.uint8], table: NDArray[np.uint8]) -> None:
    """Three bits a cell and two cells a byte, so that it fits a core's cache with room to spare."""
    half = coarse.shape[1]
    for key in range(NO_EDGE):
        for lane in range(half):
            lower, upper = table[key, lane], table[key, half + lane]
            coarse[key, lane] = (lower * _COARSE + 128) >> 8 | (upper * _COARSE + 128) >> 8 << 4
