"""One modality, ready to search."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.channel import Channel, Refinement, Screening, TemplateOwners
from biofuse.engine.fitting import stated_tail
from biofuse.engine.models import ScoreModel
from biofuse.engine.parameters import UNRECORDED_QUALITY
from biofuse.engine.pivots import PivotIndex
from biofuse.engine.pseudo import WhitenedCosine
from biofuse.engine.search import Guide, ScanCost
from biofuse.engine.tails import unchecked
from biofuse.errors import GalleryError
from biofuse.index.drift import refuse_if_drifted
from biofuse.index.pivots import load_pivots
from biofuse.index.screen import ScreenIndex
from biofuse.index.templates import TemplateCache
from biofuse.matchers.parameters import UNMEASURED_SCORE_SECONDS
from biofuse.matchers.runner import Runner
from biofuse.matchers.scorer import Scorer
from biofuse.matchers.starting import starting_model
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store
from biofuse.storage.templates import TemplateRows


class ModalityIndex:
    """Its started matcher, model, templates, screen and pivots. The last three load on demand."""

    def __init__(
        self,
        store: Store,
        runner: Runner,
        modality: Modality,
        rows: TemplateRows,
        owners: TemplateOwners,
        earlier: ModalityIndex | None,
    ) -> None:
        self._store, self.runner, self.modality, self.owners = store, runner, modality, owners
        self._start = starting_model(runner)
        self._pivots: list[PivotIndex | None] = []
        if earlier and earlier.runner is not runner:
            earlier = None
        self.templates: TemplateCache = (
            earlier.templates.for_rows(rows) if earlier else TemplateCache(store, runner, rows)
        )
        self.screen: ScreenIndex | None = None
        if runner.matcher.screen and runner.matcher.screen.version == modality.screen_version:
            kept = earlier.screen if earlier and earlier.templates is self.templates else None
            self.screen = kept if kept and kept.complete else ScreenIndex(store, runner, rows.ids)

    @property
    def calibrated(self) -> bool:
        return bool(self.modality.model or self._start.scores)

    @property
    def notice(self) -> str | None:
        """What the user should put right."""
        modality = self.modality
        if not self.calibrated:
            return f"{modality.name} was left out; run `biofuse calibrate` on the gallery"
        being_built = modality.stale and modality.screen_version is None
        if self.runner.matcher.screen and not self.screen and not being_built:
            return f"the screen of {modality.name} has changed; run `biofuse reextract` to use it"
        return None

    def scan_cost(self, modalities: int, *, limited: bool, refined: bool) -> ScanCost:
        return ScanCost(
            self.templates.count * modalities, self._cost, self.screen is not None, limited, refined
        )

    def load(self, guide: Guide) -> None:
        """Wait for the one-time loading, which is no part of any one search's time."""
        refuse_if_drifted(self._store, self.modality, self.runner)
        if guide == "screen" and self.screen:
            self.screen.load().result()
        if guide == "pivots" and (pivots := self._pivot_index()):
            pivots.guide(WhitenedCosine)

    def channel(self, scorer: Scorer, trait_guess: int, guide: Guide) -> Channel:
        """The engine's view of this modality and one probe."""
        return Channel(
            name=self.modality.name,
            owners=self.owners,
            score=scorer,
            score_all=scorer.everything,
            model=self._score_model(),
            error_rate=self.modality.error_rate,
            seconds_per_score=self._cost,
            pivots=self._pivot_index() if guide == "pivots" else None,
            screening=self._screening(scorer) if guide == "screen" else None,
            trait_guess=trait_guess,
        )

    def refinement(self, score: Callable[[Ints], Floats]) -> Refinement:
        """The engine's view of this modality as a refiner."""
        model, name = self.modality.model, self.modality.name
        return Refinement(
            name=name,
            owners=self.owners,
            score=score,
            ratio=self._score_model().ratio,
            base_weight=self._start.base_weight,
            tail=(model and model.tails.get(frozenset([name])))
            or unchecked(stated_tail(self._start)),
            fpir_weight=self._start.fpir_weight,
            shortlist_size=self.runner.matcher.shortlist_size,
        )

    def pair_quality(self, probe_quality: int) -> Callable[[int], float]:
        """For a person: the lower of the probe's quality and that of their best template."""

        @cache
        def quality(person: int) -> float:
            stored = self.templates.best_quality(self.owners.rows(np.array([person])))
            return min(probe_quality, UNRECORDED_QUALITY if stored is None else stored)

        return quality

    @property
    def _cost(self) -> float:
        return self.modality.seconds_per_score or UNMEASURED_SCORE_SECONDS

    def _score_model(self) -> ScoreModel:
        model = self.modality.model.scores if self.modality.model else self._start.scores
        if model is None:
            raise GalleryError(
                f"{self.modality.name} is not calibrated; run `biofuse calibrate` on the gallery "
                "with further samples of at least five people"
            )
        return model

    def _screening(self, scorer: Scorer) -> Screening | None:
        screen, stored = self.screen, self.modality.model
        model = (stored and stored.screen) or self._start.screen
        if screen is None or model is None:
            return None

        def values() -> Floats:
            return scorer.screen(screen.load().result())

        return Screening(values, model)

    def _pivot_index(self) -> PivotIndex | None:
        if not self._pivots:
            ids, ratio = self.templates.rows.ids, self._score_model().ratio
            self._pivots.append(
                load_pivots(self._store, self.modality.id, ids, ratio, screened=bool(self.screen))
            )
        return self._pivots[0]
