"""The paper's methods, watched: when each reaches the mate, and under which pivots."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.evaluation.corpus import TEMPLATE, Modality
from biofuse.evaluation.recorded import RecordedGallery
from biofuse.models.pivot_choice import draw_pivots
from biofuse.paper.methods import method_named
from biofuse.paper.nbf import Channel, Fusion, TemplateOwners
from biofuse.paper.nbs import Method
from biofuse.paper.pivots import GenuinePairs, PivotIndex
from biofuse.search.scores import score_budget


class ScoreCounter:
    """Counts one attempt's scores, and notes when each of the mate's was asked for."""

    def __init__(self, mate: int | None) -> None:
        self.mate, self.count, self.mate_templates = mate, 0, 0
        self.found_at: list[int] = []

    def watched(self, channel: Channel, scores: Floats) -> Channel:
        mate_row = np.flatnonzero(channel.owners.person == self.mate)
        self.mate_templates += len(mate_row)

        def score(rows: Ints) -> Floats:
            if len(mate_row):
                self.found_at += (self.count + 1 + np.flatnonzero(rows == mate_row[0])).tolist()
            self.count += len(rows)
            return scores[rows]

        return replace(channel, score=score)

    def settled(self, fusion: Fusion) -> bool:
        """As a rule, it ends the search once all of the mate's templates are scored."""
        return len(self.found_at) == self.mate_templates

    def fusion(self, channels: list[Channel], penetration: float) -> Fusion:
        """Of channels that it watches, with a budget."""
        most = score_budget(sum(len(one.owners.person) for one in channels), penetration)
        return Fusion(channels, scores_left=lambda: most - self.count)


@dataclass(frozen=True)
class Tracer:
    gallery: RecordedGallery
    #: With each, the people of the corpus whose templates it has. It still lacks a probe.
    channels: dict[Modality, tuple[Ints, Channel]]

    @classmethod
    def of(cls, gallery: RecordedGallery, draw: int) -> Tracer:
        """With the paper's number of pivots, in one of many draws."""
        split, channels = gallery.split, {}
        rng = np.random.default_rng([*split.seed, draw])
        for modality in gallery.modalities:
            opened = gallery.opened(modality)
            columns = split.enrolled[modality.acquired[TEMPLATE, split.enrolled]]
            owners = TemplateOwners(np.searchsorted(split.enrolled, columns), len(split.enrolled))
            channel = Channel(
                name=opened.name,
                owners=owners,
                score=np.zeros_like,
                model=opened.calibration.model,
                error_rate=opened.calibration.error_rate,
                seconds_per_score=opened.cost,
                pivots=_drawn(gallery, modality, columns, rng),
            )
            channels[modality] = columns, channel
        return cls(gallery, channels)

    def attempt(self, sample: int, person: int) -> tuple[list[Channel], ScoreCounter]:
        """For the modalities in which it was acquired."""
        at = np.flatnonzero(self.gallery.split.enrolled == person)
        counter, channels = ScoreCounter(int(at[0]) if len(at) else None), []
        for modality, (columns, channel) in self.channels.items():
            if not modality.acquired[sample, person]:
                continue
            scores = modality.scores[sample, person, columns].astype(np.float64)
            channels.append(counter.watched(channel, scores))
        return channels, counter

    def retrieval(self, method: str, sample: int, person: int, limit: float = 1.0) -> Floats:
        """The penetration at which each genuine template is scored, if nothing stops the search."""
        channels, counter = self.attempt(sample, person)
        if not counter.mate_templates:
            return np.empty(0)
        fusion = counter.fusion(channels, limit)
        remaining = paper_method(method).trace(fusion, counter)
        counter.found_at += (counter.count + 1 + np.flatnonzero(remaining == counter.mate)).tolist()
        missed = [math.inf] * (counter.mate_templates - len(counter.found_at))
        return np.array(counter.found_at + missed) / fusion.possible


def paper_method(name: str) -> Method:
    method = method_named(name.removesuffix("-100"))
    assert method, name
    return method


def _drawn(
    gallery: RecordedGallery, modality: Modality, columns: Ints, rng: np.random.Generator
) -> PivotIndex | None:
    """As a gallery stores them: pivots are the probes where they can be, and mates are NaN."""
    split = gallery.split
    rows = draw_pivots(np.arange(len(columns)), np.arange(0), split.pivots, rng)
    table = modality.scores[split.index_sample or TEMPLATE]
    table, pivots = table.T if split.index_sample == TEMPLATE else table, columns[rows]

    def vectors(people: Ints) -> Floats:
        return np.where(people[:, None] == pivots, np.nan, table[np.ix_(people, pivots)])

    distinct = split.training.samples != split.index_sample
    samples, people = split.training.samples[distinct], split.training.people[distinct]
    genuine = modality.scores[samples, people, people].astype(np.float64)
    pairs = GenuinePairs(modality.scores[samples, people][:, pivots], vectors(people), genuine)
    return PivotIndex.of(
        rows, vectors(columns), gallery.opened(modality).calibration.model.ratio, pairs
    )
