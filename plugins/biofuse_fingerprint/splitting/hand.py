"""Which patches of a slap are fingertips, and which finger each is. Lengths are in inches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from biofuse_fingerprint import parameters
from biofuse_fingerprint.splitting.segmentation import Patch, Points

FINGERS = ("index", "middle", "ring", "little")
RIGHT, LEFT = 1, -1


@dataclass(frozen=True)
class Hand:
    #: Radians clockwise from upright.
    lean: float
    #: What may be fingertips, from left to right when the hand is upright.
    tips: list[Patch]

    @classmethod
    def of(cls, patches: Sequence[Patch], widest: float = parameters.WIDEST_FINGER) -> Hand:
        tips = [patch for patch in patches if patch.sides[0] < widest] or list(patches)
        # Phalanges and fingers that touch disturb the first estimate of the lean.
        for _ in range(2):
            lean = _lean(tips)
            tips = _tips([one for patch in patches for one in _parted(patch, lean, widest)], lean)
        return cls(lean, tips)

    def tip_log_odds(self) -> Points:
        """For each tip, that it is one, and not a phalanx or the edge of another print."""
        areas = np.array([tip.area for tip in self.tips])
        usual = parameters.SMALL_TIP * np.median(np.sort(areas)[-3:])
        curved = np.array([tip.curvature for tip in self.tips]) / parameters.TIP_CURVATURE
        doubts = np.log(np.clip(areas / usual, 0.01, 1) * np.clip(curved, 0.01, 1))
        return np.asarray(parameters.TIP_LOG_ODDS + parameters.TIP_DOUBT_WEIGHT * doubts)

    def lean_of(self, tip: Patch) -> float:
        """Spread fingers lean apart, as far as their outlines show."""
        own = tip.elongation * np.exp(-2j * self.lean) + parameters.SHARED_LEAN
        return self.lean + float(np.arctan2(own.imag, abs(own.real))) / 2


@dataclass(frozen=True)
class Labelling:
    #: For each tip that is taken for a finger, its place in `FINGERS`; None where that is in doubt.
    fingers: dict[Patch, int | None]
    #: Of this hand, over all ways to label the tips.
    log_likelihood: float
    #: The mean square of the tips' standardised distances from the usual hand's.
    misfit: float


def label(hand: Hand, side: int, present: Sequence[int] = range(4)) -> Labelling:
    """Weigh every way to give the tips, in their order, to the fingers that may be present."""
    tips, odds = hand.tips[::side], hand.tip_log_odds()[::side]
    measures = np.array([_measures(tip, hand.lean) for tip in tips]) * (side, 1, 1)
    ways, scores, misfits = [], [], []
    for count in range(1, min(len(present), len(tips)) + 1):
        for chosen in map(list, combinations(range(len(tips)), count)):
            for fingers in combinations(present, count):
                shape, misfit = _shape(measures[chosen], list(fingers))
                ways.append(dict(zip(chosen, fingers, strict=True)))
                scores.append(shape + odds[chosen].sum())
                misfits.append(misfit)
    total, best = float(np.logaddexp.reduce(scores)), int(np.argmax(scores))
    chances = np.exp(np.array(scores) - total)

    def is_sure(tip: int, finger: int) -> bool:
        agreeing = [way.get(tip) == finger for way in ways]
        return bool(chances[agreeing].sum() >= parameters.SURE_LABEL)

    labels = {tips[tip]: one if is_sure(tip, one) else None for tip, one in ways[best].items()}
    return Labelling(labels, total, misfits[best])


def _measures(tip: Patch, lean: float) -> tuple[float, float, float]:
    """Its middle across the hand, its top, and the logarithm of its width."""
    across, down = tip.upright(lean).T
    return across.mean(), down.min(), math.log(across.std())


def _shape(measures: Points, fingers: list[int]) -> tuple[float, float]:
    """The log density of a right hand's tips, each taken against the first, and their misfit."""
    if len(fingers) == 1:
        return 0.0, 0.0
    usual = np.array(parameters.USUAL_HAND)[fingers]
    across, down, none = usual[:, 0], usual[:, 1], np.zeros(len(fingers))
    # Each row is one way in which hands vary, by one standard deviation.
    variations = np.stack(
        [
            parameters.SPREAD_VARIATION * np.c_[across, none, none],
            parameters.ARCH_VARIATION * np.c_[none, down, none],
            parameters.LEAN_VARIATION * np.c_[-down, across, none],
            *(np.eye(usual.size).reshape(-1, *usual.shape) * parameters.TIP_VARIATION),
        ]
    )
    rows = (variations[:, 1:] - variations[:, :1]).reshape(len(variations), -1)
    covariance, errors = rows.T @ rows, measures - usual
    error = (errors[1:] - errors[0]).ravel()
    distance = float(error @ np.linalg.solve(covariance, error))
    # Student's t, so that an unusual hand is still a hand.
    freedom, count = parameters.HAND_DEGREES_OF_FREEDOM, len(error)
    density = (
        math.lgamma((freedom + count) / 2)
        - math.lgamma(freedom / 2)
        - np.linalg.slogdet(freedom * np.pi * covariance)[1] / 2
        - (freedom + count) / 2 * math.log1p(distance / freedom)
    )
    return density, distance / count


