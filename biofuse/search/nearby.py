"""The vectors' lists for a block of enrolled people, and which of those people need no search.

The block shares each pass over the codes, and its lists are fused together, so a person who is
like nobody else costs little more than their vectors.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from biofuse.arrays import Bools, Floats, Ints
from biofuse.index.modality import OpenModality
from biofuse.index.protocol import Candidates, Reach
from biofuse.index.snapshot import Snapshot
from biofuse.search import parameters
from biofuse.search.candidates import CandidateList
from biofuse.search.probe import ProbeSample
from biofuse.search.scores import SampleScores, Scores
from biofuse.search.table import Wanted

#: By an enrolled sample's id, and the modality that is searched for it.
Lists = dict[tuple[int, OpenModality], Candidates]
# A pair of people is one number: the claimant's place in a block, above the bits of the other's id.
_ID_BITS = 40


class _PairList(CandidateList):
    """Of pairs, in place of people."""

    def _people_listed(self) -> Ints:
        return self.people & (2**_ID_BITS - 1)


@dataclass
class Neighbourhoods:
    #: By person. The rest of a person's lists are left to their own search.
    lists: dict[int, Lists] = field(default_factory=dict)
    #: Those whose candidates are together less likely than the cascade would look at.
    cleared: set[int] = field(default_factory=set)


class Nearby:
    """`due` is true, by id, of the people who are searched for in the same run.

    A pair of two such people is left to the one with the higher id.
    """

    def __init__(self, snapshot: Snapshot, wanted: Wanted, due: Bools) -> None:
        self._wanted, self._due, self._others = wanted, due, len(snapshot.everyone) - 1
        opened = [snapshot.opened(modality) for modality in snapshot.modalities]
        reach = Reach(fpir=wanted.fpir, miss_budget=wanted.miss_budget)
        self._indexed = [
            one
            for one in opened
            if one.calibrated and one.vectors and one.index is one.vectors
            if one.vectors.count(reach) <= parameters.MOST_LISTED_IN_BLOCKS
        ]
        #: Whether every modality is searched by vectors, in blocks.
        self.lists_all = self._indexed == opened
        # A refiner is asked about a shortlist however unlikely that is.
        refined = any(map(snapshot.refiners, snapshot.modalities))
        self._may_clear = self.lists_all and len({one.spec for one in opened}) == 1 and not refined

    def of(self, block: Ints) -> Neighbourhoods:
        """It raises `ShardsUnavailable`."""
        found = Neighbourhoods()
        if self._indexed:
            counts = np.array([one.members.counts(block) for one in self._indexed]).T
            for own in np.unique(counts[counts.any(axis=1)], axis=0):
                self._add(found, block[(counts == own).all(axis=1)], own)
        return found

    def _add(self, found: Neighbourhoods, people: Ints, counts: Ints) -> None:
        """For people who each have so many templates of each modality."""
        probes = [
            (modality, rows)
            for modality, count in zip(self._indexed, counts.tolist(), strict=True)
            for rows in modality.members.rows_of(people).reshape(len(people), count).T
        ]
        reach = Reach(
            fpir=self._wanted.fpir,
            miss_budget=self._wanted.miss_budget,
            lists=sum(own.spec == other.spec for own, _ in probes for other in self._indexed),
            samples=len(probes),
        )
        pairs: dict[SampleScores, Candidates] = {}
        #: For each query, every person's sample, or 0 if it has no vector.
        samples: dict[SampleScores, Ints] = {}
        for own, rows in probes:
            values, ids = _values(own, rows), own.members.rows.samples[rows]
            each_persons = ProbeSample(own.trait, own.name)
            for other in (one for one in self._indexed if one.spec == own.spec):
                query = Scores().of(each_persons, other)
                pairs[query] = self._pairs(people, values, query, reach)
                samples[query] = ids * values.any(axis=1)
        cleared = self._are_unlikely(pairs, len(people)) & np.all([*samples.values()], axis=0)
        found.cleared.update(people[cleared].tolist())
        for at in np.flatnonzero(~cleared).tolist():
            found.lists[int(people[at])] = {
                (int(samples[query][at]), query.modality): _of_claimant(listed, at)
                for query, listed in pairs.items()
            }

    def _pairs(self, people: Ints, values: Floats, query: SampleScores, reach: Reach) -> Candidates:
        modality, due = query.modality, self._due
        modality.load(vectors := modality.vectors)
        assert vectors is not None
        rows = modality.members.rows
        last = rows.ids.max(where=(rows.people < people[-1]) | ~due[rows.people], initial=0)
        effort = 1 if query.sample.trait == modality.trait else parameters.OTHER_TRAIT_EFFORT
        hits, ratios = vectors.nearest(
            values, vectors.bits(reach, effort), vectors.count(reach, effort), int(last)
        )
        kept = (hits.people < people[hits.queries]) | ~due[hits.people]
        return Candidates.of_templates((hits.queries << _ID_BITS | hits.people)[kept], ratios[kept])

    def _are_unlikely(self, pairs: dict[SampleScores, Candidates], claimants: int) -> Bools:
        """For each claimant: whether the cascade would screen none of their candidates."""
        if not self._may_clear:
            return np.zeros(claimants, bool)
        fused = _PairList(pairs, self._others)
        chances = np.bincount(fused.people >> _ID_BITS, fused.chances(slice(None)), claimants)
        return chances < self._wanted.miss_budget / 2


def _values(modality: OpenModality, rows: Ints) -> Floats:
    """These templates' vectors as probes. One that has none gets zeros."""
    runner = modality.runner
    values = np.zeros((len(rows), 8 * runner.sketcher.code_bytes), np.float32)
    for at, stored in enumerate(modality.source.stored(modality.members.rows.ids[rows])):
        if isinstance(own := runner.sketcher.probe_values(runner.load(stored)), np.ndarray):
            values[at] = own
    return values


def _of_claimant(pairs: Candidates, place: int) -> Candidates:
    own = slice(*pairs.people.searchsorted((place << _ID_BITS, place + 1 << _ID_BITS)))
    return Candidates(pairs.people[own] - (place << _ID_BITS), pairs.log_ratio[own])
