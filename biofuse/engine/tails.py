"""How high an impostor's evidence can reach, extrapolated beyond the scores that were seen."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from biofuse.arrays import Floats
from biofuse.engine import parameters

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


# Markov's inequality: true of every calibrated ratio, so it serves when there is no data.
MARKOV_BOUND = Tail(NEG_LOG_FMR)


def fit_tail(ratios: Floats, known_decay: float = 0.0) -> Tail:
    """The impostors' own quantiles, continued by an exponential from near the top.

    A tail that falls too fast accepts strangers, so when estimates disagree the heavier is used.
    `known_decay` is the exponential's scale as measured elsewhere; the scores here can raise it
    but not lower it.
    """
    ordered = np.sort(ratios[np.isfinite(ratios)])[::-1]
    dropped = implausible(ordered)
    ordered = ordered[dropped:]
    count = len(ordered)
    if count < parameters.FEWEST_IMPOSTORS:
        return MARKOV_BOUND
    top = max(
        min(
            parameters.TOP_SCORES_FOR_LEVEL if known_decay else parameters.TOP_SCORES_FOR_SLOPE,
            count // 5,
        ),
        count // 200,
    )
    wide = max(top, count // 10)
    scale, wide_scale = (float(ordered[:n].mean() - ordered[n]) for n in (top, wide))
    if dropped > 3 + count // 5000:
        # Many duplicates imply more just under the cut. A median is not moved by them.
        top = max(top, count // 20)
        scale = wide_scale = float(np.median(ordered[:top]) - ordered[top]) / math.log(2)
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
    seen = np.quantile(ordered, 1 - np.exp(-NEG_LOG_FMR))
    slopes = (
        decay
        * (np.minimum(NEG_LOG_FMR, max(parameters.EXPONENTIAL_FROM, start)) / start) ** -curvature
    )
    beyond = ordered[top] + np.cumsum(slopes * np.diff(NEG_LOG_FMR.clip(start), prepend=start))
    return Tail(np.maximum.accumulate(np.where(start > NEG_LOG_FMR, seen, beyond)))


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


def implausible(scores: Floats) -> int:
    """How many impostor scores are so far out that they must be of one person under two names."""
    if len(scores) < parameters.FEWEST_IMPOSTORS:
        return 0
    start, middle = np.quantile(scores, [0.9, 0.95])
    if middle == start:
        return 0
    reach = (
        (middle - start) / math.log(2) * (math.log(len(scores) / 10) + parameters.DUPLICATE_MARGIN)
    )
    return int(np.count_nonzero(scores > start + reach))


def independent_sum(tails: Sequence[Tail]) -> Tail:
    if len(tails) == 1:
        return tails[0]
    step = max(float(np.ptp(tail.levels)) for tail in tails) / 800 or 1.0
    masses = -np.diff(np.exp(-np.append(NEG_LOG_FMR - NEG_LOG_FMR[0], np.inf)))
    histograms = [
        np.bincount(np.rint((tail.levels - tail.levels[0]) / step).astype(int), masses)
        for tail in tails
    ]
    total = reduce(np.convolve, histograms)
    passing = np.cumsum(total[::-1])[::-1]
    levels = sum(tail.levels[0] for tail in tails) + step * np.arange(len(total))
    return Tail(np.interp(NEG_LOG_FMR, -np.log(passing), levels))


class ImpostorTails:
    """The tail of the fused evidence, for any set of modalities.

    Modalities of different `families` are independent. Within one (a trait under two matchers)
    the tail is the one measured on their sum or, where `tails` has none, that of the worst case:
    scores that always rise together.
    """

    def __init__(self, tails: Mapping[frozenset[str], Tail], families: Mapping[str, str]) -> None:
        self._tails = dict(tails)
        self._families = families

    def tail(self, modalities: frozenset[str]) -> Tail:
        if modalities not in self._tails:
            self._tails[modalities] = self._combine(modalities)
        return self._tails[modalities]

    def _combine(self, modalities: frozenset[str]) -> Tail:
        families = sorted({self._families[name] for name in modalities})
        if len(families) > 1:
            return independent_sum(
                [
                    self.tail(
                        frozenset(name for name in modalities if self._families[name] == family)
                    )
                    for family in families
                ]
            )
        if len(modalities) == 1:
            return MARKOV_BOUND
        return Tail(np.sum([self.tail(frozenset([name])).levels for name in modalities], axis=0))
