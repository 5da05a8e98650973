"""The records and fields of an ANSI/NIST-ITL transaction, in its traditional encoding."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from biofuse_containers import parameters
from biofuse_containers.parts import unreadable

START = re.compile(rb"1\.0{0,8}1:\d")
_TAG = re.compile(rb"(\d{1,2})\.(\d{1,9}):")
_LENGTH = re.compile(rb"(\d{1,2})\.0{0,8}1:(\d{1,12})[\x1c\x1d]")
_NUMBER = re.compile(rb" *\d{1,9} *")
_RECORD_END, _FIELD_END, _SUBFIELD_END, _ITEM_END = b"\x1c", b"\x1d", b"\x1e", b"\x1f"
_BINARY_TYPES, _TYPES_WITH_FIELDS_IN_USE = range(3, 9), (1, 2, 9, 10, 14)
_CONTENTS, IMAGE = 3, 999


@dataclass(frozen=True)
class Record:
    """A binary record has no tags: all that follows its length is its `IMAGE` field."""

    type: int
    #: Its place in the file, from 1.
    place: int
    fields: dict[int, bytes] = field(repr=False)

    @property
    def label(self) -> str:
        return f"record {self.place}"

    def tag(self, number: int) -> str:
        return f"{self.type}.{number:03}"

    def word(self, number: int) -> bytes:
        return self.fields.get(number, b"").strip().upper()

    def number(self, number: int) -> int:
        return self.parsed(number, self.fields.get(number, b""))

    def number_or(self, number: int, default: int) -> int:
        """Of a field that may be absent or blank."""
        return self.number(number) if self.word(number) else default

    def parsed(self, number: int, item: bytes) -> int:
        """An item of that field, as a whole number."""
        if not _NUMBER.fullmatch(item):
            fault = "holds something other than a number" if item else "lacks a number"
            raise unreadable(f"field {self.tag(number)} {fault}")
        return int(item)

    def rows(self, number: int, items: int = 1) -> list[list[bytes]]:
        """A field's subfields, each filled up to so many items with empty ones."""
        rows = self.fields.get(number, b"").split(_SUBFIELD_END, parameters.MOST_SUBFIELDS)
        if len(rows) > parameters.MOST_SUBFIELDS:
            raise unreadable(
                f"field {self.tag(number)} is over the limit of {parameters.MOST_SUBFIELDS} entries"
            )
        split = (row.split(_ITEM_END, parameters.MOST_ITEMS) for row in rows if row)
        return [row + [b""] * (items - len(row)) for row in split]

    def position(self, number: int) -> int:
        """Of the finger. Where the field lists several possible ones, it is unknown."""
        codes = {self.parsed(number, row[0]) for row in self.rows(number)}
        return codes.pop() if len(codes) == 1 else 0


def read_records(data: bytes) -> tuple[list[Record], int]:
    """The records that the first one lists, and where they end."""
    first, at = _record(data, 0, 1, 1)
    if not (contents := first.rows(_CONTENTS)):
        raise unreadable("field 1.003, the list of its records, is missing")
    records = [first]
    for place, (kind, *_) in enumerate(contents[1:], 2):
        record, at = _record(data, at, first.parsed(_CONTENTS, kind), place)
        records.append(record)
    return records, at


def _record(data: bytes, start: int, kind: int, place: int) -> tuple[Record, int]:
    name = f"record {place} (type {kind})"
    if kind in _BINARY_TYPES:
        end = start + max(4, int.from_bytes(data[start : start + 4], "big"))
    elif (stated := _LENGTH.match(data, start)) and int(stated[1]) == kind:
        end = start + int(stated[2])
    elif data.find(_RECORD_END, start) < 0:
        raise unreadable(f"the transaction is truncated at {name}")
    else:
        raise unreadable(f"the transaction is damaged: {name} is not where field 1.003 puts it")
    if end > len(data):
        raise unreadable(
            f"the transaction is truncated or damaged: {name} takes {end - start} bytes, "
            f"and {len(data) - start} are left"
        )
    if kind in _BINARY_TYPES:
        return Record(kind, place, {IMAGE: data[start + 4 : end]}), end
    if not data.endswith(_RECORD_END, start, end):
        raise unreadable(
            f"the transaction is damaged: {name} does not end where its length says; "
            "was the file copied as text?"
        )
    fields = _fields(data, start, end - 1, name) if kind in _TYPES_WITH_FIELDS_IN_USE else {}
    return Record(kind, place, fields), end


def _fields(data: bytes, at: int, end: int, name: str) -> dict[int, bytes]:
    """Text without a tag, as when a separator slipped into a comment, is passed over."""
    fields: dict[int, bytes] = {}
    for _ in range(parameters.MOST_FIELDS):
        tag, stop = _TAG.match(data, at, end), data.find(_FIELD_END, at, end)
        # An image's bytes may be anything, so it always comes last.
        if stop < 0 or (tag and int(tag[2]) == IMAGE):
            stop = end
        if tag:
            fields[int(tag[2])] = data[tag.end() : stop]
        if (at := stop + 1) > end:
            return fields
    raise unreadable(f"{name} is over the limit of {parameters.MOST_FIELDS} fields")
