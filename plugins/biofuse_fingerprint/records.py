"""Writing one finger's minutiae as an ISO 19794-2:2005 or an ANSI 378-2004 record."""

from __future__ import annotations

import math
import struct

from biofuse import Minutiae
from biofuse_fingerprint.traits import FINGERS

# 500 dpi, as both standards write it.
_PIXELS_A_CM = 197
_MOST_MINUTIAE, _LARGEST_COORDINATE = 255, 2**14 - 1
_TYPES = {"E": 1, "B": 2}
# Steps in a whole turn.
_ANGLE_STEPS = {"iso": 256, "ansi": 180}
_QUALITY_PLACE = {"iso": 26, "ansi": 28}
# The CBEFF product owner that is assigned to "vendor unknown".
_UNKNOWN_VENDOR = 0x0103
_POSITIONS = {
    name: position
    for position, finger in enumerate(FINGERS, 1)
    for name in (finger.name, *finger.aliases)
}


def minutiae_record(found: Minutiae, standard: str, trait: str) -> bytes | None:
    """The impression's type is left at 0, and so is a minutia's quality where it is unknown."""
    if (steps := _ANGLE_STEPS.get(standard)) is None:
        return None
    qualities = found.confidences or bytes(len(found.types))
    columns = found.types, found.x, found.y, found.directions, qualities
    kept = [
        (kind, x, y, direction, quality)
        for kind, x, y, direction, quality in zip(*columns, strict=True)
        if 0 <= x <= _LARGEST_COORDINATE and 0 <= y <= _LARGEST_COORDINATE
    ][:_MOST_MINUTIAE]
    minutiae = [
        # The standards measure angles anticlockwise.
        struct.pack(
            ">HHBB", _TYPES[kind] << 14 | x, y, _angle(-direction, standard, steps), quality
        )
        for kind, x, y, direction, quality in kept
    ]
    position = _POSITIONS.get(trait, 0)
    # A minutia may lie just past the image's edge, and a strict reader refuses such a record.
    size = (
        max([1, abs(found.width), *(x + 1 for _, x, *_ in kept)]),
        max([1, abs(found.height), *(y + 1 for _, _, y, *_ in kept)]),
    )
    body = (
        struct.pack(">5H2B", 0, *size, _PIXELS_A_CM, _PIXELS_A_CM, 1, 0)
        + struct.pack(">4B", position, 0, 0, len(minutiae))
        + b"".join(minutiae)
        + struct.pack(">H", 0)
    )
    if standard == "iso":
        return b"FMR\0 20\0" + struct.pack(">I", 12 + len(body)) + body
    return b"FMR\0 20\0" + struct.pack(">3H", 14 + len(body), _UNKNOWN_VENDOR, 0) + body


def with_quality(record: bytes, standard: str, quality: int) -> bytes:
    """The finger's, from 0 to 100."""
    place = _QUALITY_PLACE[standard]
    return record[:place] + bytes([quality]) + record[place + 1 :]


def _angle(radians: float, standard: str, steps: int) -> int:
    """ANSI 378 rounds up, and ISO 19794-2 to the nearest step."""
    exact = radians % math.tau / math.tau * steps
    return (math.ceil(round(exact, 4)) if standard == "ansi" else round(exact)) % steps
