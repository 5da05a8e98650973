"""A modality's enrolled templates and their codes or sketches, in large rows that load quickly.

Segments are derived from the other tables. Templates that no segment covers, such as the newest
ones, are read row by row. So are those of a damaged segment.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biofuse.arrays import Ints
from biofuse.matchers.sketching import JoinedSketches
from biofuse.storage import parameters, templates
from biofuse.storage.queries import Transaction
from biofuse.storage.templates import TemplateRows

# `end` is where the template's sketch ends. A tombstone has only that, and its sketch is zeros.
_SLOT = np.dtype([(field, "<i8") for field in ("id", "sample", "person", "end")])
_NO_LAST = 2**62
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stretch:
    """Templates in order of id, and the segment that covers them, if one does."""

    rows: TemplateRows
    segment: int | None


def read_stretches(db: Transaction, modality: int) -> Iterator[Stretch]:
    """Every enrolled template, once."""
    for segment, first, last in _ranges(db, modality):
        if segment is None or (slots := _slots(db, segment)) is None:
            yield Stretch(templates.read_range(db, modality, first, last), None)
        else:
            live = slots[slots["id"] > 0]
            yield Stretch(
                TemplateRows(*(live[f].copy() for f in ("id", "sample", "person"))), segment
            )


def read_enrolled(db: Transaction, modality: int) -> TemplateRows:
    """Sorted by person."""
    return TemplateRows.joined([one.rows for one in read_stretches(db, modality)]).by_person()


def count(db: Transaction, modality: int) -> int:
    return sum(len(stretch.rows.ids) for stretch in read_stretches(db, modality))


def read_sketches(
    db: Transaction, ids: Ints, segment: int | None, code_bytes: int
) -> JoinedSketches:
    """Of these templates, or their codes. `segment`, if it still exists, holds no others."""
    if segment is None or (row := _read(db, segment)) is None:
        return JoinedSketches.of(templates.read_sketches(db, ids).cut(0, code_bytes or None))
    slots, data = np.frombuffer(row[0], _SLOT), row[1]
    sizes = np.diff(slots["end"], prepend=0)
    kept = (slots["id"] > 0) & (sizes > 0)
    if sizes[~kept].any():
        cuts = np.flatnonzero(~kept)
        starts = [0, *slots["end"][cuts].tolist()]
        stops = [*(slots["end"] - sizes)[cuts].tolist(), len(data)]
        data = b"".join(memoryview(data)[a:b] for a, b in zip(starts, stops, strict=True))
    present = np.ones(len(ids), bool) if kept.sum() == len(ids) else np.isin(ids, slots["id"][kept])
    return JoinedSketches(present, data, np.cumsum(sizes[kept]))


def erase(db: Transaction, modality: int, ids: Sequence[int]) -> None:
    """Overwrite these templates' slots. A segment that is left small is merged with the next."""
    query = "SELECT id FROM segments WHERE modality = ?1 AND last >= ?2 AND first <= ?2 LIMIT 1"
    covering = {found[0] for id_ in ids for found in db.execute(query, (modality, id_))}
    for segment in sorted(covering):
        if (row := _read(db, segment)) is None:
            db.execute("DELETE FROM segments WHERE id = ?", (segment,))
            continue
        slots, data = np.frombuffer(row[0], _SLOT).copy(), bytearray(row[1])
        for at in np.flatnonzero(np.isin(slots["id"], ids)).tolist():
            start, end = slots["end"][at - 1] if at else 0, slots["end"][at]
            slots[at], data[start:end] = (0, 0, 0, end), bytes(int(end - start))
        if 4 * np.count_nonzero(slots["id"]) >= parameters.SEGMENT_TEMPLATES:
            # For a row of the same size, SQLite writes only the pages that differ.
            update = "UPDATE segments SET checksums = ?, slots = ?, sketches = ? WHERE id = ?"
            parts = slots.tobytes(), bytes(data)
            db.execute(update, (_checksums(*parts), *parts, segment))
        else:
            db.execute(
                """DELETE FROM segments WHERE id IN (SELECT id FROM segments
                   WHERE modality = ? AND last >= ? ORDER BY last LIMIT 2)""",
                (modality, row[2]),
            )


