"""A modality's vectors: the templates nearest to a probe's, and the screen's values of a few."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.shortlist import vector_ratios
from biofuse.index import parameters
from biofuse.index.first_stage import FirstStage
from biofuse.index.hamming import distances
from biofuse.index.members import Segment
from biofuse.index.parts import Ranked, on_all_cores
from biofuse.matchers.runner import JoinedSketches, LoadedProbe, Sketches


class Nearest(NamedTuple):
    """A row for each template that is near a query, with its likelihood ratio."""

    queries: Ints
    ids: Ints
    people: Ints
    ratios: Floats


class VectorIndex(FirstStage):
    """Only the codes are held in memory. Sketches are read for the few that need them."""

    def nearest(
        self, codes: Sequence[bytes], keep: int, among: Sequence[Segment] | None = None
    ) -> Nearest:
        """About `keep` for each code, by how far it lies from the reference's."""
        space, share = self._source.runner.space, keep / self.members.count
        assert space
        queries = np.frombuffer(b"".join(codes), np.uint8).reshape(len(codes), -1)
        usual, spread = self._impostors(distances(queries, self._packed_reference().packed))
        radii = usual + spread * (NormalDist().inv_cdf(share) if share < 0.5 else 2**20)
        segments = self.members.segments if among is None else among
        hits = self._shards.near(self._source, segments, queries, radii.astype(np.int32))
        deviations = (usual[hits.queries] - hits.distances) / spread[hits.queries]
        ratios = vector_ratios(deviations, space.mate_mean, space.mate_spread)
        # One that has no code is listed in every search, as if it were as likely as not.
        return Nearest(*hits[:3], np.where(hits.distances < 0, self.members.count, ratios))

    def screen(self, probe: LoadedProbe, people: Ints) -> Ranked:
        """These people's templates. One core reads sketches while another screens."""
        runner, rows = self._source.runner, self.members.of_people(people)
        size = parameters.SKETCHES_A_READ
        chunks = [np.s_[at : at + size] for at in range(0, len(rows.ids) or 1, size)]
        found: dict[int, Ranked] = {}

        def read(chunk: slice) -> Sketches:
            return runner.pack_sketches(JoinedSketches.of(self._source.sketches(rows.ids[chunk])))

        first = read(chunks[0])
        prepared: Any = runner.prepare_screen(probe.template, first, len(first.present))

        def screen(at: int) -> None:
            values = runner.screen(prepared, read(chunks[at]) if at else first)
            found[at] = Ranked(rows.ids[chunks[at]], rows.people[chunks[at]], values)

        on_all_cores(runner, screen, len(chunks))
        return Ranked.merged([found[at] for at in sorted(found)], None)

    @staticmethod
    def _impostors(table: Ints) -> tuple[Floats, Floats]:
        """Each row's mean and standard deviation, without what a mate would add to them."""
        own = table.astype(np.float32) if table.size else np.zeros((len(table), 1), np.float32)
        for _ in range(2):
            least = own.mean(axis=1) - parameters.IMPOSTOR_DEVIATIONS * own.std(axis=1)
            np.maximum(own, least[:, None], out=own)
        return own.mean(axis=1), np.maximum(own.std(axis=1), 1)
