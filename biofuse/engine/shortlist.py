"""Choosing the candidates that refiners are asked about, and asking."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine import parameters
from biofuse.engine.fusion import Fusion


def shortlist_size(fusion: Fusion) -> int:
    """It grows with the gallery. Several traits order people better, and share it."""
    sizes = [r.shortlist_size for channel in fusion.channels for r in channel.refinements]
    if not sizes:
        return 0
    size = min(max(sizes), parameters.SHORTLIST_PER_ROOT * math.sqrt(fusion.hypotheses))
    return math.ceil(max(size / _refined_traits(fusion), min(size, parameters.FIRST_REFINED)))


def share_of_each_trait(fusion: Fusion) -> float:
    """The share of the hypotheses that is shortlisted, as a product of equal shares by trait.

    It is 1 in a verification.
    """
    share = min(shortlist_size(fusion) / max(fusion.hypotheses, 1), 1.0)
    return share ** (1 / _refined_traits(fusion))


def _refined_traits(fusion: Fusion) -> int:
    return max(sum(bool(fusion.channels[m].refinements) for m in g) for g in fusion.trait_guesses)


def rounds(fusion: Fusion, size: int) -> Iterator[Ints]:
    """The shortlist's hypotheses, likeliest first, in growing rounds."""
    promise = _promise(fusion)
    size = min(size, fusion.listed)
    best = np.argpartition(-promise, size - 1)[:size]
    ordered = best[np.lexsort((best, -promise[best]))]
    start, count = 0, parameters.FIRST_REFINED
    while start < size:
        yield ordered[start : start + count]
        start, count = start + count, min(3 * count, parameters.MOST_REFINED)


def refine(fusion: Fusion, hypotheses: Ints, places: Ints) -> Floats:
    """Ask each refiner about the hypotheses whose `places` are within its own shortlist.

    Returns a rough total of each one's evidence, by which the best are chosen for assessment.
    """
    guesses, people = np.divmod(hypotheses, fusion.people)
    totals = np.zeros(len(hypotheses))
    for m, channel in enumerate(fusion.channels):
        best = np.zeros(len(hypotheses))
        for r, refinement in enumerate(channel.refinements):
            asked = (guesses == channel.trait_guess) & (places < refinement.shortlist_size)
            if not asked.any():
                continue
            if refinement.base_weight:
                fusion.score(m, people[asked])
            fusion.refine(m, r, people[asked])
            scores = np.array([fusion.refined[m, r].get(p, np.nan) for p in people[asked].tolist()])
            neg_log_fmr = -np.log(refinement.tail.chance(refinement.ratio(scores)))
            best[asked] = np.fmax(best[asked], neg_log_fmr)
        totals += best
    return totals + np.maximum(fusion.evidence[hypotheses], 0) / 2


def _promise(fusion: Fusion) -> Floats:
    """For each hypothesis, the screens' evidence plus that of its scores."""
    promise = np.where(np.isneginf(fusion.evidence), -np.inf, 0.0)
    for m, channel in enumerate(fusion.channels):
        ratios = np.full(fusion.people, np.nan)
        if m in fusion.asked:
            ratios = channel.model.ratio(channel.owners.best(fusion.scores(m)))
        if channel.screening:
            values = channel.owners.best(fusion.clock.pseudo_scores(channel.screening.values))
            # Only the best-screened have a score, and a low one must not put them behind the rest.
            own = np.nan_to_num(ratios) if fusion.scored[m].all() else np.fmax(ratios, 0)
            own = own + np.nan_to_num(channel.screening.model.ratio(values))
        else:
            own = np.nan_to_num(ratios, nan=float(np.nanmin(ratios, initial=0)))
        promise[fusion.hypotheses_of(m)] += own
    return promise
