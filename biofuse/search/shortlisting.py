"""The first stage of a search: each person's vectors are fused, and the likeliest are listed."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.shortlist import least_chance
from biofuse.index.modality import ModalityIndex
from biofuse.index.vectors import Nearest
from biofuse.search import parameters


@dataclass(frozen=True)
class Sighting:
    """One sample of each claimant, and the templates of one modality that are near it."""

    sample: Hashable
    #: Whether the sample names that modality's trait.
    as_named: bool
    index: ModalityIndex
    nearest: Nearest


class Chances(NamedTuple):
    """For pairs of a claimant and a person: the share of mates that are found by looking there."""

    claimants: Ints
    people: Ints
    chances: Floats


def fused(sightings: Sequence[Sighting], people: int) -> Chances:
    """Among so many people. A sample may be of any trait, but is likeliest of the one it names."""
    span = 1 + max(int(one.index.members.rows.people[-1]) for one in sightings)
    keys = [one.nearest.queries * span + one.nearest.people for one in sightings]
    pairs, places = np.unique(np.concatenate(keys), return_inverse=True)
    claimants, listed = np.divmod(pairs, span)
    lacking = {
        index: ~index.members.hold(listed) if index.members.holders < people else False
        for index in {one.index for one in sightings}
    }
    ratios: dict[Hashable, Floats] = {}
    weights: dict[Hashable, float] = {}
    for one, own in zip(sightings, np.split(places, np.cumsum(list(map(len, keys)))), strict=False):
        weight = 1.0 if one.as_named else parameters.OTHER_TRAIT_ODDS
        found = np.bincount(own, one.nearest.ratios, len(pairs)) + lacking[one.index]
        ratios[one.sample] = ratios.get(one.sample, 0) + weight * found
        weights[one.sample] = weights.get(one.sample, 0) + weight
    poor = parameters.POOR_VECTOR_SHARE * (len(ratios) > 1)
    logs = sum(np.log(own / weights[sample] + poor + 1e-30) for sample, own in ratios.items())
    return Chances(claimants, listed, np.exp(np.minimum(logs, 700)) / max(people, 1))


def worth_listing(
    people: Ints, chances: Floats, indexes: Sequence[ModalityIndex], miss_budget: float, fewest: int
) -> Ints:
    """The likeliest first. `indexes` has one for each cell of a person's row."""
    seconds = sum(parameters.READ_SECONDS + index.cost * (not index.screened) for index in indexes)
    count = np.count_nonzero(chances >= least_chance(miss_budget, seconds))
    return people[
        np.argsort(-chances, kind="stable")[: max(min(count, parameters.NEAREST), fewest)]
    ]
