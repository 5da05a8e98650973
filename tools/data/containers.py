"""Writers of synthetic ANSI/NIST-ITL, ISO 19794, ANSI INCITS and .xyt files."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

#: x, y downwards, degrees anticlockwise, and 1 for an ending or 2 for a bifurcation; at 500 dpi.
Minutiae = Sequence[tuple[int, int, int, int]]
#: A field: bytes, one value, or subfields of items.
Value = bytes | str | int | Sequence[Sequence[str | int]]
#: A record's type and bytes.
Record = tuple[int, bytes]

MINUTIAE_EDITIONS = ("iso2005", "iso2011", "ansi2004", "ansi2009")
IMAGE_EDITIONS = ("iso2005", "iso2011", "ansi2004")
TYPE_9_LAYOUTS = ("legacy", "m1", "efs")
# The 2011 editions' date, device and one quality; and one certificate.
_CAPTURE = struct.pack(">H5BH5xB5x", 2020, 1, 2, 3, 4, 5, 6, 1)
_CERTIFICATE = b"\1\0\1\1"


def framed(kind: int, fields: bytes) -> Record:
    """A tagged record of the fields that follow its length."""
    length = len(f"{kind}.001:") + 8 + len(fields) + 2
    return kind, f"{kind}.001:{length:08}\x1d".encode() + fields + b"\x1c"


def tagged(kind: int, fields: Mapping[int, Value]) -> Record:
    tags = (f"{kind}.{number:03}:".encode() + _field(fields[number]) for number in sorted(fields))
    return framed(kind, b"\x1d".join(tags))


def _field(value: Value) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, str | int):
        return str(value).encode()
    return "\x1e".join("\x1f".join(map(str, items)) for items in value).encode()


def transaction(*records: Record, resolution: str = "19.69") -> bytes:
    contents = [(1, len(records)), *((kind, place) for place, (kind, _) in enumerate(records))]
    header = tagged(1, {2: "0500", 3: contents, 4: "TEST", 11: resolution, 12: resolution})
    return b"".join(data for _, data in (header, *records))


@dataclass(frozen=True)
class Picture:
    data: bytes
    width: int
    height: int
    raw: bool = False
    bits: int = 8


def type_4(picture: Picture, position: int, *, idc: int = 1, native: bool = False) -> Record:
    header = struct.pack(">I3B5sB", 18 + len(picture.data), idc, 0, position, b"\xff" * 5, native)
    size = struct.pack(">HHB", picture.width, picture.height, not picture.raw)
    return 4, header + size + picture.data


def type_14(picture: Picture, position: int, more: Mapping[int, Value] | None = None) -> Record:
    own: dict[int, Value] = {8: 1, 9: 500, 10: 500, 12: picture.bits, 13: position}
    return tagged(14, {**_image_fields(picture), **own, **(more or {})})


def type_10(picture: Picture, subject: str = "FACE") -> Record:
    colours = "SRGB" if picture.bits == 24 else "GRAY"
    return tagged(10, {**_image_fields(picture), 3: subject, 8: 0, 9: 1, 10: 1, 12: colours})


def _image_fields(picture: Picture) -> dict[int, Value]:
    compression = "NONE" if picture.raw else "PNG"
    return {2: 1, 6: picture.width, 7: picture.height, 11: compression, 999: picture.data}


def type_9(
    minutiae: Minutiae, position: int, layout: str, more: Mapping[int, Value] | None = None
) -> Record:
    """The legacy and EFS layouts measure in 0.01 mm, and the legacy one from the bottom."""
    numbered = list(enumerate(minutiae, 1))
    metric = [(round(x * 5.08), round(y * 5.08), angle, kind) for x, y, angle, kind in minutiae]
    fields: dict[int, Value]
    if layout == "m1":
        m1 = [(n, x, y, angle // 2, kind, 50) for n, (x, y, angle, kind) in numbered]
        fields = {130: 2, 131: 197, 132: 197, 134: position, 137: m1}
    elif layout == "efs":
        fields = {302: position, 331: [(x, y, angle, " EB"[kind]) for x, y, angle, kind in metric]}
    else:
        legacy = [
            (f"{n:03}", f"{x:04}{9999 - y:04}{(angle + 180) % 360:03}", "00", " AB"[kind])
            for n, (x, y, angle, kind) in enumerate(metric, 1)
        ]
        fields = {6: position, 12: legacy}
    return tagged(9, {2: 1, 3: 0, **fields, **(more or {})})


def minutiae_record(
    edition: str,
    fingers: Sequence[tuple[int, Minutiae]],
    *,
    resolution: tuple[int, int] = (197, 197),
    extended: bytes = b"",
) -> bytes:
    """ISO 19794-2 or ANSI 378, of fingers by position. `resolution` is in pixels a centimetre."""
    size, scale = struct.pack(">HH", 1000, 1000), struct.pack(">HH", *resolution)
    steps = 256 if edition.startswith("iso") else 180
    extension = extended and struct.pack(">HH", 0x0101, 4 + len(extended)) + extended
    views = b""
    for position, minutiae in fingers:
        body = bytes([len(minutiae)]) + b"".join(
            struct.pack(">HHBB", kind << 14 | x, y, round(angle * steps / 360) % steps, 50)
            for x, y, angle, kind in minutiae
        )
        body += struct.pack(">H", len(extension)) + extension
        if edition == "iso2011":
            head = _CAPTURE + _CERTIFICATE + bytes([position, 0]) + scale + b"\0" + size + b"\x60"
            views += _block(head + body)
        elif edition == "ansi2009":
            views += struct.pack(">B2xB4x", position, 50) + size + scale + body
        else:
            views += bytes([position, 0, 50]) + body
    if edition == "iso2011":
        return _with_length(b"FMR\x00030\0", 4, struct.pack(">HB", len(fingers), 1) + views)
    views = bytes([len(fingers), 0]) + views
    if edition == "ansi2009":
        return _with_length(b"FMR\x00030\0", 4, b"\1\3" + bytes(5) + views)
    if edition == "iso2005":
        return _with_length(b"FMR\0 20\0", 4, bytes(2) + size + scale + views)
    body = b"\1\3" + bytes(4) + size + scale + views
    return _with_length(b"FMR\0 20\0", 2 if 10 + len(body) < 2**16 else 6, body)


def finger_record(
    edition: str,
    fingers: Sequence[tuple[int, Picture]],
    *,
    resolution: tuple[int, int, int] = (1, 500, 500),
    extended: bytes = b"",
) -> bytes:
    """ISO 19794-4 or ANSI 381. `resolution` is the unit (1 inch, 2 centimetre), across and down."""
    unit, *scale = resolution
    views = b""
    for position, one in fingers:
        form = struct.pack(">B4H2B", unit, *scale, *scale, one.bits, 0 if one.raw else 6)
        size = struct.pack(">HH", one.width, one.height)
        if edition == "iso2011":
            head = _CAPTURE + _CERTIFICATE + bytes([position, 0]) + form + b"\0" + size
            views += _block(head + struct.pack(">I", len(one.data)) + one.data + extended)
        else:
            views += _block(bytes([position, 1, 1, 50, 0]) + size + b"\0" + one.data)
    if edition == "iso2011":
        return _with_length(b"FIR\x00020\0", 4, struct.pack(">HBB", len(fingers), 1, 1) + views)
    product = b"\1\3\0\0" if edition == "ansi2004" else b""
    header = product + struct.pack(">HHB", 0, 31, len(fingers)) + form + bytes(2)
    return _with_length(b"FIR\x00010\0", 6, header + views)


def slap_data(corners: Mapping[int, Sequence[int]], absent: Sequence[int]) -> bytes:
    """A finger record's extended data: each finger's x, y, x, y..., and the amputated ones."""
    segments = struct.pack(">9xB", len(corners)) + b"".join(
        struct.pack(f">3B{len(places)}Hx", finger, 50, len(places) // 2, *places)
        for finger, places in corners.items()
    )
    marks = bytes([len(absent), *(byte for finger in absent for byte in (finger, 1))])
    blocks = enumerate((segments, marks), 1)
    return b"".join(struct.pack(">HH", kind, 4 + len(block)) + block for kind, block in blocks)


def face_record(edition: str, faces: Sequence[Picture], landmarks: int = 2) -> bytes:
    """ISO 19794-5."""
    count, points = struct.pack(">H", landmarks), bytes(8 * landmarks)
    views = b""
    for one in faces:
        kind = struct.pack(">BBHH", 1, 0, one.width, one.height)
        if edition == "iso2011":
            head = _CAPTURE + count + bytes(15) + points + kind + bytes(5)
            views += _block(head + struct.pack(">I", len(one.data)) + one.data)
        else:
            views += _block(count + bytes(14) + points + kind + bytes(6) + one.data)
    if edition == "iso2011":
        return _with_length(b"FAC\x00030\0", 4, struct.pack(">H3x", len(faces)) + views)
    return _with_length(b"FAC\x00010\0", 4, struct.pack(">H", len(faces)) + views)


def xyt(minutiae: Minutiae, *, m1: bool = False) -> bytes:
    """As mindtct writes it, in its 32 directions, with or without its option -m1."""
    lines = []
    for x, y, angle, _ in minutiae:
        angle = (90 - int(round((90 - angle) % 360 / 11.25) * 11.25 + 0.5)) % 360
        place = f"{x} {y} {angle // 2}" if m1 else f"{x} {2000 - y} {(angle + 180) % 360}"
        lines.append(f"{place} 50\n")
    return "".join(lines).encode()


def lossless_jpeg(rows: Sequence[Sequence[int]], table_class: int = 1) -> bytes:
    """8-bit grey, each pixel predicted by the one before. NIST marks its table as class 1."""
    bits = ""
    for y, row in enumerate(rows):
        for x, value in enumerate(row):
            change = value - (row[x - 1] if x else rows[y - 1][0] if y else 128)
            size = abs(change).bit_length()
            bits += f"{size:04b}" + (
                f"{change - (change < 0) & 2**size - 1:0{size}b}" if size else ""
            )
    bits += "1" * (-len(bits) % 8)
    segments = {
        0xC3: struct.pack(">BHH4B", 8, len(rows), len(rows[0]), 1, 0, 0x11, 0),
        0xC4: bytes([table_class << 4, 0, 0, 0, 9, *bytes(12), *range(9)]),
        0xDA: bytes([1, 0, 0, 1, 0, 0]),
    }
    head = b"".join(struct.pack(">BBH", 255, m, 2 + len(s)) + s for m, s in segments.items())
    scan = int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")
    return b"\xff\xd8" + head + scan + b"\xff\xd9"


def _block(body: bytes) -> bytes:
    return _with_length(b"", 4, body)


def _with_length(signature: bytes, size: int, body: bytes) -> bytes:
    return signature + (len(signature) + size + len(body)).to_bytes(size, "big") + body
