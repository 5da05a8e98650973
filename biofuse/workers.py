"""Spreading work over this machine's cores.

A task on the pool never waits for one that has yet to start: it cancels it and does the work.
"""

from __future__ import annotations

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import loky

from biofuse.errors import MatcherError

Tag = TypeVar("Tag")
Result = TypeVar("Result")


def _cores() -> int:
    """By default those that this process may use, which in a container is its quota."""
    if (setting := os.environ.get("BIOFUSE_THREADS", "").strip()).isdecimal() and int(setting):
        return int(setting)
    if setting:
        warnings.warn(
            "BIOFUSE_THREADS is ignored, since it is no whole number from 1", stacklevel=1
        )
    return int(loky.cpu_count())


CORES = _cores()
FORKED = (
    "this process was forked from one that was already using biofuse, and its threads and matchers "
    'did not come along; start it with multiprocessing.get_context("spawn"), and open the '
    "gallery there"
)
#: How many forks, on the way to this process, came while threads had started or locks were held.
forks = 0
_started = False
_holders: list[None] = []
_busy: list[int] = []


def claim_process() -> None:
    """Call this before work that may start threads, or wait for them. A fork copies none."""
    global _started
    if forks and _started:
        raise MatcherError(FORKED)
    _started = True


@contextmanager
def holding_locks() -> Iterator[None]:
    """In a process that is forked during this block, its locks would stay held for ever."""
    _holders.append(None)
    try:
        yield
    finally:
        _holders.pop()


def _after_fork() -> None:
    global forks, _started
    if _started or _holders:
        forks, _started = forks + 1, True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class _Pool(ThreadPoolExecutor):
    def submit(self, task: Callable[..., Result], /, *given: Any, **named: Any) -> Future[Result]:
        claim_process()
        return super().submit(task, *given, **named)


POOL = _Pool(CORES, thread_name_prefix="biofuse")


def done(result: Result) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(result)
    return future


def call(executor: Executor | None, task: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """On `executor`, or else right here, for a task that spreads its own work."""
    return executor.submit(task, *arguments) if executor else done(task(*arguments))


def share(executor: Executor | None, value: Any) -> Any:
    """A large argument of many tasks, in the form that reaches each of a cluster's workers once."""
    return executor.share(value) if executor and hasattr(executor, "share") else value


def ahead(executor: Executor | None, locally: int = 8 * CORES) -> int:
    """How many tasks keep every worker busy."""
    return locally if executor is None else getattr(executor, "ahead", 256)


def in_order(
    jobs: Iterable[tuple[Tag, list[Future[Result]]]], ahead: int = 8 * CORES
) -> Iterator[tuple[Tag, list[Result]]]:
    """Wait for each job in turn, drawing no more than `ahead` from the lazy `jobs` in advance."""
    waiting: deque[tuple[Tag, list[Future[Result]]]] = deque()
    try:
        for job in jobs:
            waiting.append(job)
            if len(waiting) > ahead:
                tag, futures = waiting.popleft()
                yield tag, [future.result() for future in futures]
        while waiting:
            tag, futures = waiting.popleft()
            yield tag, [future.result() for future in futures]
    finally:
        for _, futures in waiting:
            for future in futures:
                future.cancel()


@contextmanager
def keeping_a_core_busy() -> Iterator[None]:
    """Meanwhile `share_out` uses one core fewer for other threads' work."""
    _busy.append(own := threading.get_ident())
    try:
        yield
    finally:
        _busy.remove(own)


def share_out(work: Callable[[int], None], count: int, *, wanted: bool = True) -> None:
    """Call `work(0)` to `work(count - 1)` on the caller's core and, if `wanted`, on idle ones."""
    indices = iter(range(count))

    def drain() -> None:
        for index in indices:
            work(index)

    idle = CORES - len({*_busy, threading.get_ident()}) if wanted else 0
    helpers = [POOL.submit(drain) for _ in range(min(idle, count - 1))]
    try:
        drain()
    finally:
        deque(indices, maxlen=0)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
