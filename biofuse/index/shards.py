"""Where a gallery's segments are held and searched: in this process, or on a cluster's workers."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from biofuse.arrays import Bools, Ints, Pixels
from biofuse.contract.process import is_short_run
from biofuse.index import parameters
from biofuse.index.hamming import Hits, near_parts
from biofuse.index.members import Segment
from biofuse.index.parts import Ranked, SketchPart, scan_parts, screen_parts
from biofuse.index.templates import TemplateSource
from biofuse.matchers.runner import LoadedProbe, Runner, Sketches


@dataclass(frozen=True, repr=False)
class ScreenQuery:
    """A probe's template as it is stored, and as the screen has prepared it."""

    stored: bytes
    prepared: Any


class Shards(Protocol):
    def fewest_segments(self) -> int:
        """How many segments a modality should have, so that they can be shared out evenly."""

    def load_sketches(self, source: TemplateSource, segments: Sequence[Segment]) -> None: ...

    def screen(
        self,
        source: TemplateSource,
        segments: Sequence[Segment],
        queries: Sequence[ScreenQuery],
        keep: int | None,
    ) -> list[Ranked]:
        """For each query, its `keep` best templates, or all."""

    def near(
        self, source: TemplateSource, segments: Sequence[Segment], codes: Pixels, radii: Ints
    ) -> Hits:
        """For each code, the templates within its radius."""

    def scan(
        self, source: TemplateSource, segments: Sequence[Segment], probe: LoadedProbe
    ) -> Ranked:
        """Every template's score."""


class _StreamedPart(SketchPart):
    """Read whenever it is screened, and not kept."""

    def __init__(self, source: TemplateSource, segment: Segment) -> None:
        self.ids, self.people = segment.ids, segment.people
        self._source, self._segment = source, segment

    def packed(self, runner: Runner) -> Sketches:
        return self._source.sketch_part(self._segment).packed(runner)


def _kept(segments: Sequence[Segment]) -> int:
    """A short run screens once, and filling new memory would take longer than that."""
    return parameters.SEGMENTS_KEPT_IN_SHORT_RUN if is_short_run() else len(segments)


class LocalShards:
    def __init__(self) -> None:
        self._reading = threading.Lock()

    def fewest_segments(self) -> int:
        return 1

    def load_sketches(self, source: TemplateSource, segments: Sequence[Segment]) -> None:
        for part, _ in self._parts(segments[: _kept(segments)], source.sketch_part):
            part.packed(source.runner)

    def screen(
        self,
        source: TemplateSource,
        segments: Sequence[Segment],
        queries: Sequence[ScreenQuery],
        keep: int | None,
    ) -> list[Ranked]:
        parts = self._first_stage(source, segments)
        return screen_parts(source.runner, parts, [query.prepared for query in queries], keep)

    def near(
        self, source: TemplateSource, segments: Sequence[Segment], codes: Pixels, radii: Ints
    ) -> Hits:
        return near_parts(source.runner, self._first_stage(source, segments), codes, radii)

    def scan(
        self, source: TemplateSource, segments: Sequence[Segment], probe: LoadedProbe
    ) -> Ranked:
        parts = self._parts(segments, source.template_part)
        return scan_parts(source.runner, parts, probe.prepared())

    def _first_stage(
        self, source: TemplateSource, segments: Sequence[Segment]
    ) -> list[tuple[SketchPart, Bools]]:
        kept = _kept(segments)
        streamed = [(_StreamedPart(source, segment), segment.live) for segment in segments[kept:]]
        return [*self._parts(segments[:kept], source.sketch_part), *streamed]

    def _parts(
        self, segments: Sequence[Segment], read: Callable[[Segment], Any]
    ) -> list[tuple[Any, Bools]]:
        kind = read.__name__
        for segment in segments:
            if kind not in segment.held:
                with self._reading:
                    if kind not in segment.held:
                        segment.held[kind] = read(segment)
        return [(segment.held[kind], segment.live) for segment in segments]
