"""A refiner in an evaluation. Each split shortlists other pairs, so it scores them on demand."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biofuse.arrays import Bools, Floats, Ints
from biofuse.contract.matcher import Calibration
from biofuse.errors import MatcherError
from biofuse.evaluation import parameters
from biofuse.matchers.faults import Scores
from biofuse.matchers.runner import LoadedProbe, Runner

#: A sample's number among a person's, and that person's.
Place = tuple[int, int]


@dataclass(kw_only=True, eq=False)
class Refiner:
    name: str
    runner: Runner
    #: By sample and person: its bytes, or None. The first sample is the one that is enrolled.
    templates: NDArray[np.object_]
    #: The plugin's own, for scores as similarities.
    calibration: Calibration | None
    shortlist_size: int
    _known: dict[tuple[Place, int], float] = field(default_factory=dict, init=False, repr=False)
    _loaded: dict[int, Any] = field(default_factory=dict, init=False, repr=False)
    _latest: tuple[Place, LoadedProbe] | None = field(default=None, init=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """What a plugin has loaded cannot be sent to a worker."""
        return vars(self) | {"_loaded": {}, "_latest": None}

    @cached_property
    def acquired(self) -> Bools:
        return self.templates.astype(bool)

    def scores(self, probe: Place, people: Ints) -> Floats:
        """Against these people's enrolled templates. Each pair is scored once."""
        if due := [person for person in people.tolist() if (probe, person) not in self._known]:
            values = self._ask(probe, due).values.tolist()
            self._known.update(zip(((probe, person) for person in due), values, strict=True))
        return np.array([self._known[probe, person] for person in people.tolist()])

    def check(self) -> None:
        """Raise if it fails on most of a few pairs, which would otherwise count as misses."""
        enrolled = np.flatnonzero(self.acquired[0])[: parameters.REFINER_TRIAL].tolist()
        if enrolled and 2 * (found := self._ask((0, enrolled[0]), enrolled)).raised > len(enrolled):
            assert found.fault
            raise MatcherError(
                f"{self.runner.spec.name} fails on most pairs: {found.fault.description}"
            )

    def _ask(self, probe: Place, people: list[int]) -> Scores:
        if (latest := self._latest) is None or latest[0] != probe:
            latest = self._latest = probe, LoadedProbe(self.templates[probe], self.runner)
        for person in people:
            if person not in self._loaded:
                self._loaded[person] = self.runner.load(self.templates[0, person])
        return latest[1].scores(self.runner.batch([self._loaded[person] for person in people]))
