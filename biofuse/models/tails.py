"""How high an impostor's evidence can reach, extrapolated beyond the scores that were seen."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Floats
from biofuse.models import parameters

# The false-match rates at which a tail is tabulated, as −log FMR. The last is below any in use.
NEG_LOG_FMR = np.arange(0.05, 40, 0.1)


@dataclass(frozen=True, eq=False)
class Tail:
    """`levels[k]` is the log-likelihood ratio whose −log FMR is `NEG_LOG_FMR[k]`."""

    levels: Floats

    def level(self, chance: float) -> float:
        return float(np.interp(-math.log(chance), NEG_LOG_FMR, self.levels))

    def chance(self, levels: Floats) -> Floats:
        return np.exp(-np.interp(levels, self.levels, NEG_LOG_FMR))

    def neg_log_fmr(self, level: float) -> float:
        """Continued as a line beyond the table, so that very high levels stay in order."""
        beyond = max(level - float(self.levels[-1]), 0) / self._last_slope
        # Where many impostors have one score, they all do at least as well as it.
        first = int(np.searchsorted(self.levels, level))
        if first < len(self.levels) and self.levels[first] == level:
            return float(NEG_LOG_FMR[first])
        return float(np.interp(level, self.levels, NEG_LOG_FMR)) + beyond

    def level_at(self, neg_log_fmr: float) -> float:
        """The inverse of `neg_log_fmr`."""
        beyond = max(neg_log_fmr - float(NEG_LOG_FMR[-1]), 0) * self._last_slope
        return float(np.interp(neg_log_fmr, NEG_LOG_FMR, self.levels)) + beyond

    def raised(self, factor: float) -> Tail:
        """This exponential tail, if so many times as many impostors passed each level."""
        return Tail(self.levels + self.level_at(1 + math.log(factor)) - self.level_at(1))

    @property
    def _last_slope(self) -> float:
        return max(float(self.levels[-1] - self.levels[-11]), 1e-3)


# Markov's inequality: true of every calibrated ratio, so it serves when there is no data.
MARKOV_BOUND = Tail(NEG_LOG_FMR)


def fit_tail(ratios: Floats, known_decay: float = 0.0) -> Tail:
    """The impostors' own quantiles, continued from near the top by an exponential or Pareto.

    A tail that falls too fast accepts strangers, so when estimates disagree the heavier is used.
    `known_decay` is the exponential's scale as measured elsewhere; the scores here can raise it
    but not lower it.
    """
    ordered = np.sort(ratios[np.isfinite(ratios)])[::-1]
    count = len(ordered)
    if count < parameters.FEWEST_IMPOSTORS:
        return _small_sample_tail(ordered)
    top = max(
        min(
            parameters.TOP_SCORES_FOR_LEVEL if known_decay else parameters.TOP_SCORES_FOR_SLOPE,
            count // 5,
        ),
        count // 200,
    )
    wide = max(top, count // 10)
    scale, wide_scale = (float(ordered[:n].mean() - ordered[n]) for n in (top, wide))
    start, curvature = math.log(count / top), 0.0
    if known_decay:
        decay = max(known_decay, (known_decay + scale) / 2, scale * (1 - top**-0.5))
    else:
        # The top tenth gives a less noisy decay, used if it is within the top's own error.
        steadied = min(
            wide_scale * (1 + 2 * wide**-0.5), scale * (1 + parameters.DECAY_MARGIN * top**-0.5)
        )
        # With few scores, the decay stays near 1, which is that of Markov's bound.
        decay = max(scale, steadied, 1 - top / parameters.TOP_SCORES_FOR_SLOPE, 0.05)
        curvature = _curvature(ordered, top, scale)
    # Near duplicates look like a heavy tail, so a stated decay is trusted to be exponential.
    growth = 0.0 if known_decay else _growth(ordered)
    seen = np.quantile(ordered, 1 - np.exp(-NEG_LOG_FMR))
    slopes = (
        decay
        * (np.minimum(NEG_LOG_FMR, max(parameters.EXPONENTIAL_FROM, start)) / start) ** -curvature
    )
    if growth:
        slopes = decay * np.exp(growth * (NEG_LOG_FMR.clip(start, start + 20) - start))
    beyond = ordered[top] + np.cumsum(slopes * np.diff(NEG_LOG_FMR.clip(start), prepend=start))
    return Tail(np.maximum.accumulate(np.where(start > NEG_LOG_FMR, seen, beyond)))


def _small_sample_tail(ordered: Floats) -> Tail:
    """Markov's bound, unless most impostors look like mates, so that its calibration is wrong."""
    count = len(ordered)
    if count < 3 or (typical := float(np.median(ordered))) <= 0:
        return MARKOV_BOUND
    decay = max((float(ordered[0]) - typical) / math.log(count), parameters.LEAST_SMALL_DECAY)
    seen = exponential_tail(math.log(count), float(ordered[0]), decay)
    return Tail(np.maximum(seen.levels, MARKOV_BOUND.levels))


