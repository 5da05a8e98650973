"""One split's gallery, fitted and indexed as a real one is, with its scores looked up."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.channel import Channel, Screening, TemplateOwners
from biofuse.engine.fitting import Model, ScreenValues, StartingModel, TrainingScores, fit
from biofuse.engine.models import GuideModel
from biofuse.engine.parameters import FEWEST_GENUINE
from biofuse.engine.pivots import GenuinePairs, PivotIndex, draw_pivots
from biofuse.engine.tails import ImpostorTails
from biofuse.errors import InputError
from biofuse.evaluation.corpus import TEMPLATE, Corpus, Modality
from biofuse.evaluation.protocol import Settings, Split


class ScoreCounter:
    """Counts one attempt's scores, and notes when each of the mate's was asked for."""

    def __init__(self, mate: int | None) -> None:
        self.mate = mate
        self.count = 0
        self.mate_templates = 0
        self.found_at: list[int] = []

    def channel(self, indexed: SimulatedModality, sample: int, person: int) -> Channel:
        modality, owners = indexed.modality, indexed.channel.owners.person
        scores = modality.scores[sample, person, indexed.columns].astype(np.float64)
        mate_row = np.flatnonzero(owners == self.mate)
        self.mate_templates += len(mate_row)

        def score(rows: Ints) -> Floats:
            if len(mate_row):
                self.found_at += (self.count + 1 + np.flatnonzero(rows == mate_row[0])).tolist()
            self.count += len(rows)
            return scores[rows]

        screening = None
        if indexed.screen_model and modality.screen is not None:
            values = modality.screen[sample, person, indexed.columns]
            screening = Screening(lambda: values, indexed.screen_model)
        return replace(indexed.channel, score=score, screening=screening)


@dataclass(frozen=True)
class SimulatedModality:
    modality: Modality
    #: The people of the corpus whose templates these are.
    columns: Ints
    #: A channel that still lacks a probe.
    channel: Channel
    model: Model
    screen_model: GuideModel | None


class SimulatedGallery:
    def __init__(self, corpus: Corpus, split: Split, settings: Settings, draw: int = 0) -> None:
        self.split, self._settings = split, settings
        self._rng = np.random.default_rng([*split.seed, draw])
        enrolled = [m for m in corpus.modalities if m.acquired[TEMPLATE, split.enrolled].any()]
        pivots = {modality.name: self._draw_pivots(modality) for modality in enrolled}
        models: dict[str, Model] = {}
        for family in dict.fromkeys(modality.family for modality in enrolled):
            own = [self._training_scores(m, pivots[m.name]) for m in enrolled if m.family == family]
            models |= {
                training.name: _usable(training, m)
                for training, m in zip(own, fit(own), strict=True)
            }
        self.modalities = [self._index(m, models[m.name], pivots[m.name]) for m in enrolled]
        self.impostors = ImpostorTails(
            {names: tail for m in self.modalities for names, tail in m.model.tails.items()},
            {modality.name: modality.family for modality in enrolled},
        )

    def channels(self, sample: int, person: int) -> tuple[list[Channel], ScoreCounter]:
        """For the modalities in which this attempt was acquired."""
        at = np.flatnonzero(self.split.enrolled == person)
        counter = ScoreCounter(int(at[0]) if len(at) else None)
        usable = [m for m in self.modalities if m.modality.acquired[sample, person]]
        return [counter.channel(indexed, sample, person) for indexed in usable], counter

    def _owners(self, modality: Modality) -> Ints:
        """For each of its templates, the person's place among the enrolled."""
        return np.flatnonzero(modality.acquired[TEMPLATE, self.split.enrolled])

    def _draw_pivots(self, modality: Modality) -> Ints:
        return draw_pivots(self._owners(modality), np.arange(0), self.split.pivots, self._rng)

    def _labelled(self, table: Floats) -> tuple[Floats, Floats]:
        """The training probes' genuine values, and their impostor values with NaN for mates."""
        probes, gallery = self.split.training, self.split.training_gallery
        rows = table[probes.samples, probes.people].astype(np.float64)
        impostor = np.where(probes.people[:, None] == gallery, np.nan, rows[:, gallery])
        return rows[np.arange(len(rows)), probes.people], impostor

    def _training_scores(self, modality: Modality, pivots: Ints) -> TrainingScores:
        """Impostor scores are the training probes', and every template's against the pivots."""
        split, people = self.split, modality.scores.shape[1]
        columns = split.enrolled[self._owners(modality)]
        genuine, of_probes = self._labelled(modality.scores)
        impostor = np.full((len(of_probes) + len(columns), people), np.nan, np.float32)
        impostor[: len(of_probes), split.training_gallery] = of_probes
        impostor[len(of_probes) :, columns[pivots]] = self._vectors(
            modality, columns, columns[pivots]
        )
        screen = None
        if modality.screen is not None:
            mates, others = self._labelled(modality.screen)
            screen = ScreenValues(mates, others.ravel(), genuine)
        return TrainingScores(
            name=modality.name,
            templates=len(columns),
            genuine=genuine,
            impostor=impostor,
            row_samples=np.r_[
                split.training.samples * people + split.training.people,
                (split.index_sample or TEMPLATE) * people + columns,
            ],
            column_samples=np.arange(people),
            start=modality.start if self._settings.starting_calibration else StartingModel(),
            screen=screen,
        )

    def _index(self, modality: Modality, model: Model, pivots: Ints) -> SimulatedModality:
        split, owners = self.split, self._owners(modality)
        columns, probes = split.enrolled[owners], split.training
        distinct = probes.samples != split.index_sample
        pairs = GenuinePairs(
            modality.scores[probes.samples, probes.people][distinct][:, columns[pivots]],
            self._vectors(modality, probes.people[distinct], columns[pivots]),
            self._labelled(modality.scores)[0][distinct],
        )
        vectors = self._vectors(modality, columns, columns[pivots])
        channel = Channel(
            name=modality.name,
            owners=TemplateOwners(owners, len(split.enrolled)),
            score=lambda rows: np.full(len(rows), np.nan),
            model=model.scores,
            error_rate=model.error_rate,
            seconds_per_score=modality.seconds_per_score,
            pivots=PivotIndex.of(pivots, vectors, model.scores.ratio, pairs),
        )
        screen_model = model.screen or modality.start.screen
        return SimulatedModality(modality, columns, channel, model, screen_model)

    def _vectors(self, modality: Modality, people: Ints, pivots: Ints) -> Floats:
        """As a gallery stores them: pivots are the probes where they can be, and mates are NaN."""
        table = modality.scores[self.split.index_sample or TEMPLATE]
        vectors = (table.T if self.split.index_sample == TEMPLATE else table)[
            np.ix_(people, pivots)
        ]
        return np.where(people[:, None] == pivots, np.nan, vectors)


def _usable(training: TrainingScores, model: Model | None) -> Model:
    if model:
        return model
    if np.isfinite(training.genuine).sum() < FEWEST_GENUINE:
        raise InputError(f"{training.name} has too few people: training takes five pairs of mates")
    raise InputError(f"in {training.name}, mates do not score above impostors; check --distance")
