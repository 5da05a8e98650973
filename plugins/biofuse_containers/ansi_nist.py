"""The fingers and faces of an ANSI/NIST-ITL transaction."""

from __future__ import annotations

import re
import struct

import numpy as np
from numpy.typing import NDArray

from biofuse import Reader, Sample, SampleError
from biofuse_containers import images, positions, resolution, transaction
from biofuse_containers.parts import Parts, unreadable
from biofuse_containers.transaction import IMAGE, Record
from biofuse_containers.type_9 import add_minutiae

# Field numbers: of types 1 and 2, then of the tagged images, of type 10, and of type 14.
_RESOLUTION, _FBI_ABSENT_FINGERS = 12, 84
_IMPRESSION_ID, _WIDTH, _HEIGHT, _UNIT, _ACROSS, _DOWN, _COMPRESSION = 2, 6, 7, 8, 9, 10, 11
_SUBJECT, _COLOUR_SPACE = 3, 12
_BITS, _POSITION, _ABSENT_FINGERS, _BOXES, _POLYGONS = 12, 13, 18, 21, 25
# Amputated, and unable to print.
_ABSENT = (b"XX", b"UP")
_TYPE_4_HEADER = struct.Struct(">BB6sBHHB")
_OTHER_TYPES = {
    2: "text",
    8: "signature",
    13: "latent image",
    15: "palm",
    17: "iris",
    18: "DNA",
    19: "sole",
}
_XML_ROOT = b"NISTBiometricInformationExchangePackage"


class AnsiNist(Reader):
    """ANSI/NIST-ITL transactions: types 4 and 14, faces of type 10, and minutiae of type 9."""

    name = "ansi-nist"
    suffixes = (".an2", ".an2k", ".eft", ".nist")

    def split(self, sample: Sample) -> list[Sample] | None:
        if not transaction.START.match(sample.data):
            if sample.data.startswith((b"<", b"\xef\xbb\xbf<")) and _XML_ROOT in sample.data[:2000]:
                raise unreadable(
                    "ANSI/NIST-ITL as XML is not read; ask for the traditional encoding"
                )
            return None
        (header, *records), end = transaction.read_records(sample.data)
        if sample.data[end:].strip(b"\0\r\n\x1a\x1c "):
            sample.note(f"{len(sample.data) - end} bytes after its last record are not read")
        parts, absent = Parts(sample), _absent_in_text(records)
        with_image: set[int | None] = set()
        # Minutiae come last, when it is known which impressions have an image.
        for record in sorted(records, key=lambda record: record.type == 9):
            found = len(parts.found)
            with parts.reading(record.label):
                if record.type == 4:
                    _add_type_4(record, parts, header, absent)
                elif record.type == 14:
                    _add_type_14(record, parts, absent)
                elif record.type == 10:
                    _add_face(record, parts)
                elif record.type != 9:
                    parts.unused[_OTHER_TYPES.get(record.type, f"type {record.type}")] += 1
                elif _impression_id(record) in with_image - {None}:
                    parts.unused["minutiae whose image is used instead"] += 1
                else:
                    add_minutiae(record, parts)
            if record.type in (4, 14) and len(parts.found) > found:
                with_image.add(_impression_id(record))
        return parts.result()


def _impression_id(record: Record) -> int | None:
    """The IDC, which the records of one impression share."""
    if record.type == 4:
        return record.fields[IMAGE][0]
    try:
        return record.number(_IMPRESSION_ID)
    except SampleError:
        return None


def _add_type_4(record: Record, parts: Parts, header: Record, absent: dict[int, None]) -> None:
    data = record.fields[IMAGE]
    if len(data) < _TYPE_4_HEADER.size:
        raise unreadable("it is shorter than its header")
    _, _, possible, native, width, height, compression = _TYPE_4_HEADER.unpack_from(data)
    codes, data = set(possible) - {255}, data[_TYPE_4_HEADER.size :]
    # Some writers fill the five places for further guesses with 0, and not with 255.
    position = possible[0] if possible[0] != 255 and codes <= {possible[0], 0} else 0
    if trait := _finger_trait(position, data, parts):
        dpi = _type_4_dpi(header, native, parts.whole)
        image = (
            images.compressed(data) if compression else images.uncompressed(data, width, height, 8)
        )
        regions = images.slap_regions(position, absent, width, height)
        parts.found.append(
            parts.whole.part(image, record.label, trait=trait, dpi=dpi, regions=regions)
        )


