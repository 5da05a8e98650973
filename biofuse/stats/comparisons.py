"""Whether rates differ: two by their difference, and more by a bootstrap F test."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np
from scipy import optimize, special

from biofuse.arrays import Floats
from biofuse.errors import InputError
from biofuse.stats import bootstraps, parameters
from biofuse.stats.decisions import Cells, Decisions
from biofuse.stats.rates import ClusteredBeta, Seed, check_level, unseen_cluster


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The first rate minus the second. The p-value is two-sided."""

    estimate: float
    se: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True, kw_only=True)
class FTest:
    statistic: float
    p_value: float


def difference(
    first: Decisions,
    second: Decisions,
    *,
    paired: bool,
    bootstrap: bool = False,
    level: float = 0.95,
    replicates: int = 2000,
    rng: Seed = 0,
) -> Difference:
    """`paired` means that a label is the same person in both; they need not all be in both.

    With `bootstrap`, the interval is from percentiles of replicates, as in the slides.
    """
    check_level(level, replicates)
    groups = _aligned([first, second], paired)
    estimate, tail = first.estimate - second.estimate, (1 - level) / 2
    variance = first.variance + second.variance
    if paired:
        variance = groups[0].variance_of(groups[0].residuals - groups[1].residuals)
    if bootstrap and variance > 0:
        draws = np.subtract(*_replicates(groups, paired, replicates, np.random.default_rng(rng)))
        low, high = np.quantile(draws, [tail, 1 - tail]).tolist()
        p_value = 2 * (1 + min(np.sum(draws <= 0), np.sum(draws >= 0))) / (1 + replicates)
    elif paired:
        low, high, p_value = _paired(groups[0], groups[1], tail)
    else:
        low, high, p_value = _independent(first, second, tail)
    return Difference(
        estimate=estimate,
        se=math.sqrt(variance),
        low=max(low, -1.0),
        high=min(high, 1.0),
        p_value=min(max(float(p_value), parameters.SMALLEST_P), 1.0),
    )


def f_test(
    groups: Sequence[Decisions], *, paired: bool, replicates: int = 2000, rng: Seed = 0
) -> FTest:
    """Whether all rates are equal. Replicates of people are centred, so that in them they are."""
    check_level(0.5, replicates)
    if len(groups) < 2:
        raise InputError("comparing takes at least two rates")
    groups, generator = _aligned(groups, paired), np.random.default_rng(rng)
    sizes = np.array([group.total for group in groups])
    estimates = np.array([group.estimate for group in groups])
    within = float(np.mean([group.total * group.variance for group in groups])) or 1 / sizes.sum()

    def statistic(rates: Floats) -> Floats:
        return sizes @ np.square(rates - sizes @ rates / sizes.sum()) / (len(groups) - 1) / within

    deviations = _replicates(groups, paired, replicates, generator) - estimates[:, None]
    deviations = _rescaled(deviations, groups, paired, generator)
    observed = float(statistic(estimates))
    reached = int(np.sum(statistic(deviations) >= observed * (1 - 1e-9)))
    return FTest(statistic=observed, p_value=(1 + reached) / (1 + replicates))


def _aligned(groups: Sequence[Decisions], paired: bool) -> list[Decisions]:
    if not paired:
        return list(groups)
    if len({type(group) for group in groups}) > 1:
        raise InputError("paired rates must all be by person, or all by pair")
    names = reduce(np.union1d, (group.names for group in groups))
    return [group.among(names) for group in groups]


def _replicates(
    groups: Sequence[Decisions], paired: bool, replicates: int, rng: np.random.Generator
) -> Floats:
    if paired:
        return bootstraps.jointly(groups, replicates, rng)
    return np.array([bootstraps.person(group, replicates, rng) for group in groups])


def _cautious(decisions: Decisions, residuals: Cells) -> float:
    """A variance by pairs is noisy, and can fall below what the clusters alone would give."""
    apart = float((residuals * decisions.clusters(residuals)).sum())
    return max(decisions.variance_of(residuals), apart) * decisions.correction()


def _paired_spread(first: Decisions, second: Decisions) -> tuple[float, float]:
    """A cautious variance of the difference, and its degrees of freedom."""
    residuals = first.residuals - second.residuals
    unseen = max(unseen_cluster(one, abs(first.errors - second.errors)) for one in (first, second))
    return _cautious(first, residuals) + unseen**2, _freedom(first.by_people(residuals))


def _freedom(contributions: Floats) -> float:
    """Satterthwaite's: few if a few people make up the variance, and at most one fewer than all."""
    squares = np.square(contributions)
    most = max(1.0, len(squares) - 1)
    unevenness = float(np.square(squares - squares.mean()).sum())
    return min(most, 2 * float(squares.sum()) ** 2 / unevenness) if unevenness else most


def _paired(first: Decisions, second: Decisions, tail: float) -> tuple[float, float, float]:
    variance, freedom = _paired_spread(first, second)
    estimate, se = first.estimate - second.estimate, math.sqrt(variance)
    half = float(special.stdtrit(freedom, 1 - tail)) * se
    return estimate - half, estimate + half, 2 * float(special.stdtr(freedom, -abs(estimate) / se))


def _independent(first: Decisions, second: Decisions, tail: float) -> tuple[float, float, float]:
    """Newcombe's square-and-add of the two intervals, which keeps their skew."""
    a, b = first.estimate, second.estimate
    one, other = ClusteredBeta(first), ClusteredBeta(second)

    def interval(tail: float) -> tuple[float, float]:
        (a_low, a_high), (b_low, b_high) = one.interval(tail), other.interval(tail)
        return a - b - math.hypot(a - a_low, b_high - b), a - b + math.hypot(a_high - a, b - b_low)

    def clearance(log_tail: float) -> float:
        low, high = interval(math.exp(log_tail))
        return max(low, -high)

    least, most = math.log(parameters.SMALLEST_P / 2), math.log(0.5)
    if clearance(most) <= 0:
        return (*interval(tail), 1.0)
    log_tail = least if clearance(least) > 0 else optimize.brentq(clearance, least, most, xtol=1e-4)
    return (*interval(tail), 2 * math.exp(log_tail))


def _rescaled(
    deviations: Floats, groups: Sequence[Decisions], paired: bool, rng: np.random.Generator
) -> Floats:
    """To the analytic variances, with their uncertainty.

    Weighting both sides of a pair overstates a variance up to threefold, which would waste power,
    and treating an estimated variance as known would reject too often.
    """
    if paired:
        pairs = list(combinations(range(len(groups)), 2))
        variances, freedoms = np.array([_paired_spread(groups[a], groups[b]) for a, b in pairs]).T
        drawn = sum(np.var(deviations[a] - deviations[b]) for a, b in pairs)
        scales = np.full(len(groups), variances.sum() / (drawn or math.inf))
        freedom = freedoms.mean() * (len(groups) - 1)
    else:
        variances = np.array(
            [_cautious(g, g.residuals) + unseen_cluster(g, g.errors) ** 2 for g in groups]
        )
        # A group with no errors has no replicates that vary.
        flat = deviations.var(axis=1) == 0
        deviations[flat] = rng.normal(size=deviations[flat].shape)
        scales = variances / deviations.var(axis=1)
        own = np.array([_freedom(group.by_people(group.residuals)) for group in groups])
        freedom = variances.sum() ** 2 / (variances**2 / own).sum()
    doubt = freedom / rng.chisquare(freedom, deviations.shape[1])
    return deviations * np.sqrt(scales[:, None] * doubt)
