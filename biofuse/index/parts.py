"""A segment's sketches or templates, wherever they are held, and a pass over many of them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from biofuse import workers
from biofuse.arrays import Bools, Floats, Ints
from biofuse.index import parameters
from biofuse.matchers.faults import Fault
from biofuse.matchers.runner import Batch, JoinedSketches, Runner, Scores, Sketches, usable


@dataclass(frozen=True, repr=False)
class Ranked:
    """Templates with their people, and their scores or screen values, in no set order."""

    ids: Ints
    people: Ints
    scores: Scores
    #: Templates that had left the gallery before they could be loaded.
    gone: int = 0

    def in_order_of(self, ids: Ints) -> Floats:
        """The values of these templates, all of which are ranked."""
        if np.array_equal(ids, self.ids):
            return self.scores.values
        by_id = np.empty(self.ids.max() + 1, self.scores.values.dtype)
        by_id[self.ids] = self.scores.values
        return by_id[ids]

    @classmethod
    def merged(cls, parts: Sequence[Ranked], keep: int | None) -> Ranked:
        """The best `keep` of all. Having no value counts as best, and the lower id wins a tie."""
        ids, people, values = (
            np.concatenate(column)
            for column in zip(*((p.ids, p.people, p.scores.values) for p in parts), strict=True)
        )
        if keep is not None and keep < len(ids):
            keys = np.where(np.isnan(values), np.inf, values)
            near = np.flatnonzero(keys >= np.partition(keys, -keep)[-keep])
            best = near[np.lexsort((ids[near], -keys[near]))[:keep]]
            ids, people, values = ids[best], people[best], values[best]
        fault = next((part.scores.fault for part in parts if part.scores.fault), None)
        scores = Scores(values, fault, sum(part.scores.raised for part in parts))
        return cls(ids, people, scores, sum(part.gone for part in parts))


class SketchPart:
    """It is packed where it is first searched."""

    def __init__(self, ids: Ints, people: Ints, joined: JoinedSketches) -> None:
        self.ids, self.people = ids, people
        self._content: JoinedSketches | Sketches = joined

    def packed(self, runner: Runner) -> Sketches:
        if isinstance(content := self._content, JoinedSketches):
            content = runner.pack_first_stage(content)
            if not isinstance(content.packed, Fault):
                self._content = content
        return content


class TemplatePart:
    """It is loaded where it is first scanned."""

    def __init__(self, ids: Ints, people: Ints, stored: list[bytes | Fault | None]) -> None:
        self.ids, self.people = ids, people
        self.present = np.array([data is not None for data in stored], dtype=bool)
        self._content: list[bytes | Fault] | Batch = [data for data in stored if data is not None]

    def packed(self, runner: Runner) -> Batch:
        if isinstance(content := self._content, list):
            content = runner.batch([runner.load(data) for data in content])
            if all(map(usable, content.templates)) and not isinstance(content.packed, Fault):
                self._content = content
        return content


class _Best:
    """Gathers one probe's values from several threads, and drops those that cannot be kept."""

    def __init__(self, keep: int | None) -> None:
        self._keep, self._floor, self._count = keep, -np.inf, 0
        self._parts: list[Ranked] = []
        self._lock = threading.Lock()

    def add(self, parts: Sequence[tuple[SketchPart, Bools]], scores: Sequence[Scores]) -> None:
        values = np.concatenate([own.values for own in scores])
        rows = np.flatnonzero(np.concatenate([live for _, live in parts]) & ~(values < self._floor))
        failed = [(s.fault, live) for s, (_, live) in zip(scores, parts, strict=True) if s.fault]
        raised = sum(int(live.sum()) for _, live in failed)
        kept = Ranked(
            np.concatenate([part.ids for part, _ in parts])[rows],
            np.concatenate([part.people for part, _ in parts])[rows],
            Scores(values[rows], failed[0][0] if failed else None, raised),
        )
        with self._lock:
            self._parts.append(kept)
            self._count += len(rows)
            if self._keep is not None and self._count > 3 * self._keep:
                self._parts, self._count = [self.result()], self._keep
                self._floor = float(np.fmin.reduce(self._parts[0].scores.values, initial=np.inf))

    def result(self) -> Ranked:
        return Ranked.merged(self._parts, self._keep)


def screen_parts(
    runner: Runner,
    parts: Sequence[tuple[SketchPart, Bools]],
    probes: Sequence[Any],
    keep: int | None,
) -> list[Ranked]:
    """Each probe's best live templates. A part is read from memory once for all the probes."""
    best, groups = [_Best(keep) for _ in probes], []
    # Large groups take less bookkeeping. They shrink, so that all cores finish together.
    while parts:
        size = min(1 + len(parts) // (3 * workers.CORES), parameters.SEGMENTS_A_GROUP)
        groups.append(parts[:size])
        parts = parts[size:]

    def screen(at: int) -> None:
        packed = [part.packed(runner) for part, _ in groups[at]]
        for own, probe in zip(best, probes, strict=True):
            own.add(groups[at], [runner.screen(probe, one) for one in packed])

    on_all_cores(runner, screen, len(groups))
    return [own.result() for own in best]


def scan_parts(runner: Runner, parts: Sequence[tuple[TemplatePart, Bools]], probe: Any) -> Ranked:
    """The score of every live template."""
    found: dict[int, Ranked] = {}

    def scan(at: int) -> None:
        found[at] = _scan(runner, *parts[at], probe)

    # Single scores are spread over the cores by the runner.
    on_all_cores(runner, scan, len(parts), wanted=runner.batches)
    return Ranked.merged([found[at] for at in range(len(parts))], None)


def _scan(runner: Runner, part: TemplatePart, live: Bools, probe: Any) -> Ranked:
    batch = part.packed(runner)
    if live.all() and len(batch.templates) == len(live):
        return Ranked(part.ids, part.people, runner.scores(probe, batch))
    if not runner.batches:
        pairs = zip(batch.templates, live[part.present].tolist(), strict=True)
        batch = Batch([template if wanted else None for template, wanted in pairs])
    scores = runner.scores(probe, batch)
    values: Floats = np.full(len(live), np.nan, scores.values.dtype)
    values[part.present] = scores.values
    kept = Scores(values[live], scores.fault, scores.raised)
    return Ranked(part.ids[live], part.people[live], kept, int((live & ~part.present).sum()))


def on_all_cores(
    runner: Runner, work: Callable[[int], None], count: int, *, wanted: bool = True
) -> None:
    workers.share_out(work, count, wanted=wanted and runner.matcher.thread_safe)
