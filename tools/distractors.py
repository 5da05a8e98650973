"""Synthetic minutiae templates to fill a gallery, with the statistics of real prints.

Each is a mosaic of parts of two real prints that have a like ridge flow. The parts are
mirrored, so that a distractor is nobody's mate, and each is shifted, turned and stretched a little.
Two distractors may share a part, and then resemble each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cbor2
import numpy as np
from numpy.typing import NDArray

Points = NDArray[Any]
_PARTS, _ALIKE = 2, 8
# In pixels at 500 dpi.
_GRID = (np.linspace(-120, 120, 7)[:, None] + 1j * np.linspace(-160, 160, 9)).ravel()
_FLOW_RADIUS, _SHIFT, _MARGIN = 45.0, 6.0, 600


class Distractors:
    def __init__(self, donors: Sequence[bytes]) -> None:
        self._fields = [cbor2.loads(donor) for donor in donors]
        self._donors = [_mirrored(fields) for fields in self._fields]
        flows = np.array([_flow(*donor) for donor in self._donors])
        flows /= np.linalg.norm(flows, axis=1, keepdims=True)
        sizes = np.log([len(places) for places, _ in self._donors])
        likeness = (flows @ flows.conj().T).real - 0.3 * np.abs(sizes[:, None] - sizes)
        self._alike = np.argsort(-likeness, axis=1)[:, :_ALIKE]

    def template(self, seed: int) -> bytes:
        """In SourceAFIS's own serialised form."""
        rng = np.random.default_rng(seed)
        first = int(rng.integers(len(self._donors)))
        centres = rng.choice(self._donors[first][0], _PARTS, replace=False)
        donors = [first, *rng.choice(self._alike[first, 1:], _PARTS - 1, replace=False)]
        parts = []
        for part, donor in enumerate(donors):
            places, directions = self._donors[donor]
            turn = rng.normal(0, 0.04)
            places = places * rng.normal(1, 0.03) * np.exp(1j * turn)
            places = places + complex(*rng.normal(0, _SHIFT, 2)) + _MARGIN * (1 + 1j)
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
        return cbor2.dumps(fields, indefinite_containers=True)


def _mirrored(fields: dict[str, Any]) -> tuple[Points, Points]:
    places = 1j * np.array(fields["positionsY"]) - np.array(fields["positionsX"])
    return places - places.mean(), np.pi - np.array(fields["directions"])


def _flow(places: Points, directions: Points) -> Points:
    """The ridge orientation on a grid, as doubled angles."""
    nearness = np.exp(-0.5 * (np.abs(_GRID[:, None] - places) / _FLOW_RADIUS) ** 2)
    return nearness @ np.exp(2j * directions) / (nearness.sum(axis=1) + 0.5)
