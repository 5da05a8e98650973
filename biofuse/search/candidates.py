"""Several samples' candidates as one list, and the queue in which they wait for a stage."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from copy import copy
from functools import cached_property

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.index.protocol import Candidates
from biofuse.search import parameters
from biofuse.search.scores import SampleScores

# Larger log-likelihood ratios would overflow, and smaller ones would all be the same.
_LIMIT = 600.0


class CandidateList:
    """Everyone whom any sample lists, by their place in `people`.

    A sample is of only one of the traits that it was compared with, so its likelihood ratios are
    averaged over those. A trait that a person has not enrolled gives a ratio of 1. The samples'
    ratios are then multiplied. One poor sample cannot rule a person out, since each has
    `POOR_SHARE` added.
    """

    def __init__(
        self,
        lists: Mapping[SampleScores, Candidates],
        enrolled: int,
        excluded: Collection[int] = (),
    ) -> None:
        """`enrolled` counts the people of the gallery who could be the claimant."""
        first, *others = (one.people for one in lists.values())
        same = all(np.array_equal(first, people) for people in others)
        people = first if same else _union([first, *others])
        self.people = people[~np.isin(people, list(excluded))] if excluded else people
        self._enrolled = max(enrolled, 1)
        #: NaN for those who have not enrolled that modality.
        self._log_ratios = {query: self._spread(query, one) for query, one in lists.items()}
        #: For each sample and matcher, a query for each trait that the sample may be of.
        self._alternatives: dict[object, list[SampleScores]] = {}
        for query in lists:
            self._alternatives.setdefault((query.sample, query.modality.spec), []).append(query)

    @property
    def queries(self) -> list[SampleScores]:
        return list(self._log_ratios)

    @property
    def guesses(self) -> int:
        """The most traits that any sample may be of."""
        return max(map(len, self._alternatives.values()))

    @cached_property
    def log_ratio(self) -> Floats:
        """Of all the samples together."""
        return self._fused(slice(None))

    def places_of(self, people: Ints) -> Ints:
        """Of those of them who are listed."""
        places = self.people.searchsorted(people)
        return places[self.people.searchsorted(people, side="right") > places]

    def chances(self, places: Ints | slice) -> Floats:
        """The share of members whose mate is found by looking at each of these. It may exceed 1.

        It needs no prior: a likelihood ratio's mean over impostors is the share of mates that look
        like them. A mate whose samples are all poor, or of traits that they have not enrolled,
        would not match, and is not counted.
        """
        ratios = np.exp(np.minimum(self.log_ratio[places], _LIMIT), dtype=np.float64)
        if len(self._log_ratios) > 1:
            ratios = np.maximum(ratios - self._floors[:, places].prod(axis=0), 0)
        return ratios / self._enrolled

    def worth_comparing(self, query: SampleScores, places: Ints) -> Ints:
        """The ids of those for whom the query's trait is a likely one for its sample."""
        alternatives = self._alternatives[query.sample, query.modality.spec]
        if len(alternatives) == 1:
            return self.people[places[~np.isnan(self._log_ratios[query][places])]]
        odds = _weights(alternatives) * (self._ratios(alternatives, places) + self._least_ratio)
        likely = odds[alternatives.index(query)] >= parameters.LIKELY_TRAIT * np.fmax.reduce(odds)
        return self.people[places[likely]]

    def revise(self, better: Mapping[SampleScores, Candidates]) -> None:
        """Take a later stage's ratios in place of the earlier ones."""
        for query, one in better.items():
            places = self.people.searchsorted(one.people)
            self._log_ratios[query][places] = one.log_ratio
        places = self.people.searchsorted(np.concatenate([one.people for one in better.values()]))
        self.log_ratio[places] = self._fused(places)

    def best_with(self, more: Mapping[SampleScores, Candidates], count: int) -> Ints:
        """The places of the likeliest, best first, once this further evidence is added."""
        further = copy(self)
        further._log_ratios = {query: self._spread(query, one) for query, one in more.items()}
        return _best(self.log_ratio + further._fused(slice(None)), count)

    def leading(self, count: int) -> Ints:
        """The ids of the likeliest, and of those whom one query alone makes likelier than not."""
        found = [_best(self.log_ratio, max(count, parameters.LEADING))]
        for ratios in self._log_ratios.values():
            likely = np.flatnonzero(ratios > math.log(self._enrolled))
            found.append(likely[_best(ratios[likely], parameters.MOST_ALSO)])
        return self.people[np.unique(np.concatenate(found))]

    @property
    def _least_ratio(self) -> float:
        return parameters.POOR_SHARE if len(self._alternatives) > 1 else math.exp(-_LIMIT)

    @cached_property
    def _floors(self) -> Floats:
        """By sample and person: the sample's ratio if it is like none of their templates."""
        floors = []
        for alternatives in self._alternatives.values():
            lacking = np.array([np.isnan(self._log_ratios[query]) for query in alternatives])
            share = _mean(lacking, alternatives)
            floors.append(share + (1 - share) * self._least_ratio)
        return np.array(floors)

    def _fused(self, places: Ints | slice) -> Floats:
        if len(self._log_ratios) == 1:
            return self._log_ratios[self.queries[0]][places]
        total = np.zeros(len(self.people[places]))
        for alternatives, floor in zip(self._alternatives.values(), self._floors, strict=True):
            ratios = np.fmax(self._ratios(alternatives, places), 0)
            total += np.log(_mean(ratios, alternatives) + floor[places])
        return total

    def _ratios(self, queries: list[SampleScores], places: Ints | slice) -> Floats:
        logs = np.array([self._log_ratios[query][places] for query in queries], dtype=np.float64)
        return np.exp(np.minimum(logs, _LIMIT))

    def _people_listed(self) -> Ints:
        return self.people

    def _spread(self, query: SampleScores, listed: Candidates) -> Floats:
        if listed.people is self.people:
            return listed.log_ratio.copy()
        ratios = np.where(
            query.modality.members.hold(self._people_listed()), listed.unlisted, np.nan
        )
        places = self.people.searchsorted(listed.people)
        kept = self.people.searchsorted(listed.people, side="right") > places
        ratios[places[kept]] = listed.log_ratio[kept]
        return ratios


