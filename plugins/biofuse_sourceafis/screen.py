"""A screen for minutiae, in two stages: local likeness for all, then geometry for the best."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biofuse import Screen, ScreenCalibration
from biofuse_sourceafis import parameters, sketch
from biofuse_sourceafis.template import Template

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_THREADS = ThreadPoolExecutor(_CORES, thread_name_prefix="screen")


@dataclass(frozen=True)
class Packed:
    """Template t's minutiae are `rows[starts[t] : starts[t + 1]]`."""

    rows: sketch.Rows
    starts: NDArray[np.int64]


class MinutiaScreen(Screen):
    """Indifferent to rotation and shift. It holds no trained model, only a few constants."""

    version = "1"
    calibration = ScreenCalibration(
        slope=0.2, intercept=-4.2, score_slope=0.72, score_intercept=-2.8, score_spread=15
    )

    def sketch(self, template: Template) -> bytes:
        return sketch.sketch(sketch.minutiae(template.data)).tobytes()

    def pack(self, sketches: Sequence[bytes]) -> Packed:
        rows = np.frombuffer(b"".join(sketches), "<i2").reshape(-1, sketch.COLUMNS)
        sizes, uneven = np.divmod([len(one) for one in sketches], rows.strides[0])
        # The kernel checks no bounds.
        keys = rows[:, : sketch.NEIGHBOURS].view("<u2")
        if uneven.any() or sizes.max() > sketch.MOST_MINUTIAE or keys.max() > sketch.NO_EDGE:
            raise ValueError("damaged sketches")
        return Packed(rows, np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64))

    def values(self, template: Template, packed: Packed) -> NDArray[np.float32]:
        return _screen(sketch.minutiae(template.data), packed)

    def warm_up(self) -> None:
        points = np.random.default_rng(0).uniform(0, 100, (12, 3))
        _screen(points, self.pack([sketch.sketch(points).tobytes()]))


def _screen(points: sketch.Floats, packed: Packed) -> NDArray[np.float32]:
    from biofuse_sourceafis import kernel  # Importing numba takes half a second.

    table, edges = _aligned_table(kernel.LANES), sketch.edges(points)
    kernel.fill_table(table, edges.length, edges.bearing, edges.turn)

    local = np.empty(len(packed.starts) - 1, np.float32)
    _in_slices(
        lambda a, b: kernel.local_scores(table, packed.rows, packed.starts[a : b + 1], local[a:b]),
        len(local),
        size=2048,
    )

    dropped = max(0, len(local) - _shortlist_size(len(local)))
    shortlist = np.argpartition(local, dropped)[dropped:].astype(np.int64)
    probe, verified = sketch.sketch(points), np.empty(len(shortlist), np.float32)
    _in_slices(
        lambda a, b: kernel.global_scores(
            table, probe, packed.rows, packed.starts, shortlist[a:b], verified[a:b]
        ),
        len(shortlist),
        size=96,
    )

    values = parameters.SECOND_STAGE_SLOPE * local + parameters.SECOND_STAGE_INTERCEPT
    values[shortlist] = verified
    return values


def _shortlist_size(templates: int) -> int:
    """The second stage costs some twenty times the first."""
    return int(16 + 0.005 * templates + 3 * templates**0.5)


def _aligned_table(lanes: int) -> NDArray[np.uint8]:
    """A row that straddled two cache lines would be read at half the speed."""
    size = (sketch.NO_EDGE + 1) * lanes
    space = np.zeros(size + lanes, np.uint8)
    return space[-space.ctypes.data % lanes :][:size].reshape(-1, lanes)


def _in_slices(work: Callable[[int, int], None], count: int, size: int) -> None:
    """Threads take the next slice as they come free, since a core may be busy with Java."""
    starts = iter(range(0, count, size))

    def drain() -> None:
        for start in starts:
            work(start, min(start + size, count))

    helpers = [_THREADS.submit(drain) for _ in range(min(_CORES, -(-count // size)) - 1)]
    drain()
    for helper in helpers:
        helper.result()
