"""One modality, ready to search."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from biofuse.engine.degenerate import DegenerateGroup
from biofuse.engine.evidence import Calibrated
from biofuse.engine.models import GuideModel, ScoreModel
from biofuse.engine.pivots import PivotIndex
from biofuse.engine.pseudo import WhitenedCosine
from biofuse.engine.search import Guide, ScanCost
from biofuse.engine.tails import unchecked
from biofuse.errors import GalleryError
from biofuse.index.drift import refuse_if_drifted
from biofuse.index.first_stage import FirstStage
from biofuse.index.members import Members
from biofuse.index.pivots import PivotLoader
from biofuse.index.screen import ScreenIndex
from biofuse.index.shards import Shards
from biofuse.index.templates import TemplateSource
from biofuse.index.vectors import VectorIndex
from biofuse.matchers.parameters import UNMEASURED_SCORE_SECONDS
from biofuse.matchers.starting import starting_model
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store


class ModalityIndex:
    """One revision's. Its screen and pivots load on demand, and only what `earlier` lacks."""

    def __init__(
        self,
        store: Store,
        source: TemplateSource,
        shards: Shards,
        modality: Modality,
        members: Members,
        base: Modality | None,
        earlier: ModalityIndex | None,
    ) -> None:
        self._store, self.source, self.shards = store, source, shards
        self.runner, self.modality, self.members = source.runner, modality, members
        self._start = starting_model(self.runner.matcher)
        self._base = base.name if base else None
        self._pivots: PivotLoader = PivotLoader(
            store, modality, self.runner, members.rows, earlier._pivots if earlier else None
        )
        #: None if the matcher has neither vectors nor a screen, or the stored ones are outdated.
        self.first_stage: FirstStage | None = None
        if self.runner.screen_version and self.runner.screen_version == modality.screen_version:
            self.first_stage = earlier.first_stage if earlier else None
            if self.first_stage is None or self.first_stage.members is not members:
                kind = VectorIndex if self.runner.space else ScreenIndex
                self.first_stage = kind(source, members, shards, self.first_stage)
        self.vectors = self.first_stage if isinstance(self.first_stage, VectorIndex) else None
        self.screened = bool(self.first_stage and self.runner.matcher.screen)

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
        if self.runner.matcher.screen and not self.screened and not being_built:
            return f"the screen of {modality.name} has changed; run `biofuse reextract` to use it"
        return None

    @property
    def cost(self) -> float:
        """Seconds a score."""
        return self.modality.seconds_per_score or UNMEASURED_SCORE_SECONDS

    @property
    def score_model(self) -> ScoreModel:
        model = self.modality.model.scores if self.modality.model else self._start.scores
        if model is None:
            raise GalleryError(
                f"{self.modality.name} is not calibrated; run `biofuse calibrate` on the gallery "
                "with further samples of at least five people"
            )
        return model

    @property
    def screen_model(self) -> GuideModel | None:
        stored = self.modality.model
        return ((stored and stored.screen) or self._start.screen) if self.screened else None

    def scan_cost(self, modalities: int, *, limited: bool, refined: bool) -> ScanCost:
        templates, vectors = self.members.count * modalities, self.vectors is not None
        return ScanCost(templates, self.cost, self.screened, limited, refined, vectors)

    def load(self, guide: Guide) -> None:
        """Wait for the one-time loading, which is no part of any one search's time."""
        if self.modality.name not in self.runner.checked:
            refuse_if_drifted(self._store, self.modality, self.runner)
        if guide in ("screen", "vectors") and self.first_stage:
            self.first_stage.wait()
        if guide == "pivots" and (pivots := self.pivots()):
            pivots.guide(WhitenedCosine)

    @cached_property
    def degenerate(self) -> dict[int, DegenerateGroup]:
        """By template id."""
        found: dict[int, DegenerateGroup] = {}
        for group in self.modality.model.degenerate if self.modality.model else ():
            rows = self.members.rows
            found |= dict.fromkeys(rows.ids[np.isin(rows.samples, group.samples)].tolist(), group)
        return found

    def pivots(self) -> PivotIndex | None:
        return self._pivots.index(self.score_model.ratio, screened=self.screened)

    @cached_property
    def calibration(self) -> Calibrated:
        """How its scores are read. A gallery that was never fitted has the cautious tail."""
        model, name = self.modality.model, self.modality.name
        return Calibrated(
            name=name,
            model=self.score_model,
            tail=(model and model.tails.get(frozenset([name]))) or unchecked(self._start.tail),
            start=self._start,
            error_rate=self.modality.error_rate,
            base=self._base,
        )