class Queue:
    """Candidates who wait for one stage, the likeliest first.

    The least likely are not worth taking while they hold less than `miss_budget` between them. The
    queue is true while anyone is worth taking.
    """

    def __init__(self, candidates: CandidateList, miss_budget: float) -> None:
        self._candidates, self._miss_budget = candidates, miss_budget
        self._waiting: Ints = np.empty(0, np.intp)
        self._worth_taking = 0

    def __bool__(self) -> bool:
        return self._worth_taking > 0

    def add(self, places: Ints) -> None:
        if len(places):
            waiting = np.concatenate([self._waiting, places])
            order = np.argsort(-(chances := self._candidates.chances(waiting)), kind="stable")
            self._waiting, left = waiting[order], np.cumsum(chances[order[::-1]])
            self._worth_taking = int(np.count_nonzero(left >= self._miss_budget))

    def take(self, most: int, *, at_least: int) -> Ints:
        count = max(min(most, self._worth_taking), at_least)
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        self._worth_taking -= len(taken)
        return taken


def _union(lists: list[Ints]) -> Ints:
    """`np.unique` would use a hash table, which takes five times as long."""
    every = np.sort(np.concatenate(lists))
    return every[np.diff(every, prepend=-1) > 0]


def _weights(alternatives: list[SampleScores]) -> Floats:
    """A column of the odds that the sample is of each trait."""
    named = [query.sample.trait == query.modality.trait for query in alternatives]
    return np.where(named, 1.0, parameters.OTHER_TRAIT_ODDS)[:, None]


def _mean(rows: Floats, alternatives: list[SampleScores]) -> Floats:
    """Over the traits that a sample may be of, by their odds."""
    weights = _weights(alternatives)
    return (weights * rows).sum(axis=0) / weights.sum()


def _best(values: Floats, count: int) -> Ints:
    """The places of the highest, best first. The lower place wins a tie."""
    # The count-th best of a sample is a lower bound, which leaves few to sort.
    sample = np.sort(values[:: max(1, len(values) // max(500, count))])
    near = np.flatnonzero(values >= sample[-count:].min(initial=np.inf))
    return near[np.argsort(-values[near], kind="stable")[:count]]
