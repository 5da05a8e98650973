"""The minutiae of an ANSI/NIST-ITL type 9 record, in each of its three open layouts."""

from __future__ import annotations

import re

from biofuse import Sample
from biofuse_containers import positions, resolution
from biofuse_containers.minutiae import BIFURCATION, ENDING, OTHER, Minutia, minutiae_part
from biofuse_containers.parts import Parts, unreadable
from biofuse_containers.transaction import Record

_EFS, _M1, _LEGACY = 331, 137, 12
_POSITION_FIELDS = {_EFS: 302, _M1: 134, _LEGACY: 6}
_M1_UNIT, _M1_ACROSS, _M1_DOWN = 130, 131, 132
_IMPRESSION, _EFS_MIRRORED = 3, 315
# Impression types of latent fingers, palms and soles, and of unknown latents.
_LATENT = {*range(4, 8), *range(12, 16), *range(32, 40)}
_EFS_KINDS = {b"E": ENDING, b"B": BIFURCATION}
_M1_KINDS = {b"1": ENDING, b"2": BIFURCATION}
_LEGACY_KINDS = {b"A": ENDING, b"B": BIFURCATION}
_LEGACY_PLACE = re.compile(rb"(\d{4})(\d{4})(\d{3})")


def add_minutiae(record: Record, parts: Parts) -> None:
    layout = next((field for field in _POSITION_FIELDS if record.fields.get(field)), None)
    if layout is None:
        parts.unused["type 9 without minutiae in an open layout"] += 1
        return
    if record.number_or(_IMPRESSION, 0) in _LATENT:
        parts.unused["minutiae of a latent"] += 1
        return
    position = record.position(_POSITION_FIELDS[layout])
    if not (trait := positions.finger_trait(position, parts.whole)):
        parts.unused[f"minutiae of position {position}"] += 1
    elif layout == _M1:
        dpi = _m1_dpi(record, parts.whole)
        parts.found.append(minutiae_part(parts.whole, _m1(record), record.label, trait, dpi))
    else:
        # These layouts measure in 0.01 mm. A matcher will read the part at the user's resolution,
        # so it is written at that one.
        dots = parts.whole.given_dpi or 500
        minutiae = (_efs if layout == _EFS else _legacy)(record, dots / 2540)
        reversal = record.word(_EFS_MIRRORED) if layout == _EFS else b""
        if reversal == b"L":
            minutiae = [one._replace(x=-one.x, degrees=180 - one.degrees) for one in minutiae]
        part = minutiae_part(parts.whole, minutiae, record.label, trait, (dots, dots))
        if reversal not in (b"", b"L"):
            part.note("field 9.315 says that it may be mirrored; it is used as it stands")
        parts.found.append(part)


def _efs(record: Record, scale: float) -> list[Minutia]:
    minutiae = []
    for row in record.rows(_EFS, 4):
        x, y, degrees = (record.parsed(_EFS, item) for item in row[:3])
        minutiae.append(Minutia(x * scale, y * scale, degrees, _EFS_KINDS.get(row[3], OTHER)))
    return minutiae


def _m1(record: Record) -> list[Minutia]:
    minutiae = []
    for row in record.rows(_M1, 5):
        x, y, steps = (record.parsed(_M1, item) for item in row[1:4])
        minutiae.append(Minutia(x, y, 2 * steps, _M1_KINDS.get(row[4], OTHER)))
    return minutiae


def _m1_dpi(record: Record, whole: Sample) -> resolution.Dpi | None:
    stated = (record.number_or(n, 0) for n in (_M1_UNIT, _M1_ACROSS, _M1_DOWN))
    return resolution.stated_dpi(whole, "fields 9.130 to 9.132", *stated)


def _legacy(record: Record, scale: float) -> list[Minutia]:
    minutiae = []
    for row in record.rows(_LEGACY, 4):
        if not (place := _LEGACY_PLACE.fullmatch(row[1])):
            raise unreadable("field 9.012 has a minutia whose place is not 11 digits")
        x, y, degrees = map(int, place.groups())
        kind = _LEGACY_KINDS.get(row[3], OTHER)
        minutiae.append(Minutia.from_nist(x * scale, y * scale, degrees, kind))
    return minutiae
