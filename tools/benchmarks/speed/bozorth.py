"""NIST's bozorth3, given as a shared library, as a second baseline on the same minutiae."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Mapping
from pathlib import Path

import cbor2
import numpy as np

from biofuse import workers

_MOST_MINUTIAE = 200


def _xyt(template: bytes) -> ctypes.Array[ctypes.c_int]:
    """NBIS's `xyt_struct`: sorted by x and y, with y upwards and degrees from −179 to 180."""
    fields = cbor2.loads(template)
    degrees = 180 - (180 + np.rint(np.degrees(fields["directions"]))) % 360
    rows = np.array([fields["positionsX"], 2000 - np.array(fields["positionsY"]), degrees], int)
    rows = rows[:, np.lexsort(rows[1::-1])][:, :_MOST_MINUTIAE]
    columns = np.pad(rows, ((0, 0), (0, _MOST_MINUTIAE - rows.shape[1])))
    return (ctypes.c_int * (1 + columns.size))(rows.shape[1], *columns.ravel().tolist())


def seconds_a_template(library: Path, real: Mapping[str, bytes], probes: int = 40) -> float:
    """Of a scan of MINEX's first cards. It keeps global state, so it is timed on one core, and
    taken to use all of them perfectly."""
    bozorth = ctypes.CDLL(str(library.resolve()))
    names = [name[2:] for name in real if name[0] == "a"]
    gallery, chosen = [_xyt(real[f"a/{name}"]) for name in names], names[:: len(names) // probes]
    seconds, first = 0.0, 0
    for name in chosen:
        probe, started = _xyt(real[f"b/{name}"]), time.perf_counter()
        length = bozorth.bozorth_probe_init(probe)
        scores = [bozorth.bozorth_to_gallery(length, probe, template) for template in gallery]
        seconds += time.perf_counter() - started
        first += names[int(np.argmax(scores))] == name
    each = seconds / len(chosen) / len(gallery)
    print(f"\nbozorth3: {1e6 * each:.0f} µs a score; {first} of {len(chosen)} mates ranked first")
    return each / workers.CORES
