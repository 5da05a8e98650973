"""The one `fit`: from the scores of a trait's modalities to their models.

A gallery and an evaluation gather these scores in their own ways, and both call `fit`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from biofuse.arrays import Floats, Ints, positions
from biofuse.engine import parameters
from biofuse.engine.degenerate import DegenerateGroup
from biofuse.engine.models import GuideModel, ScoreModel, equal_error_rate, fit_guide, fit_scores
from biofuse.engine.tails import (
    MARKOV_BOUND,
    Joint,
    Tail,
    exponential_tail,
    fit_shortlisted_tail,
    fit_tail,
    implausible,
)


@dataclass(frozen=True, kw_only=True)
class StartingModel:
    """What a plugin states about its matcher, with scores as similarities."""

    scores: ScoreModel | None = None
    #: The step in score that makes impostors e times rarer; 0 if it is unknown.
    impostor_decay: float = 0.0
    #: These four are a refiner's, as `Calibration` has them.
    impostor_level: float | None = None
    base_weight: float = parameters.REFINER_BASE_WEIGHT
    fpir_weight: float = parameters.SECOND_TEST_WEIGHT
    shortlisted_share: float = 1.0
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
    #: Their scores are left out of the fit.
    degenerate: tuple[DegenerateGroup, ...] = ()

    @property
    def degenerate_samples(self) -> list[int]:
        return [sample for group in self.degenerate for sample in group.samples]

    def impostor_pairs(self) -> tuple[Ints, Floats]:
        """A key and a score for each pair of samples. One scored both ways counts once."""
        rows, columns = self.row_samples[:, None], self.column_samples
        left_out = self.degenerate_samples
        scored = np.isfinite(self.impostor) & ~np.isin(rows, left_out) & ~np.isin(columns, left_out)
        keys = (np.minimum(rows, columns) << 32 | np.maximum(rows, columns))[scored]
        keys, first = np.unique(keys, return_index=True)
        return keys, self.impostor[scored][first].astype(np.float64)


@dataclass(frozen=True, kw_only=True)
class RefinerScores:
    """A refiner's, on impostors that went through a shortlist as a search's candidates do."""

    name: str
    #: The name of the modality that it refines.
    base: str
    genuine: Floats
    #: For each shortlisted pair: its probe, both matchers' scores, and the number of templates
    #: that the shortlist was chosen from.
    probes: Ints
    scores: Floats
    base_scores: Floats
    compared: Ints
    start: StartingModel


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
    #: The joint model of its family, which the family's first modality holds.
    joint: Joint | None = None
    degenerate: tuple[DegenerateGroup, ...] = ()


def fit(
    family: Sequence[TrainingScores], refiners: Sequence[RefinerScores] = ()
) -> dict[str, Model | None]:
    """A model for each of a family (modalities, such as one trait's, that may err together).

    None stands for one that cannot decide: it has neither a starting calibration nor enough
    genuine pairs, or its mates do not score above its impostors.
    """
    pairs = {training.name: training.impostor_pairs() for training in family}
    models = {t.name: _fit_alone(t, pairs[t.name][1]) for t in family}
    usable = {name: model for name, model in models.items() if model}
    if len(usable) > 1:
        shared = reduce(np.intersect1d, (pairs[name][0] for name in usable))
        if len(shared) >= parameters.FEWEST_IMPOSTORS:
            ratios = np.array(
                [
                    m.scores.ratio(pairs[n][1][positions(pairs[n][0], shared)])
                    for n, m in usable.items()
                ]
            )
            name, first = next(iter(usable.items()))
            # The paper's methods add the ratios, so the plain sum needs a tail too.
            tails = first.tails | {frozenset(usable): fit_tail(ratios.sum(axis=0))}
            models[name] = replace(first, tails=tails, joint=_fit_joint(usable, ratios))
    return models | {r.name: _fit_refiner(r, models.get(r.base)) for r in refiners}


def _fit_joint(models: dict[str, Model], ratios: Floats) -> Joint:
    """Fisher's discriminant, from impostors alone, with no negative weight.

    For a calibrated, normal ratio, mates lie one variance above impostors. So independent matchers
    each get a weight of 1, and two that are the same get a half each.
    """
    covariance = np.cov(ratios)
    variances = np.maximum(np.diag(covariance), 1e-9)
    covariance += np.diag(parameters.JOINT_RIDGE * variances)
    weights = np.ones(len(ratios))
    for _ in range(200):  # Coordinate descent.
        for at in range(len(weights)):
            step = (variances[at] - covariance[at] @ weights) / max(covariance[at, at], 1e-9)
            weights[at] = max(weights[at] + step, 0)
    labelled = all(m.genuine_pairs >= parameters.LABELLED_JOINT_PAIRS for m in models.values())
    return Joint(
        dict(zip(models, weights.round(4).tolist(), strict=True)),
        fit_tail(weights.round(4) @ ratios),
        parameters.LABELLED_JOINT_WEIGHT if labelled else parameters.SECOND_TEST_WEIGHT,
    )


def stated_tail(start: StartingModel) -> Tail | None:
    """A refiner's tail as its plugin gives it."""
    if start.scores is None or start.impostor_level is None or not start.impostor_decay:
        return None
    ratio = start.scores.ratio
    level, decay = ratio(start.impostor_level), ratio.slope * start.impostor_decay
    # It describes the refiner's own score, which is the joint evidence only without the base.
    own = exponential_tail(-math.log(parameters.STATED_FMR), level, decay)
    return Tail((1 - start.base_weight) * own.levels + start.base_weight * MARKOV_BOUND.levels)


def _fit_refiner(refiner: RefinerScores, base: Model | None) -> Model | None:
    start, genuine = refiner.start, refiner.genuine[np.isfinite(refiner.genuine)]
    scores = start.scores or fit_scores(genuine, refiner.scores, None)
    if base is None or scores is None or scores.ratio.slope <= 0:
        return None
    base_ratios = base.scores.ratio(refiner.base_scores)
    joint = (1 - start.base_weight) * scores.ratio(refiner.scores) + start.base_weight * base_ratios
    probes, first = np.unique(refiner.probes, return_index=True)
    # A probe that the refined matcher finds under another name is left out with all its scores.
    # If many are, more will have been missed, and none of the scores is trusted.
    chance = math.exp(-parameters.DUPLICATE_MARGIN / 2) / max(refiner.compared[first].sum(), 1)
    duplicate_level = base.tails[frozenset([refiner.base])].level(chance)
    duplicated = np.isin(probes, refiner.probes[base_ratios > duplicate_level])
    if duplicated.sum() > parameters.MOST_DUPLICATED_SHARE * len(probes):
        duplicated[:] = True
    kept = joint[np.isin(refiner.probes, probes[~duplicated])]
    compared = int(refiner.compared[first[~duplicated]].sum())
    tail = fit_shortlisted_tail(kept, compared, stated_tail(start))
    return Model(
        scores, base.error_rate, len(genuine), len(kept), {frozenset([refiner.name]): tail}
    )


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
        degenerate=training.degenerate,
    )
