"""The queue of hypotheses that still have a score to ask for."""

from __future__ import annotations

import heapq

import numpy as np

from biofuse.arrays import Floats, Ints


class CandidateQueue:
    """Highest key first, lowest index among equals; a key of −∞ is left out. Steps are O(log N).

    Most searches end among the first few, so keys are sorted a growing slice at a time.
    """

    def __init__(self, keys: Floats) -> None:
        self._keys = keys
        self._unsorted = np.flatnonzero(keys > -np.inf)
        self._slice = 256
        self._sorted: list[tuple[float, int]] = []
        self._returned: list[tuple[float, int]] = []

    def pop(self, count: int) -> Ints:
        """Take up to `count` hypotheses."""
        taken: list[int] = []
        while len(taken) < count:
            if not self._sorted and len(self._unsorted):
                self._sort_more()
            if self._returned and (not self._sorted or self._returned[0] < self._sorted[-1]):
                taken.append(heapq.heappop(self._returned)[1])
            elif self._sorted:
                taken.append(self._sorted.pop()[1])
            else:
                break
        return np.array(taken, dtype=np.intp)

    def push(self, hypotheses: Ints, keys: Floats) -> None:
        """Give back hypotheses that were taken, under new keys."""
        for key, hypothesis in zip(keys.tolist(), hypotheses.tolist(), strict=True):
            if key > -np.inf:
                heapq.heappush(self._returned, (-key, hypothesis))

    def _sort_more(self) -> None:
        keys = self._keys[self._unsorted]
        cut = max(0, len(keys) - self._slice)
        near = keys >= np.partition(keys, cut)[cut]
        order = np.argsort(-keys[near], kind="stable")[::-1]
        hypotheses = self._unsorted[near][order]
        self._sorted = list(zip((-keys[near][order]).tolist(), hypotheses.tolist(), strict=True))
        self._unsorted = self._unsorted[~near]
        self._slice *= 8
