"""One revision of a gallery, ready to search. Its heavy parts load when first needed."""

from __future__ import annotations

from concurrent.futures import Future
from functools import cached_property
from typing import Literal

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.adaptive import worth_steering
from biofuse.engine.calibration import ScoreModel
from biofuse.engine.channel import Channel, Roster, Screening
from biofuse.engine.pivots import GenuinePairs, PivotIndex
from biofuse.engine.pseudo import WhitenedCosine
from biofuse.engine.tails import Impostors
from biofuse.errors import GalleryError
from biofuse.gallery import tables
from biofuse.gallery.indexing import search_pivots
from biofuse.gallery.modalities import Modality, read_modalities
from biofuse.gallery.store import Store
from biofuse.matchers import starting
from biofuse.matchers.runner import Runner, Runners, Sketches
from biofuse.matchers.scorer import Scorer, Templates

Guide = Literal["screen", "pivots"] | None
_UNMEASURED_COST = 1e-3


class Snapshot:
    def __init__(self, store: Store, runners: Runners, earlier: Snapshot | None = None) -> None:
        with store.reading() as db:
            (self.revision,) = db.execute("SELECT revision FROM state").fetchone()
            people = db.execute(
                """SELECT id, name FROM people
                   WHERE id IN (SELECT person FROM samples WHERE enrolled) ORDER BY id"""
            ).fetchall()
            modalities = read_modalities(db)
            rows = [tables.read_templates(db, m.id, enrolled=True) for m in modalities]
        self.names: list[str] = [name for _, name in people]
        ids = np.array([id_ for id_, _ in people], dtype=np.int64)
        self.shelves = [
            Shelf(
                store,
                runners,
                modality,
                own.ids,
                Roster(np.searchsorted(ids, own.people), len(ids)),
            )
            for modality, own in zip(modalities, rows, strict=True)
            if len(own.ids)
        ]
        self.impostors = Impostors(
            {names: tail for m in modalities if m.model for names, tail in m.model.tails.items()},
            {modality.name: modality.trait for modality in modalities},
        )
        before = {shelf.modality.id: shelf for shelf in earlier.shelves} if earlier else {}
        for shelf in self.shelves:
            if shelf.modality.id in before:
                shelf.adopt(before[shelf.modality.id])

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}


class Shelf:
    """One modality's templates and indexes."""

    def __init__(
        self, store: Store, runners: Runners, modality: Modality, ids: Ints, roster: Roster
    ) -> None:
        self._store, self._runners = store, runners
        self.modality, self.ids, self.roster = modality, ids, roster
        self.cost = modality.seconds_per_score or _UNMEASURED_COST
        self.error_rate = modality.model.error_rate if modality.model else 0.5
        self._sketches: Future[Sketches] | None = None

    @cached_property
    def runner(self) -> Runner:
        return self.modality.runner(self._runners)

    @cached_property
    def templates(self) -> Templates:
        # It must not refer back to this shelf, or old revisions would wait for the collector.
        store, ids = self._store, self.ids

        def fetch(rows: Ints) -> list[bytes | None]:
            with store.reading() as db:
                return tables.read_blobs(db, "templates", ids[rows])

        return Templates(self.runner, len(ids), fetch)

    @property
    def calibrated(self) -> bool:
        return bool(self.modality.model or self.runner.matcher.calibration)

    @property
    def notice(self) -> str | None:
        """What the user should put right."""
        if not self.calibrated:
            return f"{self.modality.name} was left out; run `biofuse calibrate` on the gallery"
        if self.runner.matcher.screen and not self.screened and not self.modality.stale:
            return (
                f"the screen of {self.modality.name} has changed; run `biofuse reextract` to use it"
            )
        return None

    @cached_property
    def model(self) -> ScoreModel:
        stored = self.modality.model
        model = stored.scores if stored else starting.score_model(self.runner)
        if model is None:
            raise GalleryError(
                f"{self.modality.name} is not calibrated; run `biofuse calibrate` on the gallery "
                "with further samples of at least five people"
            )
        return model

    @cached_property
    def screened(self) -> bool:
        screen = self.runner.matcher.screen
        return screen is not None and screen.version == self.modality.screen_version

    def start(self, among: int) -> None:
        """Start the matcher here and, if a search `among` modalities will screen, load ahead."""
        if self.screened and self.steered(among):
            self._load_sketches()

    def default_guide(self, among: int, *, forced: bool = False) -> Guide:
        """What steers the default search `among` modalities; None if it will scan."""
        if forced or self.steered(among):
            return self.loaded("screen" if self.screened else "pivots")
        return None

    def loaded(self, guide: Guide) -> Guide:
        """Wait for the one-time loading, which is no part of any one search's time."""
        if guide == "screen":
            self._load_sketches().result()
        if guide == "pivots" and self.pivots:
            self.pivots.guide(WhitenedCosine)
        return guide

    def _load_sketches(self) -> Future[Sketches]:
        def read(ids: Ints) -> Sketches:
            with self._store.reading() as db:
                sketches = tables.read_blobs(db, "sketches", ids)
            return self.runner.pack_sketches(sketches)

        self._sketches = self._sketches or self.runner.start(read, self.ids)
        return self._sketches

    @cached_property
    def pivots(self) -> PivotIndex | None:
        with self._store.reading() as db:
            pivots = tables.read_pivots(db, self.modality.id)
            width = min(len(pivots), search_pivots(len(self.ids), screened=self.screened))
            pairs = tables.read_pairs(db, self.modality.id)
            vectors, probes, mates = (
                tables.read_vectors(db, ids, width) for ids in (self.ids, pairs.probes, pairs.mates)
            )
        # A pivot that was enrolled after this revision is not one of ours.
        rows = tables.positions(self.ids, pivots[:width])
        ours = rows >= 0
        training = GenuinePairs(probes[:, ours], mates[:, ours], pairs.scores)
        return PivotIndex.of(rows[ours], vectors[:, ours], self.model.ratio, training)

    def steered(self, modalities: int) -> bool:
        """Whether the default search will choose among these templates, and not scan them."""
        return worth_steering(len(self.ids) * modalities, self.cost, screened=self.screened)

    def channel(self, scorer: Scorer, reading: int, guide: Guide) -> Channel:
        stored = self.modality.model
        model = (stored and stored.screen) or starting.screen_model(self.runner)

        def screen_values() -> Floats:
            return scorer.screen(self._load_sketches().result())

        return Channel(
            name=self.modality.name,
            roster=self.roster,
            score=scorer,
            score_all=scorer.everything,
            model=self.model,
            error_rate=self.error_rate,
            seconds_per_score=self.cost,
            pivots=self.pivots if guide == "pivots" else None,
            screening=Screening(screen_values, model) if guide == "screen" and model else None,
            reading=reading,
        )

    def adopt(self, earlier: Shelf) -> None:
        """Keep what a change to the gallery has not touched."""
        sketches = earlier._sketches
        whole = (
            sketches
            and sketches.done()
            and not sketches.exception()
            and sketches.result().present.all()
        )
        if whole and np.array_equal(earlier.ids, self.ids):
            self._sketches = sketches
        if "templates" in vars(earlier) and earlier.modality.version == self.modality.version:
            at = tables.positions(earlier.ids, self.ids)
            self.templates.adopt(earlier.templates, np.flatnonzero(at >= 0), at[at >= 0])
