"""Which of a block of enrolled people are worth a search for duplicates, and among whom."""

from __future__ import annotations

import numpy as np

from biofuse.arrays import Bools, Ints
from biofuse.engine.shortlist import least_chance
from biofuse.enroll import parameters
from biofuse.index.modality import ModalityIndex
from biofuse.index.parameters import VECTORS_FROM
from biofuse.index.snapshot import Snapshot
from biofuse.index.vectors import Nearest
from biofuse.search.shortlisting import Sighting, fused, worth_listing


class Nearby:
    """By the stored codes alone, so most people cost no template and no score."""

    def __init__(self, snapshot: Snapshot, miss_budget: float) -> None:
        self._indexes = [snapshot.index(modality) for modality in snapshot.modalities]
        self._people, self._miss_budget = len(snapshot.everyone().people), miss_budget
        self.usable = miss_budget > 0 and self._people >= VECTORS_FROM
        self.usable &= all(index.vectors for index in self._indexes)

    def shortlists(self, block: Ints, later: Bools) -> dict[int, Ints | None]:
        """None where it cannot tell. `later` is true, by id, of those still to be searched for.

        A pair of two such people is left to the one with the higher id.
        """
        held = np.array([index.members.hold(block) for index in self._indexes]).T
        found: dict[int, Ints | None] = {}
        for own in np.unique(held, axis=0):
            indexes = [index for index, holds in zip(self._indexes, own, strict=True) if holds]
            found |= self._of_alike(block[(held == own).all(axis=1)], indexes, later)
        return found

    def _of_alike(
        self, block: Ints, own: list[ModalityIndex], later: Bools
    ) -> dict[int, Ints | None]:
        """For people who hold the same modalities."""
        cells = [(a, b) for a in own for b in self._indexes if a.modality.spec == b.modality.spec]
        rows = {index: index.members.of_people(block) for index in own}
        stored = {index: index.source.first_stage(rows[index].ids) for index in own}
        codes = {index: list(filter(None, stored[index])) for index in own}
        if codes != stored:
            return dict.fromkeys(block.tolist())
        among = {
            index: [
                segment
                for segment in index.members.segments
                if segment.people.min() < block[-1] or not later[segment.people].all()
            ]
            for index in self._indexes
        }
        sightings = []
        for probe, index in cells:
            assert index.vectors
            near = index.vectors.nearest(
                codes[probe], parameters.NEAREST // len(cells), among[index]
            )
            claimants = rows[probe].people[near.queries]
            kept = (near.people < claimants) | ~later[near.people]
            near = Nearest(claimants[kept], near.ids[kept], near.people[kept], near.ratios[kept])
            sightings.append(Sighting(probe.modality.trait, probe is index, index, near))
        claimants, people, chances = fused(sightings, self._people)
        least = least_chance(self._miss_budget, parameters.SEARCH_SECONDS)
        starts, ends = claimants.searchsorted(block), claimants.searchsorted(block + 1)
        return {
            person: worth_listing(people[at], chances[at], own, self._miss_budget, 1)
            for person, at in zip(block.tolist(), map(slice, starts, ends), strict=True)
            if chances[at].sum() >= least
        }
