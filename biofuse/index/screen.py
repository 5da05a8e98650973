"""Screening a modality's templates: the best of them, and a sample that stands for the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Floats, Ints, positions
from biofuse.index.first_stage import FirstStage
from biofuse.index.parts import Ranked, on_all_cores
from biofuse.index.shards import ScreenQuery
from biofuse.matchers.runner import LoadedProbe


@dataclass(frozen=True)
class Screened:
    best: Ranked
    #: A sample of the other templates' values; None if `best` has them all.
    rest: Floats | None

    def values(self, ids: Ints) -> Floats:
        """A template that is not among the best is given the mean of the rest."""
        if self.rest is None:
            return self.best.in_order_of(ids)
        at, known = positions(self.best.ids, ids), self.rest[np.isfinite(self.rest)]
        return np.where(
            at >= 0, self.best.scores.values[at], known.mean() if len(known) else np.nan
        )


class ScreenIndex(FirstStage):
    def screen(
        self, probes: Sequence[LoadedProbe], keep: int | None, *, thorough: bool = False
    ) -> list[Screened]:
        """Several probes in one pass over the gallery."""
        runner, reference = self._source.runner, self._packed_reference()
        keep = keep if keep is not None and keep < self.members.count else None
        queries: dict[int, ScreenQuery] = {}

        def prepare(at: int) -> None:
            prepared = runner.prepare_screen(
                probes[at].template, reference, self.members.count, thorough=thorough
            )
            queries[at] = ScreenQuery(probes[at].stored, prepared)

        on_all_cores(runner, prepare, len(probes))
        ordered = [queries[at] for at in range(len(probes))]
        found = self._shards.screen(self._source, self.members.segments, ordered, keep)
        if keep is None:
            return [Screened(ranked, None) for ranked in found]
        return [
            Screened(ranked, np.minimum(runner.screen(query.prepared, reference).values, lowest))
            for query, ranked in zip(ordered, found, strict=True)
            for lowest in [np.fmin.reduce(ranked.scores.values, initial=np.inf)]
        ]
