"""One probe's scorers, and the engine's channels that ask them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.channel import Channel, TemplateOwners
from biofuse.engine.search import Guide
from biofuse.gallery.pairing import Comparison
from biofuse.gallery.probe import ProbeSample, extract
from biofuse.index.modality import ModalityIndex
from biofuse.index.templates import TemplateCache
from biofuse.matchers.scorer import Scorer


class ProbeScorers:
    """A scorer for each sample and modality. It is kept while the templates stay the same."""

    def __init__(self, *, prepare_ahead: bool) -> None:
        self._prepare_ahead = prepare_ahead
        self._scorers: dict[tuple[ProbeSample, str], tuple[Scorer, TemplateCache]] = {}
        self._computed_earlier = 0
        #: Those that the latest search has used, with their modalities.
        self.used: dict[Scorer, ModalityIndex] = {}

    @property
    def computed(self) -> int:
        """Scores in all of this probe's searches."""
        return self._computed_earlier + sum(scorer.computed for scorer, _ in self._scorers.values())

    def faulty(self) -> Iterator[tuple[str, Scorer]]:
        for scorer, index in self.used.items():
            if scorer.missing > scorer.gone or scorer.screen_fault:
                yield index.modality.name, scorer

    def channel(
        self, comparison: Comparison, refiners: list[ModalityIndex], trait_guess: int, guide: Guide
    ) -> Channel:
        sample, index = comparison.sample, comparison.index
        return replace(
            index.channel(self._scorer(sample, index), trait_guess, guide),
            refinements=tuple(r.refinement(partial(self._refine, sample, r)) for r in refiners),
            quality=None if sample.quality is None else index.pair_quality(sample.quality),
        )

    def _refine(self, sample: ProbeSample, refiner: ModalityIndex, rows: Ints) -> Floats:
        """The refiner's template of the probe is extracted only now that it is needed."""
        extract([(sample, refiner.runner)])
        if sample.template(refiner.modality.spec) is None:
            return np.full(len(rows), np.nan)
        refiner.load(None)
        return self._scorer(sample, refiner)(rows)

    def _scorer(self, sample: ProbeSample, index: ModalityIndex) -> Scorer:
        key, templates = (sample, index.modality.name), index.templates
        scorer, scored = self._scorers.get(key, (None, templates))
        if scorer is None or not (scored is templates or scored.holds(templates.rows)):
            self._computed_earlier += scorer.computed if scorer else 0
            probe = sample.template(index.modality.spec) or b""
            scorer = Scorer(probe, templates, prepare_ahead=self._prepare_ahead)
            self._scorers[key] = scorer, templates
        self.used[scorer] = index
        return scorer


def of_one_person(channel: Channel, person: int) -> Channel:
    """A verification is a search of a gallery of one."""

    def narrowed(owners: TemplateOwners, score: Callable[[Ints], Floats]) -> dict[str, Any]:
        own = owners.rows(np.array([person]))
        return {
            "owners": TemplateOwners(np.zeros(len(own), int), 1),
            "score": lambda rows: score(own[rows]),
        }

    quality = channel.quality
    return replace(
        channel,
        **narrowed(channel.owners, channel.score),
        score_all=None,
        screening=None,
        refinements=tuple(replace(r, **narrowed(r.owners, r.score)) for r in channel.refinements),
        quality=(lambda _: quality(person)) if quality else None,
    )
