"""Loops that numba compiles for this processor, once for each version of their source."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

_ROOM_BYTES = 20 * 2**20
#: Windows allows a path 260 characters, and numba adds up to 130 to that of its folder.
_LONGEST_ON_WINDOWS = 125
#: numba's cache folder is one setting for the process, and two threads may import loops at once.
_SETTING = threading.RLock()


def compiler(sources: Sequence[Path], **options: Any) -> Callable[[Any], Any]:
    """A decorator like `numba.njit(**options)`, whose functions release the GIL and are cached.

    numba itself notices a change only in a function's own file, and not in the constants and
    functions that it takes from others. So list as `sources` every file that the loops depend on.
    Only compiled code can call a function whose name starts with an underscore.
    """
    import numba  # This takes a quarter of a second.

    with _SETTING:
        folder = _cache_folder(sources, numba.config.CACHE_DIR)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options

    def compiled(function: Any) -> Any:
        # The wrappers that Python needs take longer to compile than a small function's own code.
        inner = function.__name__.startswith("_")
        with _SETTING:
            usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
            try:
                cache = bool(folder) and not inner
                return numba.njit(cache=cache, no_cpython_wrapper=inner, **options)(function)
            finally:
                numba.config.CACHE_DIR = usual

    return compiled


def _cache_folder(sources: Sequence[Path], chosen: str) -> str:
    """Empty if none can be written. It is named after the source."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    for place in (chosen, sources[0].parent / "__pycache__", user_cache_path("biofuse")):
        with suppress(OSError):
            folder = Path(place, f"kernels-{digest}").absolute()
            if place and (os.name != "nt" or len(str(folder)) <= _LONGEST_ON_WINDOWS):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                if shutil.disk_usage(folder).free > _ROOM_BYTES:
                    return str(folder)
    return ""
