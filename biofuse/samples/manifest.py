"""A CSV file that lists samples, in place of a folder."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from biofuse.errors import InputError
from biofuse.samples import parameters
from biofuse.samples.delimited import Delimited
from biofuse.samples.names import person_name, trait_name
from biofuse.samples.patterns import Label

SUFFIXES = (".csv", ".tsv")
_COLUMNS = {
    "path": {"path", "file", "filename", "file_name", "file_path", "filepath", "image"},
    "person": {"person", "person_id", "subject", "subject_id", "name"},
    "trait": {"trait", "finger"},
    "sample": {"sample", "impression", "attempt"},
}


def read_manifest(path: Path) -> Iterator[tuple[Label, Path]]:
    """Paths are taken from the manifest's own folder. Without a header, columns are in order."""
    table = Delimited(path, parameters.MOST_MANIFEST_BYTES, spaces=False)
    if found := table.header(_COLUMNS, ("path", "person")):
        header, places = found
        rows = (row for row in table.rows(header.line) if row.cells != header.cells)
        width = len(header.cells)
    else:
        first = next((row for row in table.head if _locate(path, row.cells[0])[1]), None)
        if first is None:
            raise InputError(f"{path} needs the header path,person,trait")
        places, width = {name: at for at, name in enumerate(_COLUMNS)}, len(_COLUMNS)
        rows = (row for row in table.rows(first.line - 1))
    for row in rows:
        if row.cells[0].startswith("#") and len(row.cells) == 1:
            continue
        if len(row.cells) > width:
            raise table.error(row, "more values than columns; quote any that holds the separator")
        cells = {name: (row.cells[at:] or [""])[0] for name, at in places.items()}
        if not (cells["path"] and cells["person"]):
            raise table.error(row, "a sample needs a path and a person")
        trait, sample = trait_name(cells.get("trait", "")), cells.get("sample")
        label = Label(person_name(cells["person"]), trait or None, sample or None)
        yield label, _locate(path, cells["path"])[0]


def _locate(manifest: Path, text: str) -> tuple[Path, bool]:
    """And whether it exists. The manifest may be from Windows, and the files from macOS."""
    plain = text.replace("\\", "/")
    for spelling in (text, *(unicodedata.normalize(form, plain) for form in ("NFC", "NFD"))):
        if os.path.isfile(manifest.parent / spelling):  # noqa: PTH113 - it never raises
            return manifest.parent / spelling, True
    return manifest.parent / plain, False
