"""The cascade: list, screen, score, refine. Each stage costs more, and sees fewer people.

`places` are positions in `candidates.people`. A query is one sample under one matcher. It keeps
each score that it asks for, and asks for no more once `--penetration` is used up.
"""

from __future__ import annotations

from itertools import count

import numpy as np

from biofuse.arrays import Ints
from biofuse.search import parameters
from biofuse.search.candidates import CandidateList, Queue
from biofuse.search.search import Search, Stop
from biofuse.search.table import Samples, Wanted


def cascade(search: Search, samples: Samples, wanted: Wanted) -> Stop:
    """Fill `search.table` with whoever the samples may be of. `wanted` says when to stop."""
    candidates = search.list_candidates(samples, wanted)
    # The miss budget is the share of mates that may be left out. Each queue gives its likeliest
    # first, and counts as empty once the rest hold less than half of that.
    unscreened = Queue(candidates, wanted.miss_budget / 2)
    unscored = Queue(candidates, wanted.miss_budget / 2)
    unscreened.add(np.arange(len(candidates.people)))

    for round_ in count():
        size = parameters.FIRST_ROUND * parameters.ROUND_GROWTH**round_
        least = 0 if round_ else wanted.scored_at_least
        batch = unscreened.take(size, at_least=least)
        screen(search, candidates, batch, wanted)
        unscored.add(batch)
        if round_ and not unscreened:
            least = wanted.candidates  # A refusal lists the best of everyone who was screened.
        best = unscored.take(size // parameters.SCREENED_PER_SCORED, at_least=least)
        score(search, candidates, best, wanted)
        if wanted.is_met(search.table, samples):
            return Stop.MATCH
        if search.budget.ran_out or not (unscreened or unscored):
            break
    return refine(search, candidates, samples, wanted)


def screen(search: Search, candidates: CandidateList, places: Ints, wanted: Wanted) -> None:
    """Revise the vectors' ratios by the screen's. A screen that is the index has run already."""
    if not len(places):
        return
    reach = search.reach(candidates.queries, wanted)
    screened = {}
    for query in candidates.queries:
        modality = query.modality
        if modality.screen and search.index_of(modality) is modality.vectors:
            with search.clock.timing(modality.screen.stage):
                if len(people := candidates.worth_comparing(query, places)):
                    screened[query] = modality.screen.among(query, people, reach)
    if screened:
        candidates.revise(screened)


def score(search: Search, candidates: CandidateList, places: Ints, wanted: Wanted) -> None:
    """The matchers score these people, and the best of them get a row in the table."""
    if not len(places):
        return
    for query in candidates.queries:
        query.score_people(candidates.worth_comparing(query, places))
    people = candidates.people[places]
    search.add_rows(search.standing_out(candidates.queries, people, wanted.candidates))


def refine(search: Search, candidates: CandidateList, samples: Samples, wanted: Wanted) -> Stop:
    """While nobody matches, the second matchers (refiners) score a shortlist in growing rounds."""
    shortlist = search.shortlist(candidates, samples, wanted)
    start, size = 0, parameters.FIRST_REFINED
    while start < len(shortlist):
        places, asked = shortlist[start : start + size], list(candidates.queries)
        for query in candidates.queries:
            for refiner in search.refiners_of(query):
                allowed = max(refiner.modality.runner.matcher.shortlist_size - start, 0)
                refiner.score_people(candidates.worth_comparing(query, places[:allowed]))
                asked.append(refiner)
        best = search.standing_out(asked, candidates.people[places], wanted.candidates)
        # A row holds the refiner's score beside that of the matcher which it refines.
        score(search, candidates, candidates.places_of(best), wanted)
        if wanted.is_met(search.table, samples):
            return Stop.MATCH
        start, size = start + size, min(size * parameters.REFINED_GROWTH, parameters.MOST_REFINED)
    return Stop.BUDGET if search.budget.ran_out else Stop.NOBODY_LEFT
