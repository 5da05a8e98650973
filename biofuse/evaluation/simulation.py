"""One split's gallery, fitted and indexed as a real one is, with its scores looked up."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.channel import Channel, Refinement, Screening, TemplateOwners
from biofuse.engine.fitting import (
    Model,
    RefinerScores,
    ScreenValues,
    StartingModel,
    TrainingScores,
    fit,
    stated_tail,
)
from biofuse.engine.models import GuideModel
from biofuse.engine.parameters import (
    FEWEST_FOR_REFERENCE,
    FEWEST_GENUINE,
    REFERENCE_PROBES,
    REFERENCE_SHORTLIST,
    UNRECORDED_QUALITY,
)
from biofuse.engine.pivots import (
    GenuinePairs,
    PivotIndex,
    draw_pivots,
    search_pivots,
    threshold_pivots,
)
from biofuse.engine.tails import ImpostorTails
from biofuse.errors import InputError
from biofuse.evaluation.corpus import TEMPLATE, Corpus, Modality, Refiner
from biofuse.evaluation.protocol import Attempts, Settings, Split


class ScoreCounter:
    """Counts one attempt's scores, and notes when each of the mate's was asked for."""

    def __init__(self, mate: int | None) -> None:
        self.mate = mate
        self.count = self.refined = 0
        self.mate_templates = 0
        self.found_at: list[int] = []

    def channel(self, indexed: SimulatedModality, sample: int, person: int) -> Channel:
        modality, owners = indexed.modality, indexed.channel.owners.person
        scores = modality.scores[sample, person, indexed.columns].astype(np.float64)
        mate_row, known = np.flatnonzero(owners == self.mate), np.zeros(len(scores), dtype=bool)
        self.mate_templates += len(mate_row)

        def score(rows: Ints) -> Floats:
            new = rows[~known[rows]]
            known[new] = True
            if len(mate_row):
                self.found_at += (self.count + 1 + np.flatnonzero(new == mate_row[0])).tolist()
            self.count += len(new)
            return scores[rows]

        screening = None
        if indexed.screen_model and modality.screen is not None:
            values = modality.screen[sample, person, indexed.columns]
            screening = Screening(lambda: values, indexed.screen_model)
        refinements = tuple(
            replace(
                refinement,
                score=self._refining(
                    refiner.scores[sample, person, indexed.enrolled[refinement.owners.person]]
                ),
            )
            for refiner, refinement in zip(
                modality.refiners, indexed.channel.refinements, strict=True
            )
        )
        quality = None
        if modality.quality is not None and np.isfinite(modality.quality[sample, person]):
            stored = np.nan_to_num(
                modality.quality[TEMPLATE, indexed.enrolled], nan=UNRECORDED_QUALITY
            )
            quality = np.minimum(stored, modality.quality[sample, person]).item
        return replace(
            indexed.channel,
            score=score,
            screening=screening,
            refinements=refinements,
            quality=quality,
        )

    def _refining(self, scores: Floats) -> Callable[[Ints], Floats]:
        def score(rows: Ints) -> Floats:
            self.count, self.refined = self.count + len(rows), self.refined + len(rows)
            return scores[rows].astype(np.float64)

        return score


@dataclass(frozen=True)
class SimulatedModality:
    modality: Modality
    #: The people of the corpus who are enrolled, and those whose templates these are.
    enrolled: Ints
    columns: Ints
    #: A channel that still lacks a probe.
    channel: Channel
    model: Model
    screen_model: GuideModel | None


class SimulatedGallery:
    """With `as_enrolled` it is what `biofuse enroll` alone builds, and no probe trains it."""

    def __init__(
        self,
        corpus: Corpus,
        split: Split,
        settings: Settings,
        draw: int = 0,
        *,
        as_enrolled: bool = False,
    ) -> None:
        nothing = Attempts(np.arange(0), np.arange(0))
        self.split = replace(split, training=nothing) if as_enrolled else split
        self._settings, self._as_enrolled = settings, as_enrolled
        self._rng = np.random.default_rng([*split.seed, draw])
        enrolled = [m for m in corpus.modalities if m.acquired[TEMPLATE, split.enrolled].any()]
        pivots = {modality.name: self._draw_pivots(modality) for modality in enrolled}
        models: dict[str, Model] = {}
        for family in dict.fromkeys(modality.family for modality in enrolled):
            members = [modality for modality in enrolled if modality.family == family]
            own = [self._training_scores(m, pivots[m.name]) for m in members]
            refiners = [self._refiner_scores(m, r) for m in members for r in m.refiners]
            fitted = fit(own, refiners)
            trained: list[TrainingScores | RefinerScores] = [*own, *refiners]
            models |= {t.name: _usable(t.name, t.genuine, fitted[t.name]) for t in trained}
        self.modalities = [self._index(m, models, pivots[m.name]) for m in enrolled]
        self.impostors = ImpostorTails(
            {names: tail for model in models.values() for names, tail in model.tails.items()},
            {modality.name: modality.family for modality in enrolled},
            [model.joint for model in models.values() if model.joint],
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
        owners, count, rng = self._owners(modality), self.split.pivots, self._rng
        if self._as_enrolled:
            for_search = search_pivots(len(owners), screened=modality.screen is not None)
            count = max(for_search, threshold_pivots(len(owners), in_bulk=modality.in_bulk))
            rng = np.random.default_rng([*self.split.seed, *modality.family.encode()])
        return draw_pivots(owners, np.arange(0), count, rng)

    def _refiner_scores(self, modality: Modality, refiner: Refiner) -> RefinerScores:
        """As in a gallery: some templates as probes, each with its likeliest impostors."""
        enrolled = self.split.enrolled[refiner.acquired[TEMPLATE, self.split.enrolled]]
        count = REFERENCE_PROBES if len(enrolled) >= FEWEST_FOR_REFERENCE else 0
        probes = np.random.default_rng(self.split.seed).permutation(enrolled)[:count, None]
        likeness = (modality.scores if modality.screen is None else modality.screen)[TEMPLATE]
        order = np.argsort(
            np.where(probes == enrolled, np.inf, -likeness[probes, enrolled]), axis=1
        )
        others = enrolled[order[:, : min(REFERENCE_SHORTLIST, refiner.shortlist_size)]]
        return RefinerScores(
            name=refiner.name,
            base=modality.name,
            genuine=self._labelled(refiner.scores)[0],
            probes=np.broadcast_to(probes, others.shape).ravel(),
            scores=refiner.scores[TEMPLATE][probes, others].ravel(),
            base_scores=modality.scores[TEMPLATE][probes, others].ravel(),
            compared=np.full(others.size, len(enrolled) - 1),
            start=refiner.start,
        )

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

    def _index(
        self, modality: Modality, models: dict[str, Model], pivots: Ints
    ) -> SimulatedModality:
        split, owners, model = self.split, self._owners(modality), models[modality.name]
        if self._as_enrolled:
            pivots = pivots[: search_pivots(len(owners), screened=modality.screen is not None)]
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
            refinements=tuple(self._refinement(r, models[r.name]) for r in modality.refiners),
        )
        screen_model = model.screen or modality.start.screen
        return SimulatedModality(modality, split.enrolled, columns, channel, model, screen_model)

    def _refinement(self, refiner: Refiner, model: Model) -> Refinement:
        enrolled = self.split.enrolled
        return Refinement(
            name=refiner.name,
            owners=TemplateOwners(
                np.flatnonzero(refiner.acquired[TEMPLATE, enrolled]), len(enrolled)
            ),
            score=lambda rows: np.full(len(rows), np.nan),
            ratio=model.scores.ratio,
            base_weight=refiner.start.base_weight,
            tail=model.tails[frozenset([refiner.name])],
            fpir_weight=refiner.start.fpir_weight,
            shortlist_size=refiner.shortlist_size,
            stated=stated_tail(refiner.start),
            stated_share=refiner.start.shortlisted_share,
        )

    def _vectors(self, modality: Modality, people: Ints, pivots: Ints) -> Floats:
        """As a gallery stores them: pivots are the probes where they can be, and mates are NaN."""
        table = modality.scores[self.split.index_sample or TEMPLATE]
        vectors = (table.T if self.split.index_sample == TEMPLATE else table)[
            np.ix_(people, pivots)
        ]
        return np.where(people[:, None] == pivots, np.nan, vectors)


def _usable(name: str, genuine: Floats, model: Model | None) -> Model:
    if model:
        return model
    if np.isfinite(genuine).sum() < FEWEST_GENUINE:
        raise InputError(f"{name} has too few people: training takes five pairs of mates")
    raise InputError(f"in {name}, mates do not score above impostors; check --distance")
