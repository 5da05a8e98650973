"""numba's decorators, as all compiled loops use them."""

import hashlib
import shutil
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]
_ROOM_BYTES = 20 * 2**20


def _cache_folder() -> str:
    """Empty if none can be written. It is named after the source.

    numba itself notices a change only in a function's own file, and not in the constants and
    functions that it takes from others.
    """
    sources = sorted([_PACKAGE / "parameters.py", *_PACKAGE.glob("matching/*.py")])
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    for place in (numba.config.CACHE_DIR, _PACKAGE / "__pycache__", user_cache_path("biofuse")):
        with suppress(OSError):
            if place and (folder := Path(place, f"kernels-{digest}")):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                if shutil.disk_usage(folder).free > _ROOM_BYTES:
                    return str(folder)
    return ""


_FOLDER = _cache_folder()


def _compiled(function: Any, **options: Any) -> Any:
    """Only compiled code can call a function whose name starts with an underscore.

    It is compiled without the wrappers that Python needs, which take longer than its own code.
    """
    inner = function.__name__.startswith("_")
    options |= {"no_cpython_wrapper": inner, "no_cfunc_wrapper": True}
    options |= {"nogil": True, "error_model": "numpy"}
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _FOLDER
    try:
        return numba.njit(cache=bool(_FOLDER) and not inner, **options)(function)
    finally:
        numba.config.CACHE_DIR = usual


compiled: Any = partial(_compiled, fastmath=True)
#: For results that must be the same on every processor.
compiled_exactly: Any = _compiled
