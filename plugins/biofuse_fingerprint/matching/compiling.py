"""numba's decorators, as all compiled loops use them."""

from typing import Any

from numba import njit

compiled: Any = njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
#: For results that must be the same on every processor.
compiled_exactly: Any = njit(cache=True, nogil=True, error_model="numpy")
