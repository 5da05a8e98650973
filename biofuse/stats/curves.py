"""The DET curve and the equal error rate, with people resampled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from biofuse.arrays import Floats, Ints
from biofuse.stats import parameters
from biofuse.stats.bootstraps import person_weights
from biofuse.stats.rates import ClusteredBeta, Rate, Seed, check_level
from biofuse.stats.scores import Scores


@dataclass(frozen=True, kw_only=True)
class Curve:
    """By rising threshold. For a ROC curve, plot 1 − `fnmr` against `fmr`."""

    thresholds: Floats
    fmr: Floats
    fnmr: Floats
    #: A pointwise band for the FNMR at each FMR.
    low: Floats
    high: Floats
    #: Where the two rates cross, between thresholds if need be. Its `se` is the bootstrap's.
    eer: Rate
    eer_threshold: float


def det_curve(
    scores: Scores, *, level: float = 0.95, replicates: int = 1000, rng: Seed = 0
) -> Curve:
    check_level(level, replicates)
    tail = (1 - level) / 2
    genuine, impostor = np.sort(scores.genuine), np.sort(scores.impostor)
    eer, eer_threshold = equal_error(scores)
    thresholds = _grid(genuine, impostor, eer_threshold)
    fmr, fnmr = _rates(genuine, impostor, thresholds)
    fmrs, fnmrs = _replicates(scores, thresholds, replicates, np.random.default_rng(rng))
    at_fmr = [np.interp(-fmr, -a, b) for a, b in zip(fmrs, fnmrs, strict=True)]
    low, high = np.quantile(at_fmr, [tail, 1 - tail], axis=0)
    # Replicates cannot show errors that the sample lacks, so the band is at least FNMR's interval.
    own = np.array([ClusteredBeta(scores.false_non_matches(t)).interval(tail) for t in thresholds])

    eers = np.array([crossing(a, b) for a, b in zip(fmrs, fnmrs, strict=True)])
    eer_low, eer_high = np.quantile(eers, [tail, 1 - tail]).tolist()
    misses = scores.false_non_matches(eer_threshold)
    if misses.count(misses.errors) < parameters.FEWEST_ERRING_FOR_BOOTSTRAP:
        own_low, own_high = own[np.searchsorted(thresholds, eer_threshold)].tolist()
        eer_low, eer_high = min(eer_low, own_low), max(eer_high, own_high)
    return Curve(
        thresholds=thresholds,
        fmr=fmr,
        fnmr=fnmr,
        low=np.minimum(low, own[:, 0]),
        high=np.maximum(high, own[:, 1]),
        eer=Rate(
            estimate=eer,
            se=float(eers.std(ddof=1)),
            low=min(eer_low, eer),
            high=max(eer_high, eer),
            errors=round(eer * len(genuine)),
            decisions=len(genuine),
            people=len(scores.whose.names) if scores.whose else len(genuine),
            bootstrap_se=float(eers.std(ddof=1)),
        ),
        eer_threshold=eer_threshold,
    )


def equal_error(scores: Scores) -> tuple[float, float]:
    """The equal error rate, and the threshold that comes nearest to it."""
    genuine, impostor = np.sort(scores.genuine), np.sort(scores.impostor)
    steps = np.unique(np.concatenate([genuine, impostor]))
    fmr, fnmr = _rates(genuine, impostor, steps)
    return crossing(fmr, fnmr), float(steps[np.abs(fmr - fnmr).argmin()])


def _rates(genuine: Floats, impostor: Floats, thresholds: Floats) -> tuple[Floats, Floats]:
    """FMR and FNMR, from sorted scores."""
    fmr = 1 - np.searchsorted(impostor, thresholds) / len(impostor)
    return fmr, np.searchsorted(genuine, thresholds) / len(genuine)


def crossing(fmr: Floats, fnmr: Floats) -> float:
    fmr, fnmr = np.r_[1, fmr, 0], np.r_[0, fnmr, 1]
    gap = fnmr - fmr
    after = int(np.argmax(gap >= 0))
    share = -gap[after - 1] / (gap[after] - gap[after - 1])
    return float(fnmr[after - 1] + share * (fnmr[after] - fnmr[after - 1]))


def _grid(genuine: Floats, impostor: Floats, through: float) -> Floats:
    """Thresholds that are evenly spread in the log of each rate."""
    low, high = (
        np.geomspace(1, len(s), parameters.CURVE_POINTS).round().astype(int) - 1
        for s in (genuine, impostor)
    )
    past = np.nextafter(max(genuine[-1], impostor[-1]), np.inf)
    return np.unique(
        np.r_[genuine[low], impostor[-1 - high], np.nextafter(impostor[-1], np.inf), through, past]
    )


def _replicates(
    scores: Scores, thresholds: Floats, replicates: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """FMR and FNMR for each replicate and threshold."""
    bins = len(thresholds) + 1
    genuine, impostor = (
        np.searchsorted(thresholds, values, side="right").astype(np.int16)
        for values in (scores.genuine, scores.impostor)
    )
    if scores.whose is None:
        mates, others = (
            rng.multinomial(len(own), np.bincount(own, minlength=bins) / len(own), replicates)
            for own in (genuine, impostor)
        )
    else:
        whose, people = scores.whose, len(scores.whose.names)
        by_person = _counts(whose.genuine, genuine, (people, bins))
        stacked = _counts(
            impostor.astype(np.int64) * people + whose.probes,
            whose.templates,
            (bins * people, people),
        )
        blocks = []
        for weights in person_weights(people, replicates, rng):
            columns = np.ascontiguousarray(weights.T)
            pairs = [
                np.einsum("ij,ij->j", stacked[b * people : (b + 1) * people] @ columns, columns)
                for b in range(bins)
            ]
            blocks.append(((by_person.T @ columns).T, np.transpose(pairs)))
        mates, others = (np.concatenate(side) for side in zip(*blocks, strict=True))
    usable = (mates.sum(axis=1) > 0) & (others.sum(axis=1) > 0)
    below_mates, below_others = (
        np.cumsum(side[usable], axis=1, dtype=float) for side in (mates, others)
    )
    return 1 - below_others[:, :-1] / below_others[:, -1:], below_mates[:, :-1] / below_mates[
        :, -1:
    ]


def _counts(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
