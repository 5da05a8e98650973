"""Answering many attempts: a block is extracted on all cores, and then each is searched in turn."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from itertools import chain, islice

from biofuse import workers
from biofuse.gallery.identify import (
    ProbeSearch,
    Request,
    extract_ahead,
    screen_ahead,
    search_current,
)
from biofuse.gallery.mirroring import with_mirror_hint
from biofuse.gallery.parameters import PROBES_A_PASS
from biofuse.gallery.probe import Probe
from biofuse.gallery.results import Identification
from biofuse.gallery.several_people import with_each_searched
from biofuse.index.snapshot import Snapshot
from biofuse.samples.attempts import Attempt


def answer_each(
    current: Callable[[], Snapshot],
    attempts: Iterable[Attempt],
    request: Request,
    dpi: float | None,
    executor: Executor | None,
    cluster: Executor | None,
) -> Iterator[Identification]:
    waiting = iter(attempts)
    first = list(islice(waiting, 2))
    # Sending one attempt to a worker takes longer than extracting it here.
    executor = executor or (cluster if len(first) > 1 else None)
    waiting = chain(first, waiting)
    while taken := list(islice(waiting, workers.ahead(executor))):
        snapshot = current()
        block = [ProbeSearch(Probe.of(one, snapshot, dpi)) for one in taken]
        if len(block) > 1 or executor:
            extract_ahead(current(), block, request, executor)
        while block:
            together, block = block[:PROBES_A_PASS], block[PROBES_A_PASS:]
            if len(together) > 1:
                screen_ahead(current(), together, request)
            while together:
                search = together.pop(0)
                answer = search_current(current, search, request).answer
                for check in (with_each_searched, with_mirror_hint):
                    answer = check(answer, search.probe, current, request)
                yield replace(answer, box=search.probe.box)
