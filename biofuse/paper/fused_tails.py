"""How high an impostor's sum of log-likelihood ratios (Eq. 19) can reach."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache, reduce

import numpy as np

from biofuse.models.tails import MARKOV_BOUND, NEG_LOG_FMR, Tail


class FusedTails:
    """The tail of the sum, for any set of modalities.

    Modalities of different `traits` are independent. Within one trait the tail is the one that was
    measured on their sum or, where `tails` has none, that of scores which always rise together.
    """

    def __init__(self, tails: Mapping[frozenset[str], Tail], traits: Mapping[str, str]) -> None:
        self._tails, self._traits = tails, traits

    def tail(self, modalities: frozenset[str]) -> Tail:
        by_trait: dict[str, list[str]] = {}
        for name in sorted(modalities):
            by_trait.setdefault(self._traits.get(name, ""), []).append(name)
        return independent_sum(tuple(self._of_trait(by_trait[t]) for t in sorted(by_trait)))

    def _of_trait(self, names: list[str]) -> Tail:
        alone = (self._tails.get(frozenset([name]), MARKOV_BOUND) for name in names)
        return self._tails.get(frozenset(names)) or _dependent_sum(tuple(alone))


@lru_cache(256)
def _dependent_sum(tails: tuple[Tail, ...]) -> Tail:
    return Tail(np.sum([tail.levels for tail in tails], axis=0))


@lru_cache(1024)
def independent_sum(tails: tuple[Tail, ...]) -> Tail:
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
