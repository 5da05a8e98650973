"""What a search passes over whole: a modality's codes, or else its sketches."""

from __future__ import annotations

import math
from concurrent.futures import Future

import numpy as np

from biofuse.arrays import Ints
from biofuse.index import parameters
from biofuse.index.members import Members, even_sample
from biofuse.index.shards import Shards
from biofuse.index.templates import TemplateSource
from biofuse.matchers.runner import JoinedSketches, Sketches, usable


class FirstStage:
    """One revision's. The reference is an even sample of them, which is held here."""

    def __init__(
        self,
        source: TemplateSource,
        members: Members,
        shards: Shards,
        earlier: FirstStage | None = None,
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

    def _load(self, _: None) -> None:
        self._source.runner.warm_up_screen()
        if not self._source.runner.space or self.members.count >= parameters.VECTORS_FROM:
            self._shards.load_sketches(self._source, self.members.segments)
            self._packed_reference()

    def _packed_reference(self) -> Sketches:
        if self._reference is None:
            ids, (earlier, packed) = self._reference_ids(), self._sampled
            sketches = {id_: earlier.get(id_) for id_ in ids.tolist()}
            if absent := [id_ for id_, sketch in sketches.items() if sketch is None]:
                sketches.update(
                    zip(absent, self._source.first_stage(np.array(absent)), strict=True)
                )
            if packed is None or sketches != earlier:
                joined = JoinedSketches.of(list(sketches.values()))
                packed = self._source.runner.pack_first_stage(joined)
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
