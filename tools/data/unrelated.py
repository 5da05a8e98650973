"""Synthetic minutiae templates that are unrelated even to each other.

Each takes its outline, minutia count and ridge flow from a mirrored real print. Its minutiae are
then laid anew along that flow, with the spacing of real ones.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cbor2
import numpy as np
from numpy.typing import NDArray

#: Places are complex numbers, in pixels at 500 dpi.
Points = NDArray[Any]
_SCATTER, _APART, _CLUSTER, _FLOW_RADIUS, _MARGIN = 30.0, 20.0, 16.0, 30.0, 600
_TRIES = 6


class Unrelated:
    def __init__(self, donors: Sequence[bytes]) -> None:
        self._donors = [cbor2.loads(donor) for donor in donors]

    def template(self, seed: int) -> bytes:
        """In SourceAFIS's own serialised form."""
        rng = np.random.default_rng(seed)
        donor = self._donors[rng.integers(len(self._donors))]
        places = 1j * np.array(donor["positionsY"]) - np.array(donor["positionsX"])
        places -= places.mean()
        directions = np.pi - np.array(donor["directions"])
        moved = _scattered(places, rng)
        nearness = np.exp(-0.5 * (np.abs(moved[:, None] - places) / _FLOW_RADIUS) ** 2) + 1e-9
        flow = np.angle(nearness @ np.exp(2j * directions)) / 2
        # A minutia points either way along the flow, as one of the donor's near it does.
        model = (np.log(nearness) + rng.gumbel(size=nearness.shape)).argmax(axis=1)
        flow += np.pi * (np.cos(flow - directions[model]) < 0)
        # Close minutiae, such as the two ends of a broken ridge, stay together.
        leader = (np.abs(places[:, None] - places) < _CLUSTER).argmax(axis=1)
        turn = (flow - directions)[leader]
        moved, flow = (
            moved[leader] + (places - places[leader]) * np.exp(1j * turn),
            directions + turn,
        )
        fields = {
            **donor,
            "positionsX": np.rint(moved.real + _MARGIN).astype(int).tolist(),
            "positionsY": np.rint(moved.imag + _MARGIN).astype(int).tolist(),
            "directions": np.minimum(flow % (2 * np.pi), 6.283).tolist(),
            "types": "".join(rng.choice(["E", "B"], len(moved))),
        }
        return cbor2.dumps(fields, indefinite_containers=True)


def _scattered(places: Points, rng: np.random.Generator) -> Points:
    """Real minutiae keep apart, so each takes the first of a few tries that has room."""
    tries = places[:, None] + rng.normal(0, _SCATTER, (len(places), _TRIES, 2)) @ [1, 1j]
    tries *= places.std() / tries.std()
    moved = tries[:, 0].copy()
    for at in range(1, len(moved)):
        room = np.abs(tries[at, :, None] - moved[:at]).min(axis=1)
        moved[at] = tries[at, np.minimum(room, _APART).argmax()]
    return moved
