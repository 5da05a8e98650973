"""The images of ISO 19794-4 and ANSI 381 finger records, and of ISO 19794-5 face records."""

from __future__ import annotations

from typing import NamedTuple

from biofuse import Reader, Sample, SampleError
from biofuse_containers import images, parameters, positions, resolution
from biofuse_containers.cursor import Cursor
from biofuse_containers.parts import Parts, unreadable

_FINGERS, _FACES = b"FIR\0", b"FAC\0"
_RAW, _PACKED = 0, 1
# The kinds of a finger's extended data.
_SEGMENTS, _ABSENT_FINGERS = 1, 2
_NO_SEGMENTS_FOUND = 255


class ImageRecords(Reader):
    """ISO 19794-4 and ANSI 381 finger images, and ISO 19794-5 faces."""

    name = "image-records"
    suffixes = (".fir", ".fac", ".ansi381", ".iso", ".iso2005", ".iso2011")

    def split(self, sample: Sample) -> list[Sample] | None:
        if not sample.data.startswith((_FINGERS, _FACES)):
            return None
        name = "finger image record" if sample.data.startswith(_FINGERS) else "face record"
        cursor, parts = Cursor(sample.data, name), Parts(sample)
        if not (read := _EDITIONS.get(cursor.take(8))):
            raise unreadable(
                f"the {name} is of an edition that is not read: not 2004, 2005 or 2011"
            )
        read(cursor, parts)
        return parts.result()


class _Format(NamedTuple):
    """Of a finger image, in the order of its fields."""

    unit: int
    across: int
    down: int
    bits: int
    compression: int


def _read_format(cursor: Cursor) -> _Format:
    # The scanner's own resolution is skipped.
    return _Format(*cursor.numbers("B4xHHBB"))


def _fingers_2005(cursor: Cursor, parts: Parts) -> None:
    """ANSI 381-2004 differs only by a product's number in the header."""
    length = cursor.number(6)
    cursor = Cursor(cursor.take(length - cursor.at), cursor.name)
    # Where ISO's first finger has its length, ANSI's header has the bits a pixel, which are never
    # 0, and would make that length 16 MB for each.
    is_iso = 0 < int.from_bytes(cursor.data[18:22], "big") <= len(cursor.data) - 18
    cursor.take(5 if is_iso else 9)
    shared = _read_format(cursor)
    cursor.take(2)
    # The header counts fingers, and each may have several views.
    for place in range(1, parameters.MOST_SAMPLES + 1):
        if not cursor.left:
            return
        view = cursor.block()
        position, width, height = view.numbers("B4xHHx")
        with parts.reading(label := f"image {place}"):
            _add_finger(parts, label, position, shared, (width, height), view.take(view.left))
    if cursor.left:
        raise unreadable(f"over the limit of {parameters.MOST_SAMPLES} samples a file")


def _fingers_2011(cursor: Cursor, parts: Parts) -> None:
    count, certified = cursor.numbers("4xHBx")
    for place in range(1, count + 1):
        view = cursor.block()
        with parts.reading(label := f"image {place}"):
            view.skip_capture_header(certified)
            (position,), form = view.numbers("Bx"), _read_format(view)
            width, height, size = view.numbers("xHHI")
            part = _add_finger(parts, label, position, form, (width, height), view.take(size))
            if part and position in positions.SLAPS:
                try:
                    part.regions = images.slap_regions(position, _outlines(view), width, height)
                except SampleError as error:
                    part.note(f"its fingers' outlines are not used: {error}")


def _add_finger(
    parts: Parts, label: str, position: int, form: _Format, size: tuple[int, int], data: bytes
) -> Sample | None:
    if not (trait := positions.image_trait(position, parts.whole)):
        parts.unused[f"image of position {position}"] += 1
        return None
    field = "the image sampling rate"
    dpi = resolution.stated_dpi(parts.whole, field, form.unit, form.across, form.down)
    if form.compression == _PACKED and form.bits % 8:
        raise unreadable(f"bit-packed images of {form.bits} bits a pixel are not read")
    raw = form.compression in (_RAW, _PACKED)
    image = images.uncompressed(data, *size, form.bits) if raw else images.compressed(data)
    parts.found.append(parts.whole.part(image, label, trait=trait, dpi=dpi))
    return parts.found[-1]


def _outlines(extended: Cursor) -> dict[int, images.Polygon | None]:
    """By finger position, from a slap's extended data."""
    blocks: dict[int, bytes] = {}
    for _ in range(parameters.MOST_FIELDS):
        if extended.left:
            kind, length = extended.numbers("HH")
            blocks[kind] = extended.take(length - 4)
    outlines: dict[int, images.Polygon | None] = {}
    if _SEGMENTS in blocks:
        block = Cursor(blocks[_SEGMENTS], extended.name)
        for _ in range(block.numbers("9xB")[0] % _NO_SEGMENTS_FOUND):
            finger, corners = block.numbers("BxB")
            # The finger's angle follows its corners.
            places = block.numbers(f"{2 * corners}Hx")
            polygon = list(zip(places[::2], places[1::2], strict=True))
            outlines[finger] = images.box(*places) if corners == 2 else polygon
    if _ABSENT_FINGERS in blocks:
        block = Cursor(blocks[_ABSENT_FINGERS], extended.name)
        outlines |= dict.fromkeys(block.take(2 * block.number(1))[::2])
    return outlines


def _faces_2005(cursor: Cursor, parts: Parts) -> None:
    for place in range(1, cursor.numbers("4xH")[0] + 1):
        face = cursor.block()
        with parts.reading(label := f"image {place}"):
            # The person and the pose, 8 bytes for each landmark, and the image's description.
            face.take(8 * face.number(2) + 14 + 12)
            _add_face(parts, label, face.take(face.left))


def _faces_2011(cursor: Cursor, parts: Parts) -> None:
    count, certified = cursor.numbers("4xHB2x")
    for place in range(1, count + 1):
        face = cursor.block()
        with parts.reading(label := f"image {place}"):
            face.skip_capture_header(certified)
            face.take(8 * face.number(2) + 15 + 11)
            _add_face(parts, label, face.take(face.number(4)))


def _add_face(parts: Parts, label: str, data: bytes) -> None:
    parts.found.append(parts.whole.part(images.compressed(data), label, trait=positions.FACE))


_EDITIONS = {
    _FINGERS + b"010\0": _fingers_2005,
    _FINGERS + b"020\0": _fingers_2011,
    _FACES + b"010\0": _faces_2005,
    _FACES + b"030\0": _faces_2011,
}
