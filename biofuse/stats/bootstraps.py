"""Replicates of a rate. Each works on tallies, so its cost does not grow with the decisions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from biofuse.arrays import Floats, Ints
from biofuse.stats import parameters
from biofuse.stats.decisions import Decisions, PairDecisions


def iid(decisions: Decisions, replicates: int, rng: np.random.Generator) -> Floats:
    """Resample the decisions, as if they shared no people."""
    return rng.binomial(decisions.total, decisions.estimate, replicates) / decisions.total


def subsets(decisions: Decisions, replicates: int, rng: np.random.Generator) -> Floats:
    """Resample people (for pairs, the probe's), each with all their decisions."""
    tallies = [decisions.errors, decisions.counts]
    if isinstance(decisions, PairDecisions):
        tallies = [cells.sum(axis=1) for cells in tallies]
    # People with the same tally are interchangeable, so drawing how many of each kind is enough.
    kinds, people = np.unique(np.transpose(tallies)[tallies[1] > 0], axis=0, return_counts=True)
    errors, counts = (rng.multinomial(people.sum(), people / people.sum(), replicates) @ kinds).T
    return errors / counts


def two_instance(decisions: Decisions, replicates: int, rng: np.random.Generator) -> Floats:
    """Eq. 20: resample the probes, and for each of them the gallery."""
    if not isinstance(decisions, PairDecisions):
        return subsets(decisions, replicates, rng)
    errors, counts, cells = _kinds_by_probe(decisions)
    gallery = int(np.count_nonzero(decisions.counts.sum(axis=0)))
    # The last kind, which takes whatever chance is left, is a pair that was never compared.
    chances = np.pad(cells / gallery, ((0, 0), (0, 1)))

    def draw(stream: np.random.Generator, share: Ints) -> list[tuple[int, int]]:
        totals = []
        for _ in share:
            copies = np.bincount(stream.integers(len(cells), size=len(cells)), minlength=len(cells))
            drawn = stream.multinomial(copies * gallery, chances)[:, :-1]
            totals.append(((drawn * errors).sum(), (drawn * counts).sum()))
        return totals

    # A fixed number of streams, so that a seed gives the same replicates on any machine.
    with ThreadPoolExecutor() as pool:
        shares = pool.map(
            draw,
            rng.spawn(parameters.BOOTSTRAP_STREAMS),
            np.array_split(np.arange(replicates), parameters.BOOTSTRAP_STREAMS),
        )
        totals = np.array([pair for share in shares for pair in share], dtype=float)
    return _ratios(totals[:, 0], totals[:, 1], decisions.estimate)


def _kinds_by_probe(decisions: PairDecisions) -> tuple[Ints, Ints, Ints]:
    """For each probe person, the distinct (errors, count) tallies, and how many have each."""
    base = int(decisions.counts.max()) + 1
    coded = sparse.csr_array(decisions.errors.astype(np.int64) * base + decisions.counts)
    rows = [
        np.unique(row, return_counts=True)
        for row in np.split(coded.data, coded.indptr[1:-1])
        if len(row)
    ]
    codes, cells = np.zeros((2, len(rows), max(len(kinds) for kinds, _ in rows)), dtype=np.int64)
    for at, (kinds, counts) in enumerate(rows):
        codes[at, : len(kinds)], cells[at, : len(kinds)] = kinds, counts
    return codes // base, codes % base, cells


def person(decisions: Decisions, replicates: int, rng: np.random.Generator) -> Floats:
    """Give each person one weight, used on both sides of a pair."""
    if not isinstance(decisions, PairDecisions):
        return subsets(decisions, replicates, rng)
    return jointly([decisions], replicates, rng)[0]


def jointly(groups: Sequence[Decisions], replicates: int, rng: np.random.Generator) -> Floats:
    """The person bootstrap of several rates under the same weights; a row for each rate."""
    blocks = [
        [
            _ratios(
                one.weighted(one.errors, weights), one.weighted(one.counts, weights), one.estimate
            )
            for one in groups
        ]
        for weights in person_weights(len(groups[0].names), replicates, rng)
    ]
    return np.concatenate(blocks, axis=1)


def person_weights(people: int, replicates: int, rng: np.random.Generator) -> Iterator[Floats]:
    """How often each person is drawn, a block of replicates at a time."""
    block = max(1, parameters.BOOTSTRAP_CELLS // people)
    for start in range(0, replicates, block):
        rows = min(block, replicates - start)
        draws = rng.integers(people, size=(rows, people)) + people * np.arange(rows)[:, None]
        counts = np.bincount(draws.ravel(), minlength=rows * people)
        yield counts.reshape(rows, people).astype(np.float32)


def _ratios(errors: Floats, counts: Floats, estimate: float) -> Floats:
    """A replicate of a few people may hold no decision."""
    return np.where(counts > 0, errors / np.maximum(counts, 1), estimate)


BOOTSTRAPS = {"iid": iid, "subsets": subsets, "two-instance": two_instance, "person": person}
