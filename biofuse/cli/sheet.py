"""Answers as a CSV sheet on standard output."""

from __future__ import annotations

import csv
import io
import sys
from collections.abc import Iterable

from tqdm import tqdm

from biofuse import Identification
from biofuse.samples.manifest import escaped_cell
from biofuse.text import printable

_COLUMNS = (
    *("probe", "decision", "person", "cause", "stranger_chance", "best_candidate"),
    *("lowest_quality", "left", "top", "width", "height", "reason", "warnings", "also"),
)


def start() -> None:
    # Without the mark, Excel reads UTF-8 as the system's own encoding.
    _write(_COLUMNS, "utf-8-sig")


def add(answer: Identification) -> None:
    """A `search` token is told no chance and no candidate, and their cells stay empty."""
    best = answer.candidates[0].person if answer.candidates else None
    cells = (
        *(answer.probe, answer.decision, answer.person, answer.cause),
        *(answer.stranger_chance if best else None, best),
        min(answer.quality.values(), default=None),
        *(answer.box or [None] * 4),
        *(answer.reason, "; ".join(answer.warnings)),
        "; ".join(one.person for one in answer.also),
    )
    _write((escaped_cell(printable(c)) if isinstance(c, str) else c for c in cells), "utf-8")


def _write(cells: Iterable[object], encoding: str) -> None:
    csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(cells)
    with tqdm.external_write_mode():
        sys.stdout.buffer.write(line.getvalue().encode(encoding))
        sys.stdout.buffer.flush()
