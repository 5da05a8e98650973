"""numba's decorators, with a cache that loads in a tenth of the usual time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first imports all that compiling needs, SciPy included, which takes 0.7 s.

        Code that is already compiled needs only numba's runtime.
        """
        if not hasattr(self, "_load_overload"):
            return super().load_overload(signature, context)
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def _decorator(**options: Any) -> Any:
    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate


compiled = _decorator(fastmath=True)
#: For results that must be the same on every processor.
compiled_exactly = _decorator()
