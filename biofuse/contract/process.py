"""What a plugin may know about the process that it runs in."""

from __future__ import annotations

import threading

_short_run = threading.Event()


def is_short_run() -> bool:
    """Whether the process will end after a few extractions and scores.

    A matcher may then prefer starting quickly to running quickly. Its results must be the same.
    """
    return _short_run.is_set()


def declare_short_run() -> None:
    """Only a program that owns the process may call this, before any matcher starts."""
    _short_run.set()
