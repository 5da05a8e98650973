"""The codes within some Hamming distance of a probe, on the bits that the probe has chosen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biofuse import workers
from biofuse.arrays import Bools, Floats, Ints
from biofuse.index import parameters
from biofuse.index.parts import LiveParts
from biofuse.matchers.runner import Runner
from biofuse.matchers.sketching import Sketches

#: The bits that a query may choose. The compiled counters hold no larger distance.
MOST_BITS = 1022
#: A row for each query. For each bit of a code it has 1 or −1, or 0 if the bit is not compared.
Signs = NDArray[np.int8]


def strongest(values: Floats, count: int) -> tuple[Signs, Floats]:
    """For rows of probes' values: the signs of the `count` largest, whose bits say the most.

    And for each probe the cosine between those and its values. That share of a mate's lead remains.
    """
    from biofuse.index import hamming_kernel  # A small gallery need not wait for numba.

    return hamming_kernel.strongest(np.ascontiguousarray(values, np.float32), count)


class Codes(NamedTuple):
    #: A row for each bit, which holds that bit of every code. A row of zeros follows them.
    planes: NDArray[np.uint64]
    size: int

    @classmethod
    def of(cls, data: bytes, code_bytes: int) -> Codes:
        from biofuse.index import hamming_kernel

        rows = np.frombuffer(data, np.uint64).reshape(-1, code_bytes // 8)
        # With an even number of cache lines each, the planes would compete for the same cache sets.
        words = (-(-len(rows) // hamming_kernel.LINE_CODES) | 1) * hamming_kernel.LINE_WORDS
        space = np.zeros((size := (8 * code_bytes + 1) * words) + 8, np.uint64)
        planes = space[-space.ctypes.data % 64 // 8 :][:size].reshape(-1, words)
        hamming_kernel.fill_planes(rows, planes)
        return cls(planes, len(rows))

    def near(self, queries: Signs, radii: Ints, live: Bools, ids: Ints, people: Ints) -> Ints:
        """A row, as in `Hits`, for each live code within a query's radius.

        The last three describe the codes, and may leave out the later ones.
        """
        from biofuse.index import hamming_kernel

        assert len(live) == len(ids) == len(people) <= self.size
        return hamming_kernel.near(queries, radii, self.planes, live, ids, people)

    def usual_distances(self, queries: Signs) -> Floats:
        """Each query's mean, and its standard deviation, without what a mate would add to them."""
        from biofuse.index import hamming_kernel

        return hamming_kernel.usual_distances(queries, *self, parameters.IMPOSTOR_DEVIATIONS)


class Hits(NamedTuple):
    """A row for each template that is near a query. One that has no code has a distance of −1."""

    queries: Ints
    ids: Ints
    people: Ints
    distances: Ints

    @classmethod
    def joined(cls, tables: Sequence[Ints]) -> Hits:
        return cls(*np.concatenate([np.empty((0, 4), np.int64), *tables]).T.copy())

    def take(self, rows: Bools) -> Hits:
        return Hits(*(column[rows] for column in self))

    def nearest(self, count: int) -> Hits:
        """For each query, so many codes, and all the templates that have none."""
        coded = self.distances >= 0
        crowded = np.bincount(self.queries, coded) > count
        rows = np.flatnonzero(coded & crowded[self.queries])
        # The lower id wins a tie, so that the result does not depend on the shards.
        rows = rows[np.argsort(self.distances[rows] << 48 | self.ids[rows])]
        rows = rows[np.argsort(self.queries[rows], kind="stable")]
        kept = np.ones(len(coded), bool)
        kept[rows[count:]] = self.queries[rows[count:]] != self.queries[rows[: len(rows[count:])]]
        return self.take(kept)


def within_radii(queries: Signs, radii: Ints, last: int, runner: Runner, parts: LiveParts) -> Ints:
    """Rows as in `Hits`, of the live templates with ids up to `last`. It uses all cores."""
    found: list[Ints] = [np.empty((0, 4), np.int64)] * (len(parts) + 1)

    def search(at: int) -> None:
        part, live = parts[at]
        count = len(live) if part.ids[-1] <= last else part.ids.searchsorted(last, "right")
        own = live[:count], part.ids[:count], part.people[:count]
        found[at] = _near(queries, radii, part.packed(runner), *own)

    workers.share_out(search, len(parts))
    return np.concatenate(found)


def _near(
    queries: Signs, radii: Ints, stored: Sketches, live: Bools, ids: Ints, people: Ints
) -> Ints:
    codes: Codes = stored.packed
    if codes.size == len(stored.present):
        return codes.near(queries, radii, live, ids, people)
    coded = stored.present[: len(ids)]
    rows, at = np.nonzero(np.tile(live & ~coded, (len(queries), 1)))
    lacking = np.column_stack([rows, ids[at], people[at], np.full(len(at), -1)])
    return np.r_[codes.near(queries, radii, live[coded], ids[coded], people[coded]), lacking]
