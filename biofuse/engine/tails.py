"""How high an impostor's evidence can reach, extrapolated beyond the scores that were seen."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from biofuse.arrays import Floats

# A rarity r stands for a chance of exp(−r). The last is below any usable false-match rate.
RARITIES = np.arange(0.05, 40, 0.1)
FEWEST_IMPOSTORS = 100
# Top scores that it takes to place the tail, and also to tell how fast it falls.
_FOR_A_LEVEL, _FOR_A_SLOPE = 30, 100
# Real tails that bend straighten out by about one in a thousand, where lookalikes take over.
_STRAIGHT_FROM = 7.0


@dataclass(frozen=True, eq=False)
class Tail:
    """`levels[k]` is the log-likelihood ratio that impostors pass with rarity `RARITIES[k]`."""

    levels: Floats

    def level(self, chance: float) -> float:
        return float(np.interp(-math.log(chance), RARITIES, self.levels))

    def chance(self, levels: Floats) -> Floats:
        return np.exp(-np.interp(levels, self.levels, RARITIES))


# Markov's inequality: true of every calibrated ratio, so it serves when there is no data.
BOUND = Tail(RARITIES)


def fit_tail(ratios: Floats, known_decay: float = 0.0) -> Tail:
    """The impostors' own quantiles, continued by an exponential from near the top.

    Too steep a decay lets strangers in, so doubt only ever slows it. `known_decay` is the
    exponential's scale as measured elsewhere; the scores here can raise it but not lower it.
    """
    ordered = np.sort(ratios[np.isfinite(ratios)])[::-1]
    dropped = implausible(ordered)
    ordered = ordered[dropped:]
    count = len(ordered)
    if count < FEWEST_IMPOSTORS:
        return BOUND
    top = max(min(_FOR_A_LEVEL if known_decay else _FOR_A_SLOPE, count // 5), count // 200)
    wide = max(top, count // 10)
    scale, wide_scale = (float(ordered[:n].mean() - ordered[n]) for n in (top, wide))
    if dropped > 3 + count // 5000:
        # Where many duplicates show, more hide just below them. A median, lower down, is safe.
        top = max(top, count // 20)
        scale = wide_scale = float(np.median(ordered[:top]) - ordered[top]) / math.log(2)
    start_rarity, bend = math.log(count / top), 0.0
    if known_decay:
        decay = max(known_decay, (known_decay + scale) / 2, scale * (1 - top**-0.5))
    else:
        # The top tenth gives a steadier figure, which counts as far as the top itself allows.
        steadied = min(wide_scale * (1 + 2 * wide**-0.5), scale * (1 + 1.3 * top**-0.5))
        # A small sample may not promise much more than the bound does.
        decay = max(scale, steadied, 1 - top / _FOR_A_SLOPE, 0.05)
        bend = _bend(ordered, top, scale)
    seen = np.quantile(ordered, 1 - np.exp(-RARITIES))
    slopes = (
        decay * (np.minimum(RARITIES, max(_STRAIGHT_FROM, start_rarity)) / start_rarity) ** -bend
    )
    beyond = ordered[top] + np.cumsum(
        slopes * np.diff(RARITIES.clip(start_rarity), prepend=start_rarity)
    )
    return Tail(np.maximum.accumulate(np.where(start_rarity > RARITIES, seen, beyond)))


def _bend(ordered: Floats, top: int, scale: float) -> float:
    """How the scale shrinks with rarity, as a power: 0 for an exponential, 0.5 for a normal.

    Only part of what the sample shows beyond its noise is believed.
    """
    half = len(ordered) // 2
    middle_scale = float(ordered[:half].mean() - ordered[half])
    if not 0 < scale < middle_scale:
        return 0.0
    shrinkage = max(math.log(middle_scale / scale) - 1.3 * top**-0.5, 0)
    return min(0.65 * shrinkage / math.log(math.log2(len(ordered) / top)), 0.25)


def implausible(scores: Floats) -> int:
    """How many impostor scores are so far out that they must be of one person under two names."""
    if len(scores) < FEWEST_IMPOSTORS:
        return 0
    start, middle = np.quantile(scores, [0.9, 0.95])
    if middle == start:
        return 0
    reach = (middle - start) / math.log(2) * (math.log(len(scores) / 10) + 6)
    return int(np.count_nonzero(scores > start + reach))


def independent_sum(tails: Sequence[Tail]) -> Tail:
    if len(tails) == 1:
        return tails[0]
    step = max(float(np.ptp(tail.levels)) for tail in tails) / 800 or 1.0
    masses = -np.diff(np.exp(-np.append(RARITIES - RARITIES[0], np.inf)))
    histograms = [
        np.bincount(np.rint((tail.levels - tail.levels[0]) / step).astype(int), masses)
        for tail in tails
    ]
    total = reduce(np.convolve, histograms)
    passing = np.cumsum(total[::-1])[::-1]
    levels = sum(tail.levels[0] for tail in tails) + step * np.arange(len(total))
    return Tail(np.interp(RARITIES, -np.log(passing), levels))


class Impostors:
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
            return BOUND
        return Tail(np.sum([self.tail(frozenset([name])).levels for name in modalities], axis=0))
