"""A plugin's exceptions as values, so that a search can go on and then report them."""

from __future__ import annotations

import traceback
from dataclasses import dataclass
from pathlib import Path

from biofuse.matchers import parameters

_CORE = Path(__file__).parent.parent


@dataclass(frozen=True)
class Fault:
    """Stands in for the result of a call that raised."""

    #: The exception's type and message, and where in the plugin it was raised.
    description: str
    #: True if the gallery is at fault and not the plugin: the stored template is damaged.
    damaged: bool = False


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