def _lean(patches: Sequence[Patch]) -> float:
    weights = [patch.area * patch.curvature + 1e-6 for patch in patches]
    elongation = np.average([patch.elongation for patch in patches], weights=weights)
    lean = float(np.angle(elongation)) / 2
    if abs(elongation) < parameters.LEAST_ELONGATION * (1 + 2 * abs(math.sin(lean)) ** 4):
        lean = 0.0
    # Ridges arch toward the tip. Only a plain contradiction turns an upright hand over.
    arch = np.average([patch.arch(lean) for patch in patches], weights=weights)
    return lean + math.pi * bool(arch < -parameters.LEAST_ARCH * math.cos(lean))


def _parted(patch: Patch, lean: float, widest: float) -> list[Patch]:
    """A patch that is too wide for one finger, cut along the hand where it is shortest."""
    across = patch.upright(lean)[:, 0]
    if np.ptp(across) <= widest or patch.sides[0] < widest * 2 / 3:
        return [patch]
    cuts = np.arange(across.min() + 0.4 * widest, across.max() - 0.4 * widest, 0.02)
    cut = cuts[np.argmin((abs(across[:, None] - cuts) < 0.04).sum(axis=0))]
    halves = [patch.where(side) for side in (across < cut, across >= cut)]
    return [one for half in halves for one in _parted(half, lean, widest)]


def _tips(patches: Sequence[Patch], lean: float) -> list[Patch]:
    """The top of each column of patches, with its fragments and without its phalanges."""
    large = parameters.FRAGMENT * np.median(sorted(patch.area for patch in patches)[-4:])
    tips: list[Patch] = []
    for patch in sorted(patches, key=lambda one: (one.area < large, one.upright(lean)[:, 1].min())):
        overlaps = [_overlap(patch, tip, lean) for tip in tips]
        if max(overlaps, default=0) < parameters.SAME_FINGER_OVERLAP:
            tips.append(patch)
            continue
        column = int(np.argmax(overlaps))
        if np.ptp((tips[column] + patch).upright(lean)[:, 1]) < parameters.USUAL_TIP_LENGTH:
            tips[column] += patch
    tips = [tip.top(lean, parameters.LONGEST_TIP) for tip in tips]
    tips = sorted(tips, key=lambda tip: -tip.area * tip.curvature)[: parameters.MOST_TIPS]
    return sorted(tips, key=lambda tip: tip.upright(lean)[:, 0].mean())


def _overlap(first: Patch, second: Patch, lean: float) -> float:
    """Across the hand, as a share of the narrower one's width."""
    one, other = first.upright(lean)[:, 0], second.upright(lean)[:, 0]
    shared = min(one.max(), other.max()) - max(one.min(), other.min())
    return float(shared / min(np.ptp(one), np.ptp(other)))
