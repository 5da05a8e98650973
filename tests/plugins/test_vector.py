"""The fingerprint vector's compiled loops, against slow and literal versions of them."""

import math
from itertools import permutations

import numpy as np
import pytest

from biofuse_fingerprint.matching import harmonics, vector

pytestmark = pytest.mark.slow


def literal_harmonics(columns):
    """Galleries store codes that are made from these, so its constants must never change."""
    found, (rings, first, second, is_sine) = 0, harmonics.ORDERS.T
    for (x, y, direction, weight), (to_x, to_y, other, other_weight) in permutations(columns.T, 2):
        if 16 < (length := math.hypot(to_x - x, to_y - y)) < 220:
            ring = int(math.log((length + 70) / 86) / math.log(290 / 86) * 39.99)
            heading = math.atan2(to_y - y, to_x - x)
            angles = np.array([heading - direction, heading + math.pi - other])
            own, far = (np.floor(angles / math.tau * 48) + 0.5) * math.tau / 48
            wave = np.cos(first * own + second * far - is_sine * math.pi / 2)
            size = length**-0.2 * (weight * other_weight) ** 1.5
            found += size * np.cos(math.pi / 40 * rings * (ring + 0.5)) * wave
    return found


@pytest.mark.parametrize("count", [1, 5, 40])
def test_the_harmonics_are_those_of_the_edges(count):
    rng = np.random.default_rng(count)
    places, directions = rng.integers(0, 300, (2, count)), rng.uniform(0, math.tau, count)
    columns = np.array([*places, directions, rng.uniform(0.2, 1, count)])
    expected = literal_harmonics(columns)
    assert np.abs(harmonics.harmonics(columns) - expected).max() <= 0.002 * np.abs(expected).max()


def test_what_is_common_is_taken_out_of_a_probe():
    model = vector.model()
    own = np.random.default_rng(0).normal(size=vector.LENGTH).astype(np.float32)
    weighted = own * model.weights
    expected = weighted - model.common @ weighted @ model.common
    assert model.for_probe(own) == pytest.approx(expected, abs=0.001)
