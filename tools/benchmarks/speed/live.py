"""What a write costs in a gallery that is being searched, and what it costs the searches."""

from __future__ import annotations

import multiprocessing
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.synchronize import Event
from pathlib import Path

import numpy as np

from biofuse import Gallery, Sample

HEADER = (
    "| fingers | search | enroll, and the next search's extra | remove, and the same "
    "| 95th percentile: quiet | a thread writes | another process writes |\n" + "|---" * 7 + "|"
)
#: Writes that are timed alone, and the seconds between those of a steady stream.
_WRITES, _PAUSE = 30, 0.2


def _seconds(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def _enroll(gallery: Gallery, visitor: bytes) -> None:
    """Without the check for duplicates, which is one more search."""
    gallery.enroll({"visitor": Sample(visitor)}, check=False)


def _write(gallery: Gallery, visitors: Sequence[bytes], go: Event, end: Event) -> None:
    """While `go` is set, each visitor is enrolled and then removed."""
    turn = 0
    while not end.wait(_PAUSE):
        if go.is_set():
            if turn % 2:
                gallery.remove("visitor")
            else:
                _enroll(gallery, visitors[turn // 2 % len(visitors)])
            turn += 1
    gallery.remove("visitor")


def _write_elsewhere(path: Path, visitors: Sequence[bytes], go: Event, end: Event) -> None:
    with Gallery(path) as gallery:
        _enroll(gallery, visitors[0])
        gallery.remove("visitor")
        go.clear()
        _write(gallery, visitors, go, end)


def row(gallery: Gallery, probes: Sequence[bytes], visitors: Sequence[bytes]) -> str:
    """In milliseconds. Probes and visitors are templates, so no time is extraction."""

    def search(probe: bytes) -> float:
        return _seconds(gallery.identify, {"fingerprint": Sample(probe)})

    times = []
    for probe, visitor in zip(probes[:_WRITES], visitors, strict=False):
        search(probe)
        alone = search(probe)
        adding = _seconds(_enroll, gallery, visitor) + search(probe) - alone
        times.append((alone, adding, _seconds(gallery.remove, "visitor") + search(probe) - alone))
    means = " | ".join(f"{1e3 * mean:.0f}" for mean in np.mean(times, axis=0))

    context = multiprocessing.get_context("spawn")
    here, elsewhere, end = context.Event(), context.Event(), context.Event()
    elsewhere.set()
    writers = (
        threading.Thread(target=_write, args=(gallery, visitors, here, end)),
        context.Process(target=_write_elsewhere, args=(gallery.path, visitors, elsewhere, end)),
    )
    for writer in writers:
        writer.start()
    while elsewhere.is_set() and writers[1].is_alive():
        time.sleep(0.1)
    seconds: list[list[float]] = [[], [], []]
    # The three conditions take turns, so that the machine's drift affects them alike.
    for start in range(0, len(probes), 25):
        for own, go in zip(seconds, (context.Event(), here, elsewhere), strict=True):
            go.set()
            until = time.perf_counter() + 5 * _PAUSE
            own += map(search, probes[start : start + 25])
            while time.perf_counter() < until:
                own += map(search, probes[start : start + 25])
            go.clear()
            time.sleep(_PAUSE)
    end.set()
    for writer in writers:
        writer.join()
    quiet, *busy = (float(np.percentile(own, 95)) for own in seconds)
    ratios = " | ".join(f"{one / quiet:.2f}×" for one in busy)
    return f"| {gallery.count():,} | {means} | {1e3 * quiet:.0f} | {ratios} |"
