"""The vector index: the templates whose codes lie nearest to the probe's."""

from __future__ import annotations

import math
from functools import partial
from statistics import NormalDist

import numpy as np

from biofuse.arrays import Floats
from biofuse.contract.matcher import VectorSpace
from biofuse.index import parameters
from biofuse.index.hamming import MOST_BITS, Codes, Hits, strongest, within_radii
from biofuse.index.members import Members
from biofuse.index.parts import Layout
from biofuse.index.protocol import Candidates, Query, Reach
from biofuse.index.shards import Shards
from biofuse.index.templates import TemplateSource
from biofuse.matchers.runner import Runner
from biofuse.matchers.sketching import JoinedSketches, Sketches


class Vectors:
    """Only the codes are held in memory. It lists about `listed` templates for an attempt."""

    stage = "vectors"

    def __init__(
        self, source: TemplateSource, members: Members, shards: Shards, listed: int
    ) -> None:
        assert source.runner.sketcher.space
        self._source, self._members, self._shards = source, members, shards
        self._space, self._listed = source.runner.sketcher.space, listed

    def load(self) -> None:
        self._shards.load(self._source, self._members.segments, _CODES)
        # The loops are compiled now.
        queries, none = strongest(np.empty((0, 0), np.float32), 1)[0], np.empty(0, np.int64)
        self._reference.near(queries, none, none > 0, none, none)
        self._reference.usual_distances(queries)
        self._source.runner.sketcher.warm_up()

    def search(self, query: Query, reach: Reach) -> Candidates:
        if (values := query.probe.values) is None:
            return self._members.as_candidates()  # It may be anyone's.
        hits, ratios = self.nearest(values[None], self.bits(reach), self.count(reach))
        query.screened = self._members.count
        return Candidates.of_templates(hits.people, ratios)

    def count(self, reach: Reach, effort: float = 1) -> int:
        """The templates in one list. `effort` is less for a list that is unlikely to matter."""
        needed = self._members.count * share_to_list(self._space, reach.miss_budget)
        return max(int(effort**2 * self._listed / reach.lists), reach.fewest, math.ceil(needed))

    def bits(self, reach: Reach, effort: float = 1) -> int:
        """Those that one sample is compared on. Several samples need fewer each."""
        budgets, shares = parameters.BITS_BY_MISS_BUDGET
        share = np.interp(math.log(reach.miss_budget or 1e-9), np.log(budgets), shares)
        every = 8 * self._source.runner.sketcher.code_bytes
        wanted = effort * max(
            every * share / math.sqrt(reach.samples),
            parameters.BITS_ALWAYS_READ / (self._members.count * reach.lists),
        )
        most = min(parameters.MOST_BITS_SHARE * every, MOST_BITS)
        return int(min(max(wanted, parameters.FEWEST_BITS), most))

    def nearest(
        self, values: Floats, bits: int, count: int, last: int = 2**62
    ) -> tuple[Hits, Floats]:
        """For rows of probes' values: about `count` templates each, with log-likelihood ratios.

        The probes share one pass over the codes, which may end after the template with id `last`.
        """
        queries, cosines = strongest(values, bits)
        usual, spread = self._reference.usual_distances(queries)
        # The radius is an estimate, so it is drawn wide, and only the nearest within it are kept.
        share = parameters.RADIUS_MARGIN * count / self._members.count
        radii = usual + spread * (NormalDist().inv_cdf(share) if share < 1 else MOST_BITS)
        radii = np.where(cosines > 0, radii.clip(0, MOST_BITS), -1)
        task = partial(within_radii, queries, radii.astype(np.int64), last)
        segments = [segment for segment in self._members.segments if segment.ids[0] <= last]
        hits = Hits.joined(self._shards.run(self._source, segments, _CODES, task)).nearest(count)
        deviations = (usual[hits.queries] - hits.distances) / spread[hits.queries]
        ratios = self._log_ratios(deviations, cosines[hits.queries])
        # A template that has no code is listed in every search, as if it were as likely as not.
        ratios[hits.distances < 0] = math.log(self._members.count)
        return hits, ratios

    @property
    def _reference(self) -> Codes:
        """An even sample of the codes, which stands for the impostors."""
        return self._source.reference(self._members, self._source.codes, _pack).packed

    def _log_ratios(self, deviations: Floats, cosines: Floats) -> Floats:
        """Both the impostors' and the mates' deviations are taken to be normal."""
        wider, space = parameters.VECTOR_TAIL, self._space
        mean = space.mate_mean * cosines / wider
        variance = np.maximum((1 + (space.mate_spread**2 - 1) * cosines**2) / wider**2, 1.2)
        # Further down, the mates' wider spread would make the ratio rise again.
        own = np.maximum(deviations / wider, -mean / (variance - 1)).astype(np.float64)
        return (own**2 - (own - mean) ** 2 / variance - np.log(variance)) / 2


def share_to_list(space: VectorSpace, miss_budget: float) -> float:
    """The least share of a gallery that must be listed, by what the plugin says of its vectors."""
    if not (unlisted := min(parameters.UNLISTED_PER_MISS_BUDGET * miss_budget, 0.5)):
        return 1.0
    return NormalDist().cdf(-space.mate_mean - space.mate_spread * NormalDist().inv_cdf(unlisted))


def _pack(runner: Runner, codes: JoinedSketches) -> tuple[Sketches, bool]:
    return Sketches(codes.present, Codes.of(codes.data, runner.sketcher.code_bytes)), True


_CODES = Layout(TemplateSource.packed_segment, _pack)
