"""A table of people, whose columns put them into groups."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from biofuse.errors import InputError
from biofuse.samples import parameters
from biofuse.samples.delimited import Delimited, Frame, Row


def read_groups(
    source: str | os.PathLike[str] | Frame, column: str, people: Sequence[str]
) -> dict[str, str]:
    """The group of each of `people` who has one. The table's first column is the person."""
    source = source if isinstance(source, Frame) else Path(source)
    table = Delimited(source, parameters.MOST_MANIFEST_BYTES, spaces=False)
    wanted = Row(0, [column]).as_titles()
    header = next((row for row in table.head if wanted[0] in row.as_titles()[1:]), None)
    if header is None:
        first = next((row for row in table.head if len(row.cells) > 1), table.head[0])
        raise InputError(
            f"{table.path} has no column {column} after the person's; "
            f"its first row has {', '.join(first.cells)}"
        )
    if header.as_titles()[1:].count(wanted[0]) > 1:
        raise table.error(header, f"two columns are titled {column}; keep one")
    at, known = header.as_titles().index(wanted[0], 1), set(people)
    loosely: dict[str, list[str]] = {}
    for person in people:
        loosely.setdefault(_plain(person), []).append(person)
    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for row in table.rows(header.line):
        if not (value := (row.cells[at:] or [""])[0]):
            continue
        meant = [row.cells[0]] if row.cells[0] in known else loosely.get(_plain(row.cells[0]), [])
        if len(meant) > 1:
            raise table.error(row, f"{row.cells[0]} could be {' or '.join(meant)}")
        for person in meant:
            group = spellings.setdefault(_folded(value), value)
            if groups.setdefault(person, group) != group:
                raise table.error(row, f"{person} is in both {groups[person]} and {group}")
    if not groups:
        raise InputError(
            f"{table.path} gives nobody's {column}; its first column must have ids such as "
            f"{people[0]}"
        )
    return groups


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _plain(person: str) -> str:
    """A spreadsheet drops a number's leading zeros."""
    return person.lstrip("0") if person.isdecimal() else _folded(person)
