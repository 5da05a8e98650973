"""Screening a modality's templates: the best of them, and a sample that stands for the rest."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Floats, Ints, positions
from biofuse.index import parameters
from biofuse.index.members import Members, even_sample
from biofuse.index.parts import Ranked, on_all_cores
from biofuse.index.shards import ScreenQuery, Shards
from biofuse.index.templates import TemplateSource
from biofuse.matchers.runner import JoinedSketches, LoadedProbe, Sketches, usable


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


class ScreenIndex:
    """One revision's. The reference is an even sample of the sketches, which is held here."""

    def __init__(
        self,
        source: TemplateSource,
        members: Members,
        shards: Shards,
        earlier: ScreenIndex | None = None,
    ) -> None:
        self._source, self.members, self._shards = source, members, shards
        self._loading: Future[None] | None = None
        self._reference: Sketches | None = None
        self._sampled: tuple[dict[int, bytes | None], Sketches | None] = (
            earlier._sampled if earlier else ({}, None)
        )

    def load(self) -> Future[None]:
        """On another core, if the matcher allows it."""
        if self._loading is None or (self._loading.done() and self._loading.exception()):
            self._loading = self._source.runner.start(self._load, None)
        return self._loading

    def wait(self) -> None:
        if (loading := self.load()).cancel():
            self._loading = None
            self._load(None)
        else:
            # The other core may still be reading segments, and would do this only afterwards.
            self._source.runner.warm_up_screen()
            loading.result()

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

    def _load(self, _: None) -> None:
        self._shards.load_sketches(self._source, self.members.segments)
        self._packed_reference()

    def _packed_reference(self) -> Sketches:
        if self._reference is None:
            ids, (earlier, packed) = self._reference_ids(), self._sampled
            sketches = {id_: earlier.get(id_) for id_ in ids.tolist()}
            if absent := [id_ for id_, sketch in sketches.items() if sketch is None]:
                sketches.update(zip(absent, self._source.sketches(np.array(absent)), strict=True))
            if packed is None or sketches != earlier:
                joined = JoinedSketches.of(list(sketches.values()))
                packed = self._source.runner.pack_sketches(joined)
            if not usable(packed.packed):
                return packed
            self._sampled, self._reference = (sketches, packed), packed
        return self._reference

    def _reference_ids(self) -> Ints:
        """The share halves as the gallery doubles, so most writes leave the sample as it is."""
        halvings = math.ceil(math.log2(self.members.count / parameters.REFERENCE_SKETCHES))
        share, chosen = 0.5 ** max(halvings, 0), []
        for segment in self.members.segments:
            if share not in segment.held:
                segment.held[share] = np.flatnonzero(even_sample(segment.ids, share))
            rows = segment.held[share]
            chosen.append(segment.ids[rows[segment.live[rows]]])
        ids = np.sort(np.concatenate(chosen))
        return ids if len(ids) else self.members.rows.ids[:1]
