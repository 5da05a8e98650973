"""Telling a gallery's impostor scores from those of one person who is enrolled under two names."""

from __future__ import annotations

import math

import numpy as np

from biofuse.arrays import Bools, Floats, Ints
from biofuse.models import parameters
from biofuse.models.tails import Tail


def unknown_mates(ratios: Floats, compared: int, templates: int, decay: float = 0.0) -> Bools:
    """Which of a gallery's "impostor" scores to take for those of one person under two names.

    They are the highest of `compared` pairs among so many templates. The share of mates in that
    mixture is fitted by expectation-maximisation. A score's odds of being a mate's are limited by
    its rarity among the lower scores, which mates hardly touch, so a wrong calibration finds none.
    Scores are then taken in proportion to those odds. `decay` is as for `fit_tail`.
    """
    if len(ratios) < parameters.FEWEST_IMPOSTORS:
        return np.zeros(len(ratios), dtype=bool)
    order, least = np.argsort(-ratios, kind="stable"), parameters.LEAST_STATED_DECAY
    most = parameters.MOST_UNKNOWN_MATES * compared / templates
    ordered = ratios[order]
    chances = _mate_chances(ordered, compared, most, decay, least)
    if decay and most < (share := parameters.MOST_UNKNOWN_SHARE * compared):
        more = _mate_chances(ordered, compared, share, decay, least)
        chances = more if more.sum() > most else chances
    return _in_proportion(order, chances)


def shortlisted_mates(
    ratios: Floats, compared: int, templates: int, decay: float, stated: Tail | None
) -> Bools:
    """The same, for the few pairs that shortlists held out of `compared`.

    Shortlists hold fewer and fewer of the lower scores, which then seem to thin out slowly. So the
    decay is taken from them only if none is stated, or if they contradict the `stated` tail.
    """
    if not decay or len(ratios) < parameters.FEWEST_IMPOSTORS:
        return unknown_mates(ratios, compared, templates)
    order = np.argsort(-ratios, kind="stable")
    most = parameters.MOST_UNKNOWN_MATES * compared / templates
    rank = _below_the_mates(most, len(ratios))
    believed = math.log(compared / rank) + parameters.UNDERSTATED_TAIL
    if stated and stated.neg_log_fmr(float(ratios[order[rank]])) > believed:
        return unknown_mates(ratios, compared, templates)
    return _in_proportion(order, _mate_chances(ratios[order], compared, most, decay, 0.0))


def _below_the_mates(most: float, count: int) -> int:
    """A rank among so many scores that `most` mates hardly touch."""
    return int(min(max(2 * most, parameters.TOP_SCORES_FOR_LEVEL), count // 4))


def _in_proportion(order: Ints, chances: Floats) -> Bools:
    """`chances` are those of the first few in `order`."""
    mates = np.zeros(len(order), dtype=bool)
    mates[order[: len(chances)]] = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
    return mates


def _mate_chances(
    ordered: Floats, compared: int, most: float, decay: float, least: float
) -> Floats:
    """Of the highest scores, if at most so many are expected to be mates'.

    A stated `decay` is raised to the share `least` of the one that the lower scores show.
    """
    rank = _below_the_mates(most, len(ordered))
    lower = min(4 * rank, 3 * len(ordered) // 4)
    seen = float(ordered[rank] - ordered[lower]) / math.log(lower / rank)
    decay = max(decay, least * seen) if decay else seen
    if decay <= 0:
        return np.zeros(0)
    rarity = math.log(compared / rank) + (ordered[:rank] - ordered[rank]) / decay
    # A line is cautious this far out. That is allowed for only in a gallery that it shows to have
    # duplicates, since the top of a heavy tail would otherwise be taken for them.
    for caution in (0.0, parameters.LINE_CAUTION):
        evidence = np.minimum(ordered[:rank] + caution, rarity - parameters.RARITY_MARGIN)
        odds, count = np.exp(evidence.clip(max=50)), most
        for _ in range(30):
            chances = count * odds / (count * odds + compared)
            count = min(float(chances.sum()), most)
        if count < parameters.FEW_DUPLICATES:
            break
    return np.asarray(chances)