def pack(db: Transaction, modality: int, most: int) -> int:
    """Cover uncovered templates with up to `most` new segments, and return how many.

    The newest templates wait until they fill one.
    """
    size, made = parameters.SEGMENT_TEMPLATES, 0
    for segment, first, last in _ranges(db, modality):
        while segment is None and first <= last and made < most:
            if last == _NO_LAST and not templates.has_more(db, modality, first, size):
                break
            rows = templates.read_range(db, modality, first, last, limit=size + size // 2)
            full = len(rows.ids) == size + size // 2
            if last == _NO_LAST and len(rows.ids) < size:
                break
            rows = rows.take(slice(size)) if full or last == _NO_LAST else rows
            end = int(rows.ids[-1]) if full or last == _NO_LAST else last
            _add(db, modality, first, end, rows)
            first, made = end + 1, made + 1
    return made


def _add(db: Transaction, modality: int, first: int, last: int, rows: TemplateRows) -> None:
    (stop,) = db.execute("SELECT code_bytes FROM modalities WHERE id = ?", (modality,)).fetchone()
    sketches = [
        sketch or b"" for sketch in templates.read_sketches(db, rows.ids).cut(0, stop or None)
    ]
    slots = np.empty(len(rows.ids), _SLOT)
    slots["id"], slots["sample"], slots["person"] = rows.ids, rows.samples, rows.people
    slots["end"] = np.cumsum([len(sketch) for sketch in sketches])
    padding = bytes(max(parameters.PAGE_BYTES - slots.nbytes, 0))
    index, data = slots.tobytes(), b"".join(sketches)
    db.execute(
        "INSERT INTO segments VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (modality, first, last, _checksums(index, data), index, padding, data),
    )


def _ranges(db: Transaction, modality: int) -> Iterator[tuple[int | None, int, int]]:
    """Each segment with its first and last id, and the gaps between them with no segment."""
    query = "SELECT id, first, last FROM segments WHERE modality = ? ORDER BY last"
    covered = 0
    for segment, first, last in db.execute(query, (modality,)).fetchall():
        if first > covered + 1:
            yield None, covered + 1, first - 1
        yield segment, first, last
        covered = last
    yield None, covered + 1, _NO_LAST


def _slots(db: Transaction, segment: int) -> NDArray[Any] | None:
    query = "SELECT substr(checksums, 1, 8), slots FROM segments WHERE id = ?"
    stored, slots = db.execute(query, (segment,)).fetchone()
    return np.frombuffer(slots, _SLOT) if _is_sound(stored, slots) else None


def _read(db: Transaction, segment: int) -> tuple[bytes, bytes, int] | None:
    """Its slots, sketches and last id; None if it is gone or damaged."""
    query = "SELECT checksums, slots, sketches, last FROM segments WHERE id = ?"
    row = db.execute(query, (segment,)).fetchone()
    return row[1:] if row and _is_sound(*row[:3]) else None


def _is_sound(stored: bytes, *parts: bytes) -> bool:
    if all(isinstance(part, bytes) for part in parts) and stored == _checksums(*parts):
        return True
    _log.warning("a segment of the index is damaged; its templates are read one by one")
    return False


def _checksums(*parts: bytes) -> bytes:
    """Sums of 64-bit words. A CRC would add half to the time that a large gallery takes to load."""
    sums = (
        int(np.frombuffer(part, "<u8", len(part) // 8).sum()) + sum(part[len(part) // 8 * 8 :])
        for part in parts
    )
    return b"".join((total % 2**64).to_bytes(8, "little") for total in sums)
