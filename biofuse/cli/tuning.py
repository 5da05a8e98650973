"""Settings of the whole process, which are made only when biofuse is the program."""

from __future__ import annotations

import gc
import os
import sys

import click

from biofuse.contract.process import declare_short_run, thread_count

#: The `obj` of click's context when biofuse is the program.
OWN_PROCESS = object()
#: Attempts up to which a matcher's start takes longer than its work. Measured with SourceAFIS.
_FEW_ATTEMPTS = 3
#: Seconds that a thread waits for the GIL. With Python's 5 ms, each call into Java or OpenCV
#: waits that long for a thread that is importing or writing.
_SWITCH_SECONDS = 0.0003
#: New objects between collections. Python's 700 makes imports and long listings a fifth slower.
_COLLECTION_THRESHOLD = 50_000


def tune_process() -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_COLLECTION_THRESHOLD)
    for name in ("OPENCV_FOR_THREADS_NUM", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, str(thread_count()))


def expect_attempts(count: int | None) -> None:
    """For a command that will end after these attempts, each of which takes few scores."""
    if (
        count is not None
        and count <= _FEW_ATTEMPTS
        and click.get_current_context().obj is OWN_PROCESS
    ):
        declare_short_run()
        # OpenCV's own BLAS would start a thread for each core, and they spin at first.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
