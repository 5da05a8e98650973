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
_ENOUGH = 100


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


def fit_tail(ratios: Floats, least_decay: float = 0.0) -> Tail:
    """The impostors' own quantiles, continued by an exponential fitted to the top 1%."""
    ordered = np.sort(ratios[np.isfinite(ratios)])[::-1]
    if len(ordered) < FEWEST_IMPOSTORS:
        return BOUND
    top = max(min(_ENOUGH, len(ordered) // 5), len(ordered) // 100)
    start, start_rarity = ordered[top], math.log(len(ordered) / top)
    seen = np.quantile(ordered, 1 - np.exp(-RARITIES))
    beyond = start + max(_decay(ordered, top), least_decay) * (RARITIES - start_rarity)
    return Tail(np.maximum.accumulate(np.where(start_rarity > RARITIES, seen, beyond)))


def _decay(ordered: Floats, top: int) -> float:
    """The exponential's scale. Too small a one lets strangers in, so doubt only ever raises it."""
    wide = max(top, len(ordered) // 10)
    excess, wide_excess = ordered[:top] - ordered[top], ordered[:wide] - ordered[wide]
    # One person enrolled under two names puts a genuine score among the impostors'.
    robust = max(np.median(excess), np.median(wide_excess)) / math.log(2) or math.inf
    scale, wide_scale = (
        float(values[values <= robust * (math.log(len(values)) + 5)].mean())
        for values in (excess, wide_excess)
    )
    # The top tenth gives a steadier figure, which counts as far as the top itself allows.
    steadied = min(wide_scale * (1 + 2 / math.sqrt(wide)), scale * (1 + 1.3 / math.sqrt(top)))
    # A small sample may not promise much more than the bound does.
    return max(scale, steadied, 1 - top / _ENOUGH, 0.05)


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
