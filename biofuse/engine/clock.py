"""Where a search's time goes."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

Result = TypeVar("Result")


@dataclass
class Stopwatch:
    seconds: float = 0.0

    def __call__(self, work: Callable[..., Result], *arguments: object) -> Result:
        started = time.perf_counter()
        result = work(*arguments)
        self.seconds += time.perf_counter() - started
        return result


@dataclass(frozen=True)
class Clock:
    matcher: Stopwatch = field(default_factory=Stopwatch)
    pseudo_scores: Stopwatch = field(default_factory=Stopwatch)
