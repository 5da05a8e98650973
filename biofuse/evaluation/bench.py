"""One split's gallery, trained and indexed, with a counter at the door of its scores."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.calibration import GuideModel, equal_error_rate, fit_guide, fit_scores
from biofuse.engine.channel import Channel, Roster, Screening
from biofuse.engine.pivots import GenuinePairs, PivotIndex, draw_pivots
from biofuse.engine.tails import FEWEST_IMPOSTORS, Impostors, Tail, fit_tail
from biofuse.errors import InputError
from biofuse.evaluation.corpus import TEMPLATE, Corpus, Modality
from biofuse.evaluation.protocol import Settings, Split


class Door:
    """Counts one attempt's scores, and notes when each of the mate's was asked for."""

    def __init__(self, mate: int | None) -> None:
        self.mate = mate
        self.count = 0
        self.mate_templates = 0
        self.found_at: list[int] = []

    def channel(self, shelf: Shelf, sample: int, person: int) -> Channel:
        modality, owners = shelf.modality, shelf.blank.roster.owners
        scores = modality.scores[sample, person, shelf.columns].astype(np.float64)
        mate_row = np.flatnonzero(owners == self.mate)
        self.mate_templates += len(mate_row)

        def score(rows: Ints) -> Floats:
            if len(mate_row):
                self.found_at += (self.count + 1 + np.flatnonzero(rows == mate_row[0])).tolist()
            self.count += len(rows)
            return scores[rows]

        screening = None
        if shelf.screen_model and modality.screen is not None:
            values = modality.screen[sample, person, shelf.columns]
            screening = Screening(lambda: values, shelf.screen_model)
        return replace(shelf.blank, score=score, screening=screening)


@dataclass(frozen=True)
class Shelf:
    modality: Modality
    #: The people of the corpus whose templates these are.
    columns: Ints
    #: A channel that still lacks a probe.
    blank: Channel
    screen_model: GuideModel | None
    tail: Tail


class Bench:
    def __init__(self, corpus: Corpus, split: Split, settings: Settings, draw: int = 0) -> None:
        self.split, self._settings = split, settings
        self._rng = np.random.default_rng([*split.seed, draw])
        self.shelves = [
            self._shelve(modality)
            for modality in corpus.modalities
            if modality.acquired[TEMPLATE, split.enrolled].any()
        ]
        self.impostors = self._impostors()

    def channels(self, sample: int, person: int) -> tuple[list[Channel], Door]:
        """For the modalities in which this attempt was acquired."""
        at = np.flatnonzero(self.split.enrolled == person)
        door = Door(int(at[0]) if len(at) else None)
        usable = [shelf for shelf in self.shelves if shelf.modality.acquired[sample, person]]
        return [door.channel(shelf, sample, person) for shelf in usable], door

    def _training(self, table: Floats) -> tuple[Floats, Floats]:
        """Genuine values, and a matrix of impostor values with NaN for the mates."""
        probes, gallery = self.split.training, self.split.training_gallery
        rows = table[probes.samples, probes.people].astype(np.float64)
        impostor = np.where(probes.people[:, None] == gallery, np.nan, rows[:, gallery])
        return rows[np.arange(len(rows)), probes.people], impostor

    def _shelve(self, modality: Modality) -> Shelf:
        split, trust = self.split, self._settings.starting_calibration
        owners = np.flatnonzero(modality.acquired[TEMPLATE, split.enrolled])
        columns = split.enrolled[owners]
        genuine, impostor = self._training(modality.scores)
        model = fit_scores(genuine, impostor.ravel(), modality.start if trust else None)
        if model is None:
            raise InputError(
                f"{modality.name} has too few people: training takes five pairs of mates"
            )
        if model.ratio.slope <= 0:
            raise InputError(
                f"in {modality.name}, mates do not score above impostors; check --distance"
            )
        rows = draw_pivots(owners, np.arange(0), split.pivots, self._rng)
        vectors = self._vectors(modality, columns, columns[rows])
        seen = np.concatenate([impostor.ravel(), vectors.ravel()])
        tail = fit_tail(model.ratio(seen), trust * model.ratio.slope * modality.impostor_decay)

        probes = split.training
        distinct = probes.samples != split.index_sample
        pairs = GenuinePairs(
            modality.scores[probes.samples, probes.people][distinct][:, columns[rows]],
            self._vectors(modality, probes.people[distinct], columns[rows]),
            genuine[distinct],
        )
        blank = Channel(
            name=modality.name,
            roster=Roster(owners, len(split.enrolled)),
            score=lambda rows: np.full(len(rows), np.nan),
            model=model,
            error_rate=equal_error_rate(model, tail, genuine, len(owners)),
            seconds_per_score=modality.seconds_per_score,
            pivots=PivotIndex.of(rows, vectors, model.ratio, pairs),
        )
        screen_model = None
        if modality.screen is not None:
            mates, others = self._training(modality.screen)
            screen_model = fit_guide(mates, others.ravel(), genuine) or modality.screen_start
        return Shelf(modality, columns, blank, screen_model, tail)

    def _vectors(self, modality: Modality, people: Ints, pivots: Ints) -> Floats:
        """As a gallery stores them: pivots are the probes where they can be, and mates are NaN."""
        table = modality.scores[self.split.index_sample or TEMPLATE]
        vectors = (table.T if self.split.index_sample == TEMPLATE else table)[
            np.ix_(people, pivots)
        ]
        return np.where(people[:, None] == pivots, np.nan, vectors)

    def _impostors(self) -> Impostors:
        families = {shelf.modality.name: shelf.modality.family for shelf in self.shelves}
        tails = {frozenset([shelf.modality.name]): shelf.tail for shelf in self.shelves}
        for family in set(families.values()):
            own = [shelf for shelf in self.shelves if shelf.modality.family == family]
            ratios = [
                shelf.blank.model.ratio(self._training(shelf.modality.scores)[1]) for shelf in own
            ]
            fused = np.sum(ratios, axis=0).ravel()
            if len(own) > 1 and np.isfinite(fused).sum() >= FEWEST_IMPOSTORS:
                tails[frozenset(shelf.modality.name for shelf in own)] = fit_tail(fused)
        return Impostors(tails, families)
