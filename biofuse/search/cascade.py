"""The cascade: the indexes list people, and each later stage costs more and takes fewer."""

from __future__ import annotations

from itertools import count

import numpy as np

from biofuse.arrays import Ints
from biofuse.search import parameters
from biofuse.search.candidates import CandidateList, Queue
from biofuse.search.search import Search, Stop
from biofuse.search.table import Samples, Wanted


def cascade(search: Search, samples: Samples, wanted: Wanted) -> Stop:
    """Fill the table with whoever might be the claimant. `wanted` says when that is enough."""
    candidates = search.list_candidates(samples, wanted)
    # Each queue may leave out half of the miss budget.
    unscreened, unscored = (Queue(candidates, wanted.miss_budget / 2) for _ in range(2))
    unscreened.add(np.arange(len(candidates.people)))

    for round_ in count():
        size = parameters.FIRST_ROUND * parameters.ROUND_GROWTH**round_
        listed = unscreened.take(size, at_least=wanted.candidates)
        screen(search, candidates, listed, wanted)
        unscored.add(listed)
        best = unscored.take(size // parameters.SCREENED_PER_SCORED, at_least=wanted.candidates)
        score(search, candidates, best, wanted)
        if wanted.is_met(search.table, samples):
            return Stop.MATCH
        if search.budget.ran_out or not (unscreened or unscored):
            break
    return refine(search, candidates, samples, wanted)


def screen(search: Search, candidates: CandidateList, places: Ints, wanted: Wanted) -> None:
    """Where vectors have listed people, the matcher's screen takes a closer look at them."""
    if not len(places):
        return
    reach, screened = search.reach(candidates.queries, wanted), {}
    for query in candidates.queries:
        modality = query.modality
        if modality.screen and search.index_of(modality) is modality.vectors:
            with search.clock.timing(modality.screen.stage):
                people = candidates.worth_comparing(query, places)
                screened[query] = modality.screen.among(query, people, reach)
    if screened:
        candidates.revise(screened)


def score(search: Search, candidates: CandidateList, places: Ints, wanted: Wanted) -> None:
    """The matchers score these people, and the best of them get a row in the table."""
    if not len(places):
        return
    for query in candidates.queries:
        query.of_people(candidates.worth_comparing(query, places))
    people = candidates.people[places]
    search.add_rows(search.standing_out(candidates.queries, people, wanted.candidates))


def refine(search: Search, candidates: CandidateList, samples: Samples, wanted: Wanted) -> Stop:
    """The last stage, while nobody matches: refiners score a shortlist, in growing rounds."""
    shortlist = search.shortlist(candidates, samples, wanted)
    start, size = 0, parameters.FIRST_REFINED
    while start < len(shortlist):
        places, asked = shortlist[start : start + size], list(candidates.queries)
        for query in candidates.queries:
            for refiner in search.refiners_of(query):
                within = places[: max(refiner.modality.runner.matcher.shortlist_size - start, 0)]
                refiner.of_people(candidates.worth_comparing(query, within))
                asked.append(refiner)
        best = search.standing_out(asked, candidates.people[places], wanted.candidates)
        score(search, candidates, candidates.places_of(best), wanted)
        if wanted.is_met(search.table, samples):
            return Stop.MATCH
        start, size = start + size, min(size * parameters.REFINED_GROWTH, parameters.MOST_REFINED)
    return Stop.BUDGET if search.budget.ran_out else Stop.NOBODY_LEFT
