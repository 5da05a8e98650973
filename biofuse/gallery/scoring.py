"""One probe's scorers, and the engine's channels that ask them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.channel import Channel
from biofuse.engine.search import Guide
from biofuse.gallery.pairing import Comparison
from biofuse.gallery.probe import ProbeSample, extract
from biofuse.index.modality import ModalityIndex
from biofuse.index.probing import Probing
from biofuse.index.search_set import SearchSet
from biofuse.matchers.scorer import Scorer


class ProbeScorers:
    """One for each sample and modality. Scores are kept as long as template ids mean the same."""

    def __init__(self, *, prepare_ahead: bool) -> None:
        self._prepare_ahead = prepare_ahead
        self._probings: dict[tuple[ProbeSample, str], Probing] = {}
        self._computed_earlier = 0
        #: Those that the latest search has used.
        self.used: dict[Probing, None] = {}

    @property
    def computed(self) -> int:
        """Scores in all of this probe's searches."""
        return self._computed_earlier + sum(p.scorer.computed for p in self._probings.values())

    def faulty(self) -> Iterator[tuple[str, Probing]]:
        for probing in self.used:
            if probing.scorer.missing > probing.scorer.gone or probing.screen_fault:
                yield probing.index.modality.name, probing

    def channel(
        self,
        comparison: Comparison,
        refiners: list[ModalityIndex],
        people: SearchSet,
        trait_guess: int,
        guide: Guide,
    ) -> Channel:
        sample, index = comparison.sample, comparison.index
        listed = people.listed(index.members)
        return replace(
            self.probing(sample, index).channel(listed, trait_guess, guide, sample.quality),
            refinements=tuple(
                r.refinement(people.listed(r.members), partial(self._refine, sample, r))
                for r in refiners
            ),
        )

    def probing(self, sample: ProbeSample, index: ModalityIndex) -> Probing:
        key = sample, index.modality.name
        probing = self._probings.get(key)
        if probing is None or probing.index.members is not index.members:
            if probing and probing.index.source is index.source and not probing.scorer.gone:
                scorer = probing.scorer
            else:
                self._computed_earlier += probing.scorer.computed if probing else 0
                scorer = Scorer(sample.loaded(index.runner))
            probing = self._probings[key] = Probing(
                index, scorer, prepare_ahead=self._prepare_ahead
            )
        probing.index = index
        self.used[probing] = None
        return probing

    def _refine(self, sample: ProbeSample, refiner: ModalityIndex, ids: Ints) -> Floats:
        """The refiner's template of the probe is extracted only now that it is needed."""
        extract([(sample, refiner.runner)])
        if sample.template(refiner.modality.spec) is None:
            return np.full(len(ids), np.nan)
        refiner.load(None)
        return self.probing(sample, refiner).scores(ids)
