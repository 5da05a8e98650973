"""The fingers of an ISO 19794-2 or ANSI 378 record, each as a record of the same edition."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from biofuse import Reader, Sample
from biofuse_containers import positions
from biofuse_containers.cursor import Cursor
from biofuse_containers.parts import Parts

_NAME, _SIGNATURE_SIZE = "minutiae record", 8
_FIRST_EDITIONS, _LATER_EDITIONS = b"FMR\0 20\0", (b"FMR\x00030\0", b"FMR\x00035\0")
_ISO_2011_HEADER_SIZE, _LEAST_ISO_2011_FINGER = 15, 34
_NO_EXTENDED_DATA = b"\0\0"


class _Layout(NamedTuple):
    """Sizes in bytes. The header ends with the count of fingers and a spare byte."""

    length: int
    header: int
    #: Up to the count of its minutiae.
    finger_header: int


_ISO_2005, _ANSI_2009 = _Layout(4, 24, 3), _Layout(4, 21, 16)
_ANSI_2004, _LONG_ANSI_2004 = _Layout(2, 26, 3), _Layout(6, 30, 3)


class MinutiaeRecords(Reader):
    """ISO 19794-2 and ANSI 378 records with several fingers."""

    name = "minutiae-records"
    suffixes = (
        *(".fmr", ".ist", ".iso", ".iso2005", ".iso2011"),
        *(".ansi", ".ansi378", ".ansi2004", ".ansi2007", ".ansi2009"),
    )

    def split(self, sample: Sample) -> list[Sample] | None:
        """A record of one finger stays whole, and so keeps the digest that galleries know."""
        data = sample.data
        if data.startswith(_FIRST_EDITIONS):
            layout: _Layout | None = _first_edition(data)
        elif data.startswith(_LATER_EDITIONS):
            layout = None if _is_iso_2011(data) else _ANSI_2009
        else:
            return None
        stated = data[layout.header - 2 : layout.header - 1] if layout else data[12:14]
        if (count := int.from_bytes(stated, "big")) < 2:
            return None
        parts = Parts(sample)
        fingers = _fingers(data, layout, count) if layout else _iso_2011_fingers(data, count)
        for place, (position, record) in enumerate(fingers, 1):
            with parts.reading(label := f"finger {place}"):
                if trait := positions.finger_trait(position, sample):
                    parts.found.append(sample.part(record, label, trait=trait))
                else:
                    parts.unused[f"minutiae of position {position}"] += 1
        return parts.result()


def _first_edition(data: bytes) -> _Layout:
    """ISO's length has four bytes. ANSI's has two, or two zeros and then four."""
    high, low = int.from_bytes(data[8:10], "big"), int.from_bytes(data[10:12], "big")
    if high >= _ANSI_2004.header:
        return _ANSI_2004
    return _ISO_2005 if high or low >= _ISO_2005.header else _LONG_ANSI_2004


def _is_iso_2011(data: bytes) -> bool:
    """It shares its signature with ANSI's of 2009, but its fingers' lengths add up to its own."""
    at, total = _ISO_2011_HEADER_SIZE, int.from_bytes(data[8:12], "big")
    for _ in range(int.from_bytes(data[12:14], "big")):
        if (length := int.from_bytes(data[at : at + 4], "big")) < _LEAST_ISO_2011_FINGER:
            return False
        at += length
    return at == total


def _fingers(data: bytes, layout: _Layout, count: int) -> Iterator[tuple[int, bytes]]:
    """Each one's position and record. Extended data, which no matcher here reads, is dropped."""
    cursor = Cursor(data, _NAME, layout.header - 2)
    cursor.take(2)
    shared = data[_SIGNATURE_SIZE + layout.length : layout.header - 2] + b"\1\0"
    # One finger never needs ANSI's long length.
    length_size = _ANSI_2004.length if layout is _LONG_ANSI_2004 else layout.length
    for _ in range(count):
        head = cursor.take(layout.finger_header + 1)
        body = shared + head + cursor.take(6 * head[-1]) + _NO_EXTENDED_DATA
        cursor.take(cursor.number(2))
        length = (_SIGNATURE_SIZE + length_size + len(body)).to_bytes(length_size, "big")
        yield head[0], data[:_SIGNATURE_SIZE] + length + body


def _iso_2011_fingers(data: bytes, count: int) -> Iterator[tuple[int, bytes]]:
    cursor = Cursor(data, _NAME, _ISO_2011_HEADER_SIZE - 1)
    certified = cursor.number(1)
    for _ in range(count):
        finger = cursor.block()
        finger.skip_capture_header(certified)
        length = 4 + len(finger.data)
        header = struct.pack(">IHBI", _ISO_2011_HEADER_SIZE + length, 1, certified, length)
        yield finger.number(1), data[:_SIGNATURE_SIZE] + header + finger.data
