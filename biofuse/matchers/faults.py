"""A plugin's exceptions as values, so that a search can go on and then report them."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from biofuse.arrays import Floats
from biofuse.matchers import parameters

_CORE = Path(__file__).parent.parent


@dataclass(frozen=True)
class Fault:
    """Stands in for the result of a call that raised."""

    #: The exception's type and message, and where in the plugin it was raised.
    description: str
    #: True if the gallery is at fault and not the plugin: the stored template is damaged.
    damaged: bool = False


@dataclass(frozen=True)
class Scores:
    """Scores or screen values, with the first exception and the number of pairs that raised."""

    values: Floats
    fault: Fault | None = None
    raised: int = 0

    @classmethod
    def joined(cls, parts: Sequence[Scores]) -> Scores:
        values = np.concatenate([one.values for one in parts] or [np.empty(0)])
        fault = next((one.fault for one in parts if one.fault), None)
        return cls(values, fault, sum(one.raised for one in parts))


class Guard:
    """Calls to one plugin. They take turns, unless it is safe for threads."""

    def __init__(self, *, thread_safe: bool) -> None:
        self.lock: AbstractContextManager[Any] = nullcontext() if thread_safe else threading.RLock()

    def call(self, method: Callable[[Any], Any], argument: Any) -> Any:
        """A `Fault` if the plugin raises. An argument that is None or a `Fault` is passed back."""
        if not usable(argument):
            return argument
        try:
            with self.lock:
                return method(argument)
        except Exception as error:
            return Fault(describe(error))


def usable(value: Any) -> bool:
    """False for what is absent, and for what a plugin failed to make."""
    return value is not None and not isinstance(value, Fault)


def describe(error: BaseException) -> str:
    message = str(error).partition("\n")[0][: parameters.MESSAGE_LENGTH]
    return f"{type(error).__name__}: {message}{_place(error)}"


def _place(error: BaseException) -> str:
    """The plugin's last line, and not that of a library which it called."""
    frames = [(Path(f.filename), f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    outside = [(file, line) for file, line in frames if _CORE not in file.parents]
    if not outside:
        return ""
    file, line = [frame for frame in outside if frame[0].parent == outside[0][0].parent][-1]
    return f" ({file.name}, line {line})"
