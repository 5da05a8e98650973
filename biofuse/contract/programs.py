"""Temporary folders and other programs. Both are cleared away even if this process is killed."""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

from biofuse.contract import cleanup_process
from biofuse.errors import MatcherError

#: The endings of those of biofuse's environment variables that may hold a secret.
_SECRETS = ("_KEY", "_TOKEN", "_URL")
_SHOWN_CHARACTERS = 200
_STARTING = threading.Lock()


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder for samples or templates. It is deleted even if the process is killed.

    Use it as `with biofuse.private_folder() as folder:`.
    """
    folder = tempfile.TemporaryDirectory(prefix="biofuse-")
    with _watched("folder", folder.name), folder:
        yield Path(folder.name)


def run_program(words: Sequence[str], folder: Path, timeout: float) -> bytes:
    """Run a program in `folder`, with no shell, and return what it prints.

    It is not given biofuse's keys and tokens. After `timeout` seconds, or if this process dies, it
    is killed with all that it has started. It raises `MatcherError` unless its status is 0.
    """
    name, pipe = Path(words[0]).name, subprocess.PIPE
    try:
        process = subprocess.Popen(
            words,
            cwd=folder,
            env=_without_secrets(),
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
    except OSError as error:
        raise MatcherError(f"cannot run {name}: {error.strerror}") from None
    with process, _watched("program", process.pid):
        try:
            printed, complaint = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise MatcherError(f"{name} took over its timeout of {timeout:g} s") from None
        finally:
            if process.returncode is None:
                cleanup_process.kill_with_children(process.pid)
    if process.returncode:
        said = complaint.decode(errors="replace").strip()[-_SHOWN_CHARACTERS:]
        raise MatcherError(f"{name} ended with status {process.returncode}: {said}")
    return printed


def _without_secrets() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("BIOFUSE_") and name.endswith(_SECRETS))
    }


@contextmanager
def _watched(kind: str, value: str | int) -> Iterator[None]:
    def tell(is_in_use: bool) -> None:
        # If someone has killed the cleanup process, the work still goes on.
        with _STARTING, suppress(OSError):
            _cleanup_input().write(json.dumps([kind, value, is_in_use]).encode() + b"\n")

    tell(True)
    try:
        yield
    finally:
        tell(False)


@cache
def _cleanup_input() -> IO[bytes]:
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", cleanup_process.__file__],
        bufsize=0,
        env=_without_secrets(),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin
    atexit.register(process.stdin.close)
    # It ends only after this process and its forks, so nothing waits for it.
    process.returncode = 0
    return process.stdin
