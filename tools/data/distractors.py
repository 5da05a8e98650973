"""Synthetic minutiae templates to fill a gallery, with the statistics of real prints.

Each is a mosaic of parts of two real prints that have a like ridge flow. The parts are
mirrored, so that a distractor is nobody's mate, and each is shifted, turned and stretched a little.
Two distractors may share a part, and then resemble each other. Where the real prints have ridge
maps, the same mosaic is made of those.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cbor2
import cv2
import numpy as np
from numpy.typing import NDArray

from biofuse_fingerprint.matching.ridge_map import CELL, RidgeMap
from biofuse_fingerprint.templates import split_native, with_ridges

Points = NDArray[Any]
_PARTS, _ALIKE = 2, 8
# In pixels at 500 dpi.
_GRID = (np.linspace(-120, 120, 7)[:, None] + 1j * np.linspace(-160, 160, 9)).ravel()
_FLOW_RADIUS, _SHIFT, _MARGIN = 45.0, 6.0, 600
# A distractor's ridge map before it is trimmed: its left, top, rows and columns, in cells.
_CANVAS = (22, 17, 42, 32)


class Distractors:
    def __init__(self, donors: Sequence[bytes]) -> None:
        minutiae, self._ridges = zip(*map(split_native, donors), strict=True)
        self._fields = [cbor2.loads(donor) for donor in minutiae]
        self._donors = [_mirrored(fields) for fields in self._fields]
        flows = np.array([_flow(*donor) for donor in self._donors])
        flows /= np.linalg.norm(flows, axis=1, keepdims=True)
        sizes = np.log([len(places) for places, _ in self._donors])
        likeness = (flows @ flows.conj().T).real - 0.3 * np.abs(sizes[:, None] - sizes)
        self._alike = np.argsort(-likeness, axis=1)[:, :_ALIKE]

    def template(self, seed: int) -> bytes:
        """In SourceAFIS's own serialised form, followed by any ridge map."""
        rng = np.random.default_rng(seed)
        first = int(rng.integers(len(self._donors)))
        centres = rng.choice(self._donors[first][0], _PARTS, replace=False)
        donors = [first, *rng.choice(self._alike[first, 1:], _PARTS - 1, replace=False)]
        parts, motions = [], []
        for part, donor in enumerate(donors):
            places, directions = self._donors[donor]
            turn = rng.normal(0, 0.04)
            scale = rng.normal(1, 0.03) * np.exp(1j * turn)
            shift = complex(*rng.normal(0, _SHIFT, 2))
            motions.append((donor, scale, shift))
            places = places * scale + shift + _MARGIN * (1 + 1j)
            own = np.abs(places[:, None] - centres - _MARGIN * (1 + 1j)).argmin(axis=1) == part
            parts.append((places[own], directions[own] + turn))
        places, directions = (np.concatenate(column)[:100] for column in zip(*parts, strict=True))
        if len(places) < 10:
            return self.template(int(rng.integers(2**32, 2**62)))
        fields = {
            **self._fields[first],
            "positionsX": np.rint(places.real).astype(int).tolist(),
            "positionsY": np.rint(places.imag).astype(int).tolist(),
            "directions": np.minimum(directions % (2 * np.pi), 6.283).tolist(),
            "types": "".join(rng.choice(["E", "B"], len(places))),
        }
        ridges = self._mosaic(motions, centres) if all(self._ridges) else None
        return with_ridges(cbor2.dumps(fields, indefinite_containers=True), ridges)

    def _mosaic(self, motions: list[tuple[int, complex, complex]], centres: Points) -> RidgeMap:
        """Each cell is taken from the part whose centre is nearest, moved as its minutiae are."""
        left, top, rows, columns = _CANVAS
        down, across = np.indices((rows, columns)) + 0.5
        corner = 16 * complex(left, top) - _MARGIN * (1 + 1j)
        owner = np.abs((corner + 16 * (across + 1j * down))[..., None] - centres).argmin(axis=2)
        layers = []
        for donor, scale, shift in motions:
            ridges, fields = self._ridges[donor], self._fields[donor]
            middle = complex(-np.mean(fields["positionsX"]), np.mean(fields["positionsY"]))
            start = -np.conj((corner - shift) / scale + middle) - 16 * complex(
                ridges.left, ridges.top
            )
            normal = (
                np.rint(np.angle(scale) * 256 / np.pi - ridges.normal).astype(int).astype(np.uint8)
            )
            sources = ((ridges.bits, 2), (normal, 16), (ridges.clarity, 16))
            layers.append([_moved(image, side, start, scale) for image, side in sources])
        second = [np.kron(owner, np.ones((CELL, CELL), bool)), owner, owner]
        bits, normal, clarity = (np.where(s, b, a) for s, a, b in zip(second, *layers, strict=True))
        down, across = np.nonzero(clarity)
        y, x = slice(down.min(), down.max() + 1), slice(across.min(), across.max() + 1)
        bits = bits[CELL * y.start : CELL * y.stop, CELL * x.start : CELL * x.stop]
        return RidgeMap(left + int(x.start), top + int(y.start), bits, normal[y, x], clarity[y, x])


def _moved(image: Points, side: int, start: complex, scale: complex) -> Points:
    """The canvas, read from a mirrored image whose pixels span `side` pixels at 500 dpi."""
    across, down = -np.conj(1 / scale), -np.conj(1j / scale)
    origin = start / side + (across + down) / 2 - (0.5 + 0.5j)
    matrix = np.array(
        [[across.real, down.real, origin.real], [across.imag, down.imag, origin.imag]]
    )
    size = (16 * _CANVAS[3] // side, 16 * _CANVAS[2] // side)
    return cv2.warpAffine(image, matrix, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)


def _mirrored(fields: dict[str, Any]) -> tuple[Points, Points]:
    places = 1j * np.array(fields["positionsY"]) - np.array(fields["positionsX"])
    return places - places.mean(), np.pi - np.array(fields["directions"])


def _flow(places: Points, directions: Points) -> Points:
    """The ridge orientation on a grid, as doubled angles."""
    nearness = np.exp(-0.5 * (np.abs(_GRID[:, None] - places) / _FLOW_RADIUS) ** 2)
    return nearness @ np.exp(2j * directions) / (nearness.sum(axis=1) + 0.5)
