"""The codes within some Hamming distance of a probe's, by faiss."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from biofuse import workers
from biofuse.arrays import Bools, Ints, Pixels
from biofuse.index import parameters
from biofuse.index.parts import LiveParts, Part
from biofuse.matchers.runner import Runner


class Hits(NamedTuple):
    """A row for each template that is near a query. One that has no code has a distance of −1."""

    queries: Ints
    ids: Ints
    people: Ints
    distances: Ints

    @classmethod
    def joined(cls, parts: Sequence[Hits]) -> Hits:
        return cls(*map(np.concatenate, zip(_NONE, *parts, strict=True)))

    def best(self, queries: int, count: int) -> list[Ints]:
        """For each query, the rows of its `count` nearest codes, and of all that have none."""
        order = np.argsort(self.queries, kind="stable")
        each = np.split(order, np.searchsorted(self.queries[order], np.arange(1, queries)))
        return [own[self._nearest(own, count)] if len(own) > count else own for own in each]

    def _nearest(self, rows: Ints, count: int) -> Bools:
        """The lower id wins a tie, so that the result does not depend on the shards."""
        keys = self.distances[rows] << 40 | self.ids[rows]
        last = min(count + int(np.count_nonzero(keys < 0)), len(keys)) - 1
        return keys <= np.partition(keys, last)[last]


_NONE = Hits(*np.empty((4, 0), np.int64))


def distances(queries: Pixels, codes: Pixels) -> Ints:
    """A row for each query. Both must be contiguous."""
    import faiss  # A small gallery need not pay for this import.

    found, at = np.empty((len(queries), len(codes)), np.int32), faiss.swig_ptr
    if found.size:
        faiss.hammings(at(queries), at(codes), *found.shape, codes.shape[1], at(found))  # type: ignore[attr-defined]
    return found


def within_radii(queries: Pixels, radii: Ints, runner: Runner, parts: LiveParts) -> Hits:
    """Among the live templates, on all cores."""
    size = max(1, min(parameters.SEGMENTS_A_GROUP * 2 // len(queries), len(parts) // workers.CORES))
    found: dict[int, Hits] = {}

    def search(at: int) -> None:
        group = parts[at * size : (at + 1) * size]
        table = np.concatenate([_of_part(runner, part, queries) for part, _ in group], axis=1)
        near = np.flatnonzero(table <= radii[:, None])
        live, ids, people = (
            np.concatenate(column)
            for column in zip(*((live, part.ids, part.people) for part, live in group), strict=True)
        )
        near = near[live[near % len(live)]]
        rows, columns = np.divmod(near, len(live))
        found[at] = Hits(rows, ids[columns], people[columns], table.ravel()[near])

    workers.share_out(search, -(-len(parts) // size))
    return Hits.joined([found[at] for at in sorted(found)])


def _of_part(runner: Runner, part: Part, queries: Pixels) -> Ints:
    codes = part.packed(runner)
    if (found := distances(queries, codes.packed)).shape[1] == len(codes.present):
        return found
    table = np.full((len(queries), len(codes.present)), -1, np.int32)
    table[:, codes.present] = found
    return table
