"""A program that ends another's programs and deletes its folders, once that one has died.

It reads lines of JSON, `[kind, value, is_in_use]`, until its input is closed. That happens however
the other process ends, even by SIGKILL. It runs as a script, so it imports nothing of biofuse.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress


def kill_with_children(pid: int) -> None:
    """The process must have been started in a session of its own."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def main() -> None:
    # A service manager sends these to every process of the service at once.
    for name in (signal.SIGTERM, signal.SIGINT):
        signal.signal(name, signal.SIG_IGN)
    programs, folders = set[int](), set[str]()
    for kind, value, is_in_use in map(json.loads, sys.stdin):
        own = programs if kind == "program" else folders
        (own.add if is_in_use else own.discard)(value)
    for pid in programs:
        kill_with_children(pid)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
