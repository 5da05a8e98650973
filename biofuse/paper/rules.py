"""When a search may stop, and the paper's decision on the sum of its lines."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

from biofuse.models.tails import Tail, chance_in
from biofuse.paper.fused_tails import FusedTails
from biofuse.paper.nbf import Fusion


class Rule(Protocol):
    def settled(self, fusion: Fusion) -> bool:
        """Step 4-1 of §4.4: whether the search may end here."""


@dataclass(frozen=True)
class PosteriorRule:
    """The paper's rule: accept the most probable hypothesis if its posterior exceeds A."""

    threshold: float

    def match(self, fusion: Fusion) -> int | None:
        leader = fusion.leader()
        if leader is None or fusion.posterior_at_most(leader) <= self.threshold:
            return None
        evidence = float(fusion.evidence[leader])
        likely = evidence - fusion.log_total() > math.log(self.threshold)
        return leader if likely and evidence > math.log(fusion.stranger_odds) else None

    def settled(self, fusion: Fusion) -> bool:
        stranger = fusion.posterior_at_most(None) > max(self.threshold, 0.5)
        return stranger or self.match(fusion) is not None


@dataclass(frozen=True)
class FpirRule:
    """Accept evidence that a stranger reaches, against anyone, with a chance of at most `fpir`.

    Each hypothesis gets an equal share of that chance. The search ends only on a leader whose
    scores are all in, so that stopping early accepts nobody whom a full scan would refuse.
    """

    fpir: float
    impostors: FusedTails

    def match(self, fusion: Fusion) -> int | None:
        leader = fusion.leader()
        if leader is None or fusion.evidence[leader] < self._threshold(fusion, leader):
            return None
        return leader

    def settled(self, fusion: Fusion) -> bool:
        leader = fusion.leader()
        return leader is not None and not fusion.unscored(leader) and self.match(fusion) is not None

    def floor(self, fusion: Fusion) -> float:
        """The least evidence that could be accepted."""
        sets = [[m] for m in range(len(fusion.channels))] + fusion.trait_guesses
        return max(0.0, min(self._level(fusion, channels, tries=1) for channels in sets))

    def stranger_chance(self, fusion: Fusion, hypothesis: int) -> float:
        channels = list(fusion.best_scores(hypothesis))
        if not channels:
            return 1.0
        neg_log_fmr = self._tail(fusion, channels).neg_log_fmr(float(fusion.evidence[hypothesis]))
        return chance_in(neg_log_fmr, fusion.hypotheses * tries(fusion, hypothesis, channels))

    def _threshold(self, fusion: Fusion, hypothesis: int) -> float:
        channels = list(fusion.best_scores(hypothesis))
        return self._level(fusion, channels, tries(fusion, hypothesis, channels))

    def _level(self, fusion: Fusion, channels: list[int], tries: int) -> float:
        return self._tail(fusion, channels).level(self.fpir / (fusion.hypotheses * tries))

    def _tail(self, fusion: Fusion, channels: list[int]) -> Tail:
        return self.impostors.tail(frozenset(fusion.channels[m].name for m in channels))


def tries(fusion: Fusion, hypothesis: int, channels: list[int]) -> int:
    """A stranger's chances against one person.

    Every choice of one enrolled sample on each of `channels` is one, and so is every subset of
    modalities on which a search might have stopped.
    """
    person = hypothesis % fusion.people
    count = math.prod(int(fusion.channels[m].owners.samples[person]) for m in channels)
    missing = fusion.unscored(hypothesis)
    return count * 2 ** (len(channels) + len(missing)) if missing else count
