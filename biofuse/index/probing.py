"""One probe against one revision of a modality: its screening and its scores, each made once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.channel import Channel, Screening
from biofuse.engine.parameters import UNRECORDED_QUALITY
from biofuse.engine.search import Guide
from biofuse.index.modality import ModalityIndex
from biofuse.index.parts import Ranked
from biofuse.index.screen import Screened, in_order_of
from biofuse.index.search_set import Listed
from biofuse.matchers.faults import Fault
from biofuse.matchers.scorer import Scorer


class Probing:
    def __init__(self, index: ModalityIndex, scorer: Scorer, *, prepare_ahead: bool) -> None:
        self.index, self.scorer, self._prepare_ahead = index, scorer, prepare_ahead
        #: The latest screening.
        self.screened: Screened | None = None
        self.thorough = False
        self._scanned: Ranked | None = None

    @property
    def screen_fault(self) -> Fault | None:
        return self.screened.best.scores.fault if self.screened else None

    @property
    def screened_count(self) -> int:
        return self.index.members.count - self.screened.best.scores.raised if self.screened else 0

    @property
    def can_be_more_thorough(self) -> bool:
        return self.index.runner.screens_thoroughly and not self.thorough

    def become_thorough(self) -> None:
        """From now on, the screen makes its slower pass, if it has one."""
        if self.can_be_more_thorough:
            self.thorough, self.screened = True, None

    def screen(self, keep: int | None) -> Screened:
        """With at least the `keep` best templates; None asks for all."""
        if self._prepare_ahead:
            # The best-screened are about to be scored.
            self.scorer.probe.prepare_soon()
        screen_together([self], keep)
        assert self.screened
        return self.screened

    def scores(self, ids: Ints) -> Floats:
        if self._scanned:
            return in_order_of(ids, self._scanned)
        return self.scorer.scores(ids, self.index.source.batch)

    def scan(self) -> Floats:
        """Every score, in the order of the members' rows."""
        index = self.index
        if self._scanned is None:
            self._scanned = index.shards.scan(index.source, index.members.segments, self.scorer)
            self.scorer.count(self._scanned.scores, self._scanned.gone)
        return in_order_of(index.members.rows.ids, self._scanned)

    def channel(
        self, listed: Listed, trait_guess: int, guide: Guide, quality: int | None
    ) -> Channel:
        """The engine's view. `quality` is the probe's."""
        index, whole = self.index, len(listed.ids) == self.index.members.count
        return Channel(
            name=index.modality.name,
            owners=listed.owners,
            score=lambda rows: self.scores(listed.ids[rows]),
            score_all=self.scan if whole and len(listed.ids) > 1 else None,
            model=index.score_model,
            error_rate=index.modality.error_rate,
            seconds_per_score=index.cost,
            pivots=index.pivots() if guide == "pivots" else None,
            screening=self._screening(listed) if guide == "screen" else None,
            trait_guess=trait_guess,
            quality=None if quality is None else self._pair_quality(listed, quality),
            unlisted_people=listed.unlisted_people,
            unlisted_templates=listed.unlisted_templates,
            degenerate=index.degenerate_among(listed.ids),
        )

    def _screening(self, listed: Listed) -> Screening | None:
        """Where everyone is listed, the screen runs only if the search asks for its values."""
        if (model := self.index.screen_model) is None:
            return None
        if not listed.unlisted_templates:
            return Screening(cache(lambda: self.screen(None).values(listed.ids)), model)
        if self.screened is None:
            return None
        values, rest = self.screened.values(listed.ids), self.screened.rest
        return Screening(
            lambda: values, model, self.screened.best.scores.values if rest is None else rest
        )

    def _pair_quality(self, listed: Listed, probe_quality: int) -> Callable[[int], float]:
        """For a person: the lower of the probe's quality and that of their best template."""

        @cache
        def quality(place: int) -> float:
            stored = self.index.source.best_quality(listed.ids_of(place))
            return min(probe_quality, UNRECORDED_QUALITY if stored is None else stored)

        return quality


def screen_together(probings: Sequence[Probing], keep: int | None) -> None:
    """Those of one index share a pass over it."""
    due: dict[tuple[ModalityIndex, bool], list[Probing]] = {}
    for one in dict.fromkeys(probings):
        done = one.screened
        if not done or (done.rest is not None and len(done.best.ids) < (keep or np.inf)):
            due.setdefault((one.index, one.thorough), []).append(one)
    for (index, thorough), own in due.items():
        assert index.screen
        found = index.screen.screen([one.scorer for one in own], keep, thorough=thorough)
        for one, screened in zip(own, found, strict=True):
            one.screened = screened
