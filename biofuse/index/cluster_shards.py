"""Segments on a cluster's workers. Each is sent to one worker, once, and again if that is lost."""

from __future__ import annotations

import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from biofuse.arrays import Bools
from biofuse.cluster import Cluster, Placed, WorkerLost
from biofuse.errors import ShardsUnavailable
from biofuse.index import parameters
from biofuse.index.members import Segment
from biofuse.index.parts import Layout, LiveParts, Part
from biofuse.index.shards import Result
from biofuse.index.templates import TemplateSource
from biofuse.matchers.runner import Runner

_log = logging.getLogger(__name__)


class ClusterShards:
    """Dask frees a worker's copy of a segment when this process drops the segment, or ends."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._placing = cluster, threading.Lock()

    def fewest_segments(self) -> int:
        return parameters.SEGMENTS_A_WORKER * max(len(self._cluster.workers()), 1)

    def load(self, source: TemplateSource, segments: Sequence[Segment], layout: Layout) -> None:
        if any(layout not in segment.held for segment in segments):
            self.run(source, segments, layout, _pack)

    def run(
        self,
        source: TemplateSource,
        segments: Sequence[Segment],
        layout: Layout,
        task: Callable[[Runner, LiveParts], Result],
    ) -> list[Result]:
        on_worker = partial(_on_worker, task, source.runner)
        results, due = [], list(segments)
        for _ in range(parameters.MOST_PLACEMENTS):
            try:
                by_worker = self._place(source, segments, due, layout)
            except WorkerLost:
                continue
            started = [
                (own, self._cluster.start_at(placed, partial(on_worker, [s.live for s in own])))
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
        self,
        source: TemplateSource,
        segments: Sequence[Segment],
        due: list[Segment],
        layout: Layout,
    ) -> list[tuple[list[Segment], list[Placed]]]:
        """`due`, by worker. A segment that no worker has goes to the one that holds the least."""
        by_worker: dict[str, list[Segment]] = {}
        with self._placing:
            held = {s: one for s in segments if (one := s.held.get(layout)) and one.is_there}
            if unplaced := [segment for segment in due if segment not in held]:
                load = Counter(dict.fromkeys(self._cluster.workers(), 0))
                if not load:
                    raise ShardsUnavailable("the cluster has no worker left; start one")
                for segment, placed in held.items():
                    if placed.worker in load:
                        load[placed.worker] += len(segment.ids)
                for segment in unplaced:
                    worker = min(load, key=load.__getitem__)
                    part = Part(source, segment, layout)
                    held[segment] = segment.held[layout] = self._cluster.place(part, worker)
                    load[worker] += len(segment.ids)
        for segment in due:
            by_worker.setdefault(held[segment].worker, []).append(segment)
        return [(own, [held[segment] for segment in own]) for own in by_worker.values()]


def _on_worker(
    task: Callable[[Runner, LiveParts], Result], runner: Runner, live: list[Bools], *parts: Part
) -> Result:
    return task(runner, list(zip(parts, live, strict=True)))


def _pack(runner: Runner, parts: LiveParts) -> None:
    for part, _ in parts:
        part.packed(runner)
