"""Which templates a modality has at one revision, and the segments that they are searched in."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from biofuse import workers
from biofuse.arrays import Bools, Ints
from biofuse.index.parameters import MOST_SEGMENTS_JOINED, REFERENCE_TEMPLATES, SEGMENTS_A_CORE
from biofuse.index.protocol import Candidates
from biofuse.storage import parameters
from biofuse.storage.segments import Stretch
from biofuse.storage.templates import TemplateRows


@dataclass(frozen=True, eq=False)
class Segment:
    """Templates that are packed together, once. A removed one stays, as a tombstone."""

    #: Ascending, with each one's person.
    ids: Ints
    people: Ints
    #: False at each tombstone.
    live: Bools
    #: The gallery's own packed segments that it consists of, if any, each with its templates.
    stored: Sequence[tuple[int, int]] = ()
    #: What has been loaded or worked out for it. Later revisions share this.
    held: dict[object, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, ids: Ints, people: Ints, stored: Sequence[tuple[int, int]] = ()) -> Segment:
        return cls(ids, people, np.ones(len(ids), dtype=bool), stored)

    @classmethod
    def merged(cls, *segments: Segment) -> Segment:
        """Without their tombstones."""
        ids = np.concatenate([segment.ids[segment.live] for segment in segments])
        people = np.concatenate([segment.people[segment.live] for segment in segments])
        order = np.argsort(ids)
        return cls.of(ids[order], people[order])


class Members:
    """It never changes. A later revision shares every segment that the change did not touch."""

    def __init__(self, rows: TemplateRows, segments: list[Segment], segment_size: int) -> None:
        #: Sorted by person.
        self.rows = rows
        self.segments, self._segment_size = segments, segment_size
        self.count = len(rows.ids)
        self.holders = min(self.count, 1) + int(
            np.count_nonzero(rows.people[1:] != rows.people[:-1])
        )

    @classmethod
    def of(cls, stretches: Sequence[Stretch], fewest_segments: int = 1) -> Members:
        rows = TemplateRows.joined([stretch.rows for stretch in stretches])
        size = parameters.SEGMENT_TEMPLATES
        if fewest_segments > 1 and len(rows.ids) < size * fewest_segments:
            size = max(1, -(-len(rows.ids) // fewest_segments))
            return cls(rows.by_person(), list(_split(rows, size)), size)
        segments: list[Segment] = []
        wanted = max(fewest_segments, SEGMENTS_A_CORE * workers.CORES)
        step = min(max(len(stretches) // wanted, 1), MOST_SEGMENTS_JOINED)
        for is_loose, run in groupby(stretches, lambda stretch: stretch.segment is None):
            own = [stretch for stretch in run if len(stretch.rows.ids)]
            if is_loose:
                segments += (one for stretch in own for one in _split(stretch.rows, size))
            else:
                segments += (_joined(own[at : at + step]) for at in range(0, len(own), step))
        return cls(rows.by_person(), segments, size)

    def changed(self, ids: Ints, current: TemplateRows) -> Members:
        """`ids` have changed, and `current` are those of them that are enrolled now."""
        gone = np.isin(self.rows.ids, ids)
        removed = np.sort(self.rows.ids[gone])
        if not len(removed) and not len(current.ids):
            return self
        rows, added = self.rows.take(~gone) if len(removed) else self.rows, current.by_person()
        if len(added.ids):
            at = np.searchsorted(rows.people, added.people, side="right")
            columns = zip(vars(rows).values(), vars(added).values(), strict=True)
            rows = TemplateRows(*(np.insert(old, at, new) for old, new in columns))
        # Segments that began small, for a cluster, grow with the gallery.
        size = min(max(self._segment_size, len(rows.ids) // 64), parameters.SEGMENT_TEMPLATES)
        segments = [*_without(self.segments, removed), *_split(current, size)]
        return Members(rows, _merge_small(segments, size), size)

    def rows_of(self, people: Ints) -> Ints:
        """The rows of these people's templates, a person's side by side."""
        starts = self.rows.people.searchsorted(people)
        if self.holders == self.count:
            return starts[self.hold(people)]
        counts = self.rows.people.searchsorted(people + 1) - starts
        offsets = np.cumsum(counts) - counts
        return np.repeat(starts - offsets, counts) + np.arange(counts.sum())

    def counts(self, people: Ints) -> Ints:
        """Of each one's templates."""
        return self.rows.people.searchsorted(people + 1) - self.rows.people.searchsorted(people)

    def hold(self, people: Ints) -> Bools:
        return self._holds.take(people, mode="clip")

    @cached_property
    def _holds(self) -> Bools:
        """By person's id, and false at the end for all later ones."""
        holds = np.zeros(self.rows.people.max(initial=0) + 2, bool)
        holds[self.rows.people] = True
        return holds

    @cached_property
    def reference_ids(self) -> Ints:
        """An even sample. Its share halves as the gallery doubles, so few writes change it."""
        halvings = math.ceil(math.log2(self.count / REFERENCE_TEMPLATES))
        share, chosen = 0.5 ** max(halvings, 0), []
        for segment in self.segments:
            if share not in segment.held:
                segment.held[share] = np.flatnonzero(even_sample(segment.ids, share))
            rows = segment.held[share]
            chosen.append(segment.ids[rows[segment.live[rows]]])
        ids = np.sort(np.concatenate(chosen))
        return ids if len(ids) else self.rows.ids[:1]

    def as_candidates(self) -> Candidates:
        """Everyone, with no evidence either way."""
        return Candidates.of_templates(self.rows.people, np.zeros(self.count))

    def span(self, person: int) -> slice:
        """Their rows."""
        return slice(*self.rows.people.searchsorted((person, person + 1)).tolist())

    def of_person(self, person: int) -> Ints:
        """Their templates' ids."""
        return self.rows.ids[self.span(person)]


def _joined(stretches: Sequence[Stretch]) -> Segment:
    rows = TemplateRows.joined([stretch.rows for stretch in stretches])
    stored = [(one.segment, len(one.rows.ids)) for one in stretches if one.segment]
    return Segment.of(rows.ids, rows.people, stored)


def _split(rows: TemplateRows, size: int) -> Iterator[Segment]:
    for start in range(0, len(rows.ids), size):
        yield Segment.of(rows.ids[start : start + size], rows.people[start : start + size])


def _without(segments: list[Segment], removed: Ints) -> Iterator[Segment]:
    """A segment that is half tombstones is packed again."""
    first, last = (removed[0], removed[-1]) if len(removed) else (0, -1)
    for segment in segments:
        if segment.ids[0] > last or segment.ids[-1] < first:
            yield segment
            continue
        segment = replace(segment, live=segment.live & ~np.isin(segment.ids, removed))
        if 2 * segment.live.sum() > len(segment.ids):
            yield segment
        elif segment.live.any():
            yield Segment.merged(segment)


def _merge_small(segments: list[Segment], size: int) -> list[Segment]:
    """Neighbours of like size are merged, so a template is packed again only a few times."""
    merged: list[Segment] = []
    for segment in segments:
        while merged and len(merged[-1].ids) <= min(2 * len(segment.ids), size - len(segment.ids)):
            segment = Segment.merged(merged.pop(), segment)
        merged.append(segment)
    return merged


def even_sample(ids: Ints, share: float) -> Bools:
    """Picks about this share by a hash of the id, so that every process picks the same."""
    return ids.astype(np.uint32) * np.uint32(2654435761) < share * 2.0**32
