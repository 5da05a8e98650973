"""One revision of a gallery, ready to search. Its heavy parts load when first needed."""

from __future__ import annotations

from concurrent.futures import Future
from functools import cached_property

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

    def load(self, *, screen: bool, pivots: bool) -> None:
        """Wait for the one-time loading, which is no part of any one search's time."""
        if screen:
            self._load_sketches().result()
        if pivots and self.pivots:
            self.pivots.guide(WhitenedCosine)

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

    def channel(self, scorer: Scorer, reading: int, *, screen: bool, pivots: bool) -> Channel:
        stored = self.modality.model
        guide = (stored and stored.screen) or starting.screen_model(self.runner)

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
            pivots=self.pivots if pivots else None,
            screening=Screening(screen_values, guide) if screen and guide else None,
            reading=reading,
        )

    def adopt(self, earlier: Shelf) -> None:
        if "templates" in vars(earlier) and earlier.modality.version == self.modality.version:
            at = tables.positions(earlier.ids, self.ids)
            self.templates.adopt(earlier.templates, np.flatnonzero(at >= 0), at[at >= 0])
