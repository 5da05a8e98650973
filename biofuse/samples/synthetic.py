"""Seeded synthetic fingerprints for demos and tests.

They are cleaner than real prints: accuracy measured on them says nothing about real data.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

_Field = NDArray[np.float32]

_IMAGE_SHAPE = (380, 300)  # Rows and columns at 500 dpi.
_MASTER_SHAPE = (220, 190)  # At 250 dpi, where ridges are much cheaper to filter.
_IMAGE_PIXELS_PER_MASTER_PIXEL = 2
_FILTER_RADIUS = 5
_GROWTH_STEPS = 3
_MINUTIA_CELL = 19  # Master pixels; smaller cells give more minutiae.


class SyntheticFinger:
    """One imaginary finger, fixed by a non-negative seed. Threads may share it."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        rng = np.random.default_rng(seed)
        period = rng.uniform(8.8, 9.7) / _IMAGE_PIXELS_PER_MASTER_PIXEL
        phase = 2 * np.pi / period * _draw_pattern(rng) + _draw_minutiae(rng)
        self._master = _grow_ridges(np.cos(phase), period)

    def impression(self, number: int) -> NDArray[np.uint8]:
        """Return a grey 500 dpi image, 300 wide and 380 high, of dark ridges on white.

        The same seed and non-negative number give the same pixels. Other processors or
        versions of numpy and OpenCV may round differently.
        """
        rng = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=(number,)))
        ridges = _place(rng, self._master)
        ink = _press(rng, ridges) * _draw_contact(rng)
        return np.asarray(np.clip(255 * (1 - ink), 0, 255), dtype=np.uint8)


def _draw_pattern(rng: np.random.Generator) -> _Field:
    """Distance across the ridges, whose contours form a loop, a whorl or an arch.

    Evenly spaced contours need no minutiae. A flow that converges would force them into the
    same places on every finger of a class, and impostors would score too high.
    """
    x, y = _centred_grid(_MASTER_SHAPE)
    x += rng.uniform(-12, 12) + 3 * _smooth_noise(rng, _MASTER_SHAPE, 70)
    y += rng.uniform(-5, 25) + 3 * _smooth_noise(rng, _MASTER_SHAPE, 70)
    pattern = rng.choice(["loop", "whorl", "arch"], p=[0.6, 0.32, 0.08])
    if pattern == "arch":
        rise = rng.uniform(25, 40) / (1 + np.exp((y - 50) / 40))
        return np.asarray(y + rise / (1 + (x / rng.uniform(35, 50)) ** 2), dtype=np.float32)
    length = 200 if pattern == "loop" else rng.uniform(2, 20)
    bend = rng.uniform(0.002, 0.005) * np.hypot(x, y) * (pattern == "loop")
    lean = (rng.uniform(0.3, 0.8) + bend) * (1 if rng.random() < 0.5 else -1)
    along, across = y * np.cos(lean) + x * np.sin(lean), x * np.cos(lean) - y * np.sin(lean)
    from_core = np.hypot(across, along - np.clip(along, 0, length))
    from_joint = rng.uniform(110, 150) - y
    # Deltas form where the ridges around the core meet those that follow the joint.
    return np.asarray(np.minimum(from_core, from_joint), dtype=np.float32)


def _draw_minutiae(rng: np.random.Generator) -> _Field:
    """Ridge phase with one spiral a minutia: each spiral starts or ends a ridge."""
    x, y = _centred_grid(_MASTER_SHAPE)
    phase = np.full_like(x, rng.uniform(0, 2 * np.pi))
    # One minutia a cell, in pairs that add and remove a ridge, keeps the ridge period even.
    corners = np.stack([x, y], axis=-1)[::_MINUTIA_CELL, ::_MINUTIA_CELL].reshape(-1, 2)
    places = corners + rng.uniform(0.1, 0.9, corners.shape) * _MINUTIA_CELL
    for pair in zip(places[::2].tolist(), places[1::2].tolist(), strict=False):
        first, second = (cv2.phase(x - column, y - row) for column, row in pair)
        phase += (first - second) if rng.random() < 0.5 else (second - first)
    return phase


