"""Who is enrolled, who is a stranger, and which samples train: §5.1, fitted to the data at hand."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Bools, Ints
from biofuse.errors import InputError
from biofuse.evaluation import parameters
from biofuse.evaluation.corpus import TEMPLATE, Corpus
from biofuse.models.pivot_choice import pivot_count
from biofuse.text import plural


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = 0
    splits: int = 5
    fpir: float = 0.001
    #: The budget of the paper's indexed methods.
    penetration: float = 0.35
    pivots: int | None = None
    strangers: float = 0.2
    #: The share of people who only train, and are never enrolled.
    outside_trainers: float = 0.0
    #: Of members, and of strangers, in one split.
    most_attempts: int | None = 600
    #: Whether plugins' starting calibrations are used, as they are in a gallery.
    starting_calibration: bool = True
    #: Indexed methods that run beside the paper's.
    methods: tuple[str, ...] = ()


@dataclass(frozen=True)
class Attempts:
    samples: Ints
    people: Ints

    @classmethod
    def where(cls, chosen: Bools) -> Attempts:
        people, samples = np.nonzero(chosen.T)
        return cls(samples, people)

    def __len__(self) -> int:
        return len(self.people)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.samples.tolist(), self.people.tolist(), strict=True)

    def thinned(self, most: int | None, rng: np.random.Generator) -> Attempts:
        if most is None or len(self) <= most:
            return self
        kept = np.sort(rng.choice(len(self), most, replace=False))
        return Attempts(self.samples[kept], self.people[kept])


@dataclass(frozen=True, kw_only=True)
class Split:
    seed: tuple[int, int]
    enrolled: Ints
    training: Attempts
    #: Whose templates the training probes are scored against.
    training_gallery: Ints
    members: Attempts
    strangers: Attempts
    #: The sample whose scores stand for a template's in the index; None if there is none.
    index_sample: int | None
    pivots: int


def needs_labels(corpus: Corpus, settings: Settings) -> bool:
    """Whether a gallery of this data would have to be calibrated before it could identify."""
    stated = (own.calibration for m in corpus.modalities for own in m.with_refiners)
    return not (settings.starting_calibration and all(stated))


class Protocol:
    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        self._corpus, self._settings = corpus, settings
        probes = corpus.offered[1:].sum(axis=0)
        self._index_sample: int | None = TEMPLATE
        if not corpus.between_templates:
            self._index_sample = 1 if np.mean(probes >= 2) >= 0.8 else None
        spare = probes - (self._index_sample or 0)
        self._own_training = not settings.outside_trainers and np.mean(spare >= 2) >= 0.8
        self.splits = [self._split(number) for number in range(settings.splits)]

    def account(self) -> list[str]:
        """What was done, in words."""
        first, settings = self.splits[0], self._settings
        if settings.outside_trainers:
            training = f"{len(first.training_gallery):,} further people only train the calibration"
        elif self._own_training:
            training = "Each enrollee's first probe trains the calibration, and is never tested"
        else:
            training = (
                "Too few people have a probe to spare, so a quarter of the enrollees give theirs "
                "to train the calibration, and are not tested in that split"
            )
        index = {
            TEMPLATE: f"The index has {plural(first.pivots, 'pivot')} for each modality.",
            1: f"There are no scores between templates, so each enrollee's first probe stands in "
            f"for the template in an index of {first.pivots} pivots (§5.1.3), and is not tested.",
            None: "There are no scores between templates and no second probe to build an index "
            "from, so the search has no pivots.",
        }[first.index_sample]
        return [
            f"{plural(len(self.splits), 'random split')} of {len(self._corpus.people):,} people "
            f"(seed {settings.seed}). In each, {len(first.enrolled):,} are enrolled with their "
            f"first sample of each trait, and the rest are strangers.",
            f"{training}. Thresholds come from training and enrolled samples alone.",
            index,
            *(
                []
                if needs_labels(self._corpus, settings)
                else [
                    "That training and index serve only the paper's methods. The default and the "
                    "exhaustive search run as in a gallery straight after `biofuse enroll`."
                ]
            ),
            f"The first split tests {len(first.members):,} attempts by members and "
            f"{len(first.strangers):,} by strangers.",
        ]

    def _split(self, number: int) -> Split:
        corpus, settings = self._corpus, self._settings
        rng = np.random.default_rng([settings.seed, number])
        order = rng.permutation(np.flatnonzero(corpus.enrollable))
        cuts = np.cumsum(
            [
                max(1, round(settings.strangers * len(order))),
                round(settings.outside_trainers * len(order)),
            ]
        )
        strangers, trainers, enrolled = (
            np.isin(np.arange(len(corpus.people)), part) for part in np.split(order, cuts)
        )
        sample = np.arange(len(corpus.offered))[:, None]
        first_free = 1 + (self._index_sample or 0)
        free = corpus.offered & enrolled & (sample >= first_free)
        if settings.outside_trainers:
            training = corpus.offered & trainers & (sample > TEMPLATE)
        elif self._own_training:
            training = free & (sample == first_free)
        else:
            able = rng.permutation(np.flatnonzero(free.any(axis=0)))
            giving = able[: max(int(parameters.TRAINING_SHARE * len(able)), min(5, len(able) // 2))]
            training = free & np.isin(np.arange(len(corpus.people)), giving)
        members = Attempts.where(free & ~training)
        # A stranger's first sample is nobody's template, so it is one more probe.
        outsiders = Attempts.where(
            corpus.offered & strangers & (sample >= (not corpus.between_templates))
        )
        if not (len(members) and len(outsiders)):
            raise InputError("too few people gave both a template and a probe to evaluate")
        size = int(enrolled.sum())
        pivots = min(settings.pivots or max(pivot_count(size), 4), size // 3)
        return Split(
            seed=(settings.seed, number),
            enrolled=np.flatnonzero(enrolled),
            training=Attempts.where(training),
            training_gallery=np.flatnonzero(trainers if settings.outside_trainers else enrolled),
            members=members.thinned(settings.most_attempts, rng),
            strangers=outsiders.thinned(settings.most_attempts, rng),
            index_sample=self._index_sample,
            pivots=0 if self._index_sample is None or pivots < 2 else pivots,
        )
