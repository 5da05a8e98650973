"""The one `fit`: from the scores of a trait's modalities to their models.

A gallery and an evaluation gather these scores in their own ways, and both call `fit`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from biofuse.arrays import Floats, Ints, positions
from biofuse.engine import parameters
from biofuse.engine.models import GuideModel, ScoreModel, equal_error_rate, fit_guide, fit_scores
from biofuse.engine.tails import Tail, fit_tail, implausible


@dataclass(frozen=True, kw_only=True)
class StartingModel:
    """What a plugin states about its matcher, with scores as similarities."""

    scores: ScoreModel | None = None
    #: The step in score that makes impostors e times rarer; 0 if it is unknown.
    impostor_decay: float = 0.0
    screen: GuideModel | None = None


@dataclass(frozen=True)
class ScreenValues:
    """Of labelled probes: values of genuine and impostor pairs, and the genuine pairs' scores."""

    genuine: Floats
    impostor: Floats
    genuine_scores: Floats


@dataclass(frozen=True, kw_only=True)
class TrainingScores:
    """One modality's."""

    name: str
    templates: int
    genuine: Floats
    #: A matrix, NaN where there is no score, and the ids of its rows' and columns' samples.
    impostor: Floats
    row_samples: Ints
    column_samples: Ints
    start: StartingModel
    screen: ScreenValues | None = None

    def impostor_pairs(self) -> tuple[Ints, Floats]:
        """A key and a score for each pair of samples. One scored both ways counts once."""
        rows, columns = self.row_samples[:, None], self.column_samples
        scored = np.isfinite(self.impostor)
        keys = (np.minimum(rows, columns) << 32 | np.maximum(rows, columns))[scored]
        keys, first = np.unique(keys, return_index=True)
        return keys, self.impostor[scored][first].astype(np.float64)


@dataclass(frozen=True)
class Model:
    """All that is learned about one modality."""

    scores: ScoreModel
    error_rate: float
    genuine_pairs: int
    impostor_pairs: int
    #: This modality's own tail and, under several names, that of their fused sum.
    tails: dict[frozenset[str], Tail]
    screen: GuideModel | None = None
    #: Impostor pairs that score like mates, and were left out of the tail.
    implausible_pairs: int = 0


def fit(family: Sequence[TrainingScores]) -> list[Model | None]:
    """A model for each of a family: modalities, such as one trait's, that may err together.

    None stands for one that cannot decide: it has neither a starting calibration nor enough
    genuine pairs, or its mates do not score above its impostors.
    """
    pairs = [training.impostor_pairs() for training in family]
    models = [_fit_alone(t, scores) for t, (_, scores) in zip(family, pairs, strict=True)]
    if len(family) > 1 and models[0] and all(models):
        shared = reduce(np.intersect1d, (keys for keys, _ in pairs))
        if len(shared) >= parameters.FEWEST_IMPOSTORS:
            ratios = [
                model.scores.ratio(scores[positions(keys, shared)])
                for model, (keys, scores) in zip(models, pairs, strict=True)
                if model
            ]
            joint = {frozenset(t.name for t in family): fit_tail(np.sum(ratios, axis=0))}
            models[0] = replace(models[0], tails=models[0].tails | joint)
    return models


def _fit_alone(training: TrainingScores, impostor: Floats) -> Model | None:
    genuine, screen = training.genuine[np.isfinite(training.genuine)], training.screen
    scores = fit_scores(genuine, impostor, training.start.scores)
    if scores is None or scores.ratio.slope <= 0:
        return None
    tail = fit_tail(scores.ratio(impostor), scores.ratio.slope * training.start.impostor_decay)
    return Model(
        scores,
        equal_error_rate(scores, tail, genuine, training.templates),
        len(genuine),
        len(impostor),
        {frozenset([training.name]): tail},
        fit_guide(screen.genuine, screen.impostor, screen.genuine_scores) if screen else None,
        implausible(impostor),
    )