def exponential_tail(neg_log_fmr: float, level: float, decay: float) -> Tail:
    """The straight line through one point."""
    return Tail(level + decay * (NEG_LOG_FMR - neg_log_fmr))


def unchecked(stated: Tail | None) -> Tail:
    """With no impostors of the gallery's own, which may be more alike than the plugin's were."""
    return stated.raised(math.exp(parameters.UNCHECKED_MARGIN)) if stated else MARKOV_BOUND


def fit_shortlisted_tail(ratios: Floats, compared: int, stated: Tail | None) -> Tail:
    """From the impostors that were shortlisted out of `compared` pairs.

    They are the ones most like their probes, so their highest scores are the highest of all those
    pairs. A tail that the plugin states is only ever raised.
    """
    ordered = np.sort(ratios[np.isfinite(ratios)])[::-1]
    top = min(parameters.REFERENCE_TOP, len(ordered) // 8)
    if top < 4:
        return unchecked(stated)
    start, middle = math.log(compared / top), float(np.median(ordered[:top]))
    if stated:
        return Tail(stated.levels + max(middle - stated.level_at(start + math.log(2)), 0))
    steadier = float(np.median(ordered[: 4 * top]) - ordered[4 * top])
    decay = max(middle - float(ordered[top]), steadier) / math.log(2)
    decay = max(decay * (1 + parameters.DECAY_MARGIN * top**-0.5), 0.05)
    return Tail(ordered[top] + decay * np.maximum(NEG_LOG_FMR - start, 0))


def _growth(ordered: Floats) -> float:
    """The shape of a generalised Pareto tail: how fast the scale grows, 0 for an exponential.

    The gap below the i-th highest score, times i, estimates the scale there (Rényi, 1953). Two
    bands of ranks are compared. The very highest are skipped, since they may be duplicates. Heavy
    tails look lighter this near their start, so a margin is added. A noisy estimate is drawn toward
    what the bulk suggests. With very few scores, only a shape beyond its sampling error counts.
    """
    count, skipped = len(ordered), parameters.GROWTH_SKIPPED
    upper, lower = (int(share * count) for share in parameters.GROWTH_BANDS)
    upper = max(upper, min(parameters.TOP_SCORES_FOR_GROWTH, count // 12))
    ranks = np.arange(1, lower + 1)
    scales, depths = ranks * -np.diff(ordered[: lower + 1]), np.log(ranks)
    high, low = np.s_[skipped:upper], np.s_[upper:]
    if min(scales[high].mean(), scales[low].mean()) <= 0:
        return 0.0
    distance = float(depths[low].mean() - depths[high].mean())
    shape = math.log(scales[high].mean() / scales[low].mean()) / distance
    error = (upper - skipped) ** -0.5 / distance
    if count < parameters.FEWEST_FOR_GROWTH:
        shape -= error
    else:
        tenth, half = (float(ordered[:n].mean() - ordered[n]) for n in (count // 10, count // 2))
        prior = float(np.interp(tenth / half, parameters.BULK_DECAYS, (0, parameters.HEAVY_GROWTH)))
        trust = 1 / (1 + (error / parameters.GROWTH_SPREAD) ** 2)
        shape = trust * (shape + parameters.GROWTH_MARGIN) + (1 - trust) * prior
    return min(max(shape, 0.0), parameters.MOST_GROWTH)


def _curvature(ordered: Floats, top: int, scale: float) -> float:
    """How the scale shrinks with −log FMR, as a power: 0 for an exponential, 0.5 for a normal.

    It is the observed curvature less its sampling error, and then only a share of that.
    """
    half = len(ordered) // 2
    middle_scale = float(ordered[:half].mean() - ordered[half])
    if not 0 < scale < middle_scale:
        return 0.0
    shrinkage = max(math.log(middle_scale / scale) - parameters.DECAY_MARGIN * top**-0.5, 0)
    return min(
        parameters.CURVATURE_SHARE * shrinkage / math.log(math.log2(len(ordered) / top)),
        parameters.MOST_CURVATURE,
    )


def chance_in(neg_log_fmr: float, tries: int) -> float:
    """The chance of at least one false match in so many tries."""
    return -math.expm1(tries * math.log1p(-math.exp(-max(neg_log_fmr, 1e-9))))
