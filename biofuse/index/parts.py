"""A segment's codes, sketches or templates, wherever they are held."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from biofuse.arrays import Bools, Floats, Ints
from biofuse.index.members import Segment
from biofuse.index.templates import TemplateSource
from biofuse.matchers.faults import Scores
from biofuse.matchers.runner import Runner


class Layout(NamedTuple):
    """What one kind of index keeps of a segment."""

    #: Reads it from the gallery, in a form that can be sent to a worker.
    read: Callable[[TemplateSource, Segment], Any]
    #: Turns that into what is searched. It also says whether the plugin did so without a fault.
    pack: Callable[[Runner, Any], tuple[Any, bool]]


class Part:
    """It is packed where it is first searched, and again each time if the plugin failed at that."""

    def __init__(self, source: TemplateSource, segment: Segment, layout: Layout) -> None:
        self.ids, self.people, self._pack = segment.ids, segment.people, layout.pack
        self._content = layout.read(source, segment), False

    def packed(self, runner: Runner) -> Any:
        content, is_packed = self._content
        if not is_packed:
            content, is_sound = self._pack(runner, content)
            if is_sound:
                self._content = content, True
        return content


class StreamedPart(Part):
    """It is read whenever it is searched, and not kept."""

    def __init__(self, source: TemplateSource, segment: Segment, layout: Layout) -> None:
        self.ids, self.people, self._origin = segment.ids, segment.people, (source, segment, layout)

    def packed(self, runner: Runner) -> Any:
        return Part(*self._origin).packed(runner)


#: Each with its mask, which is false at the templates that have been removed.
LiveParts = Sequence[tuple[Part, Bools]]


class Values(NamedTuple):
    """Templates with their people, and their scores or screen values, in no set order."""

    ids: Ints
    people: Ints
    scores: Scores
    #: Templates that had left the gallery before they could be loaded.
    gone: int = 0

    @classmethod
    def of(cls, part: Part, live: Bools, scores: Scores, gone: int = 0) -> Values:
        """Of a part's live templates, given the values of all of them."""
        if live.all():
            return cls(part.ids, part.people, scores, gone)
        kept = Scores(scores.values[live], scores.fault, min(scores.raised, int(live.sum())))
        return cls(part.ids[live], part.people[live], kept, gone)

    @classmethod
    def joined(cls, parts: Sequence[Values]) -> Values:
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([one.ids for one in parts]),
            np.concatenate([one.people for one in parts]),
            Scores.joined([one.scores for one in parts]),
            sum(one.gone for one in parts),
        )

    def in_order_of(self, ids: Ints) -> Floats:
        """The values of these templates, all of which it has."""
        if np.array_equal(ids, self.ids):
            return self.scores.values
        by_id = np.empty(self.ids.max() + 1, self.scores.values.dtype)
        by_id[self.ids] = self.scores.values
        return by_id[ids]