def _type_4_dpi(header: Record, native: int, whole: Sample) -> resolution.Dpi | None:
    """The transaction's. Without that, the record's flag can still say that it is 500."""
    stated = re.fullmatch(rb"\d{1,4}(\.\d{0,6})?", header.word(_RESOLUTION))
    scale = float(stated[0]) if stated else 0
    if not scale and not native:
        return 500, 500
    return resolution.stated_dpi(whole, "field 1.012", resolution.MILLIMETRE, scale, scale)


def _add_type_14(record: Record, parts: Parts, absent: dict[int, None]) -> None:
    position = record.position(_POSITION)
    if not (trait := _finger_trait(position, record.fields.get(IMAGE, b""), parts)):
        return
    unit, across, down = (record.number_or(n, 0) for n in (_UNIT, _ACROSS, _DOWN))
    # With no unit, the two numbers are only the shape of a pixel.
    unstated = unit == resolution.NO_UNIT and across == down > 0
    field = "fields 14.008 to 14.010"
    dpi = None if unstated else resolution.stated_dpi(parts.whole, field, unit, across, down)
    image = _tagged_image(record, record.number_or(_BITS, 8))
    part = parts.whole.part(image, record.label, trait=trait, dpi=dpi)
    if unstated and not part.given_dpi:
        part.note("field 14.008 gives no resolution; set --dpi if it is not the image's own or 500")
    if position in positions.SLAPS:
        absent = absent | _absent(record, _ABSENT_FINGERS)
        try:
            outlines, size = _outlines(record), (record.number(_WIDTH), record.number(_HEIGHT))
        except SampleError as error:
            part.note(f"its fingers' outlines are not used: {error}")
            outlines, size = {}, (0, 0)
        part.regions = images.slap_regions(position, {**outlines, **absent}, *size)
    parts.found.append(part)


def _finger_trait(position: int, image: bytes, parts: Parts) -> str | None:
    """None, once the record is counted, if it is of no use."""
    trait = positions.image_trait(position, parts.whole)
    if not (trait and image):
        parts.unused[f"image of position {position}" if image else "finger without an image"] += 1
    return trait if image else None


def _outlines(record: Record) -> dict[int, images.Polygon]:
    """By finger position. A polygon is the closer fit, so it replaces a box."""
    outlines = {}
    for row in record.rows(_BOXES, 5):
        finger, left, right, top, bottom = (record.parsed(_BOXES, item) for item in row[:5])
        outlines[finger] = images.box(left, top, right, bottom)
    for row in record.rows(_POLYGONS, 2):
        finger, corners, *places = (record.parsed(_POLYGONS, item) for item in row)
        if len(places) != 2 * corners:
            raise unreadable(f"field {record.tag(_POLYGONS)} miscounts a polygon's corners")
        outlines[finger] = list(zip(places[::2], places[1::2], strict=True))
    return outlines


def _absent(record: Record, field: int) -> dict[int, None]:
    rows = record.rows(field, 2)
    return {
        int(row[0]): None for row in rows if row[1] in _ABSENT and re.fullmatch(rb"\d\d?", row[0])
    }


def _absent_in_text(records: list[Record]) -> dict[int, None]:
    """Type 4 has no field for it, so the FBI's transactions keep one in their text record."""
    text = next((record for record in records if record.type == 2), None)
    return _absent(text, _FBI_ABSENT_FINGERS) if text else {}


def _add_face(record: Record, parts: Parts) -> None:
    if record.word(_SUBJECT) != b"FACE":
        parts.unused["photo of a scar, mark, tattoo or other subject"] += 1
    elif not record.fields.get(IMAGE):
        parts.unused["face without an image"] += 1
    else:
        colours = record.word(_COLOUR_SPACE)
        if colours.endswith(b"YCC") and record.word(_COMPRESSION) == b"NONE":
            raise unreadable("uncompressed YCC images are not read")
        image = _tagged_image(record, 8 if colours == b"GRAY" else 24)
        parts.found.append(parts.whole.part(image, record.label, trait=positions.FACE))


def _tagged_image(record: Record, bits: int) -> bytes | NDArray[np.uint8]:
    data = record.fields[IMAGE]
    if record.word(_COMPRESSION) in (b"NONE", b"0"):
        return images.uncompressed(data, record.number(_WIDTH), record.number(_HEIGHT), bits)
    return images.compressed(data)