def _grow_ridges(sketch: _Field, period: float) -> _Field:
    """Even out the ridges with a Gabor filter steered along the sketch's own flow."""
    slope_x, slope_y = np.gradient(sketch, axis=1), np.gradient(sketch, axis=0)
    doubled = (2 * slope_x * slope_y, slope_x**2 - slope_y**2)
    normal = np.arctan2(*(cv2.GaussianBlur(part, (0, 0), 4) for part in doubled)) / 2
    wave = np.stack([np.cos(normal), np.sin(normal)]) * (2 * np.pi / period)
    radius, (rows, columns) = _FILTER_RADIUS, sketch.shape
    span = range(-radius, radius + 1)
    offsets = [(x, y) for x in span for y in span if x * x + y * y <= radius**2]
    taps = [0.9 ** (x * x + y * y) * np.cos(x * wave[0] + y * wave[1]) for x, y in offsets]
    ridges = sketch
    for _ in range(_GROWTH_STEPS):
        padded = np.pad(ridges, radius)
        response = np.zeros_like(ridges)
        for (x, y), tap in zip(offsets, taps, strict=True):
            neighbours = padded[radius + y :, radius + x :][:rows, :columns]
            cv2.accumulateProduct(tap, neighbours, response)
        ridges = np.tanh(response / 8)
    return ridges


def _place(rng: np.random.Generator, master: _Field) -> _Field:
    """Turn, shift and stretch the skin as it lands on the sensor."""
    x, y = _centred_grid(_IMAGE_SHAPE)
    x += rng.uniform(-16, 16) + 1.5 * _smooth_noise(rng, _IMAGE_SHAPE, 110)
    y += rng.uniform(-16, 16) + 1.5 * _smooth_noise(rng, _IMAGE_SHAPE, 110)
    turn = np.radians(rng.triangular(-20, 0, 20))
    cos, sin = (float(f(turn)) / _IMAGE_PIXELS_PER_MASTER_PIXEL for f in (np.cos, np.sin))
    column = cos * x - sin * y + master.shape[1] / 2
    row = sin * x + cos * y + master.shape[0] / 2
    return np.asarray(cv2.remap(master, column, row, cv2.INTER_CUBIC), dtype=np.float32)


def _press(rng: np.random.Generator, ridges: _Field) -> _Field:
    """Turn ridges into ink from 0 to 1; more pressure makes them wider."""
    pressure = rng.uniform(-0.15, 0.3) + 0.1 * _smooth_noise(rng, _IMAGE_SHAPE, 60)
    grain = rng.uniform(0.12, 0.25) * _smooth_noise(rng, _IMAGE_SHAPE, 2)
    darkness = rng.uniform(0.65, 0.9) + 0.06 * _smooth_noise(rng, _IMAGE_SHAPE, 30)
    return darkness * np.clip(0.5 + 0.8 * (ridges + pressure + grain), 0, 1)


def _draw_contact(rng: np.random.Generator) -> _Field:
    """A ragged oval: 1 where the skin touches the sensor, fading to 0."""
    x, y = _centred_grid(_IMAGE_SHAPE)
    reach = np.abs(x / rng.uniform(122, 145)) ** 2.5 + np.abs(y / rng.uniform(160, 185)) ** 2.5
    inside = 1 - reach + 0.04 * _smooth_noise(rng, _IMAGE_SHAPE, 35)
    return np.asarray(np.clip(6 * inside, 0, 1), dtype=np.float32)


def _centred_grid(shape: tuple[int, int]) -> tuple[_Field, _Field]:
    y, x = np.indices(shape, dtype=np.float32)
    return x - shape[1] / 2, y - shape[0] / 2


def _smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], spacing: int) -> _Field:
    """Noise of roughly unit variance that changes over about `spacing` pixels."""
    knots = rng.standard_normal([side // spacing + 2 for side in shape], dtype=np.float32)
    return np.asarray(cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
