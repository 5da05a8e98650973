"""What a plugin may know about the process that it runs in."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from biofuse import workers

Instance = TypeVar("Instance")

_short_run = threading.Event()


def is_short_run() -> bool:
    """Whether the process will end after a few extractions and scores.

    A matcher may then prefer starting quickly to running quickly. Its results must be the same.
    """
    return _short_run.is_set()


def declare_short_run() -> None:
    """Only a program that owns the process may call this, before any matcher starts."""
    _short_run.set()


def thread_count() -> int:
    """How many threads should compute at once: `BIOFUSE_THREADS`, or else the usable cores."""
    return workers.CORES


class InstancePool(Generic[Instance]):
    """Objects that only one thread may use at a time, such as a network that OpenCV runs.

    `make` is called when all are in use, and at most `thread_count()` times. Further threads wait.

        networks = biofuse.InstancePool(lambda: cv2.dnn.readNet("model.onnx"))
        with networks.one() as network:
            ...
    """

    def __init__(self, make: Callable[[], Instance]) -> None:
        self._make, self._spare = make, list[Instance]()
        self._turns = threading.Semaphore(thread_count())

    @contextmanager
    def one(self) -> Iterator[Instance]:
        """A thread must not ask for a second while it holds one."""
        with self._turns:
            try:
                instance = self._spare.pop()
            except IndexError:
                instance = self._make()
            try:
                yield instance
            finally:
                self._spare.append(instance)
