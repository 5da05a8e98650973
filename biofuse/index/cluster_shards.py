"""Segments on a cluster's workers. Each is sent to one worker, once, and again if that is lost."""

from __future__ import annotations

import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from biofuse.arrays import Bools, Ints, Pixels
from biofuse.cluster import Cluster, Placed, WorkerLost
from biofuse.errors import ShardsUnavailable
from biofuse.index import parameters
from biofuse.index.hamming import Hits, near_parts
from biofuse.index.members import Segment
from biofuse.index.parts import Ranked, SketchPart, TemplatePart, scan_parts, screen_parts
from biofuse.index.shards import ScreenQuery
from biofuse.index.templates import TemplateSource
from biofuse.matchers.runner import LoadedProbe, Runner

_log = logging.getLogger(__name__)


class ClusterShards:
    """Dask frees a worker's copy of a segment when this process drops the segment, or ends."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._placing = cluster, threading.Lock()

    def fewest_segments(self) -> int:
        return parameters.SEGMENTS_A_WORKER * max(len(self._cluster.workers()), 1)

    def load_sketches(self, source: TemplateSource, segments: Sequence[Segment]) -> None:
        if any("sketch_part" not in segment.held for segment in segments):
            self._on_workers(segments, source.sketch_part, partial(_pack, source.runner))

    def screen(
        self,
        source: TemplateSource,
        segments: Sequence[Segment],
        queries: Sequence[ScreenQuery],
        keep: int | None,
    ) -> list[Ranked]:
        # A plugin's loaded template need not be picklable, but what it prepares must be.
        runner = source.runner
        sent = [q if runner.prepares_screen else ScreenQuery(q.stored, None) for q in queries]
        found = self._on_workers(segments, source.sketch_part, partial(_screen, runner, sent, keep))
        return [Ranked.merged(own, keep) for own in zip(*found, strict=True)]

    def near(
        self, source: TemplateSource, segments: Sequence[Segment], codes: Pixels, radii: Ints
    ) -> Hits:
        task = partial(_near, source.runner, codes, radii)
        return Hits.joined(self._on_workers(segments, source.sketch_part, task))

    def scan(
        self, source: TemplateSource, segments: Sequence[Segment], probe: LoadedProbe
    ) -> Ranked:
        task = partial(_scan, source.runner, probe.stored)
        return Ranked.merged(self._on_workers(segments, source.template_part, task), None)

    def _on_workers(
        self, segments: Sequence[Segment], read: Callable[[Segment], Any], task: Callable[..., Any]
    ) -> list[Any]:
        """A result from each worker's segments. Together they cover every segment once."""
        results, due = [], list(segments)
        for _ in range(parameters.MOST_PLACEMENTS):
            try:
                by_worker = self._place(segments, due, read)
            except WorkerLost:
                continue
            started = [
                (own, self._cluster.start_at(placed, partial(task, [s.live for s in own])))
                for own, placed in by_worker
            ]
            due = []
            for own, wait in started:
                try:
                    results.append(wait())
                except WorkerLost:
                    _log.warning("a worker was lost, and its %d segments will move", len(own))
                    due += own
            if not due:
                return results
        raise ShardsUnavailable("the cluster kept losing workers; see their logs")

    def _place(
        self, segments: Sequence[Segment], due: list[Segment], read: Callable[[Segment], Any]
    ) -> list[tuple[list[Segment], list[Placed]]]:
        """`due`, by worker. A segment that no worker has goes to the one that holds the least."""
        kind = read.__name__
        by_worker: dict[str, list[Segment]] = {}
        with self._placing:
            held = {s: s.held[kind] for s in segments if kind in s.held and s.held[kind].is_there}
            if unplaced := [segment for segment in due if segment not in held]:
                load = Counter(dict.fromkeys(self._cluster.workers(), 0))
                if not load:
                    raise ShardsUnavailable("the cluster has no worker left; start one")
                for segment, placed in held.items():
                    if placed.worker in load:
                        load[placed.worker] += len(segment.ids)
                for segment in unplaced:
                    worker = min(load, key=load.__getitem__)
                    held[segment] = segment.held[kind] = self._cluster.place(read(segment), worker)
                    load[worker] += len(segment.ids)
        for segment in due:
            by_worker.setdefault(held[segment].worker, []).append(segment)
        return [(own, [held[segment] for segment in own]) for own in by_worker.values()]


def _pack(runner: Runner, _: list[Bools], *parts: SketchPart) -> None:
    for part in parts:
        part.packed(runner)


def _screen(
    runner: Runner,
    queries: list[ScreenQuery],
    keep: int | None,
    live: list[Bools],
    *parts: SketchPart,
) -> list[Ranked]:
    probes = [q.prepared if runner.prepares_screen else runner.load(q.stored) for q in queries]
    return screen_parts(runner, list(zip(parts, live, strict=True)), probes, keep)


def _near(
    runner: Runner, codes: Pixels, radii: Ints, live: list[Bools], *parts: SketchPart
) -> Hits:
    return near_parts(runner, list(zip(parts, live, strict=True)), codes, radii)


def _scan(runner: Runner, probe: bytes, live: list[Bools], *parts: TemplatePart) -> Ranked:
    prepared = runner.prepare(runner.load(probe))
    return scan_parts(runner, list(zip(parts, live, strict=True)), prepared)
