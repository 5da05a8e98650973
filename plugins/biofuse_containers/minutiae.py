"""Minutiae from any source as one finger's ISO 19794-2:2005 record, which matchers read."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import NamedTuple

from biofuse import Sample
from biofuse_containers.parts import unreadable
from biofuse_containers.resolution import Dpi

OTHER, ENDING, BIFURCATION = 0, 1, 2
_MOST_MINUTIAE, _LARGEST_COORDINATE = 255, 2**14 - 1


class Minutia(NamedTuple):
    """In pixels, with y downwards. The angle is anticlockwise, and points along an ending ridge."""

    x: float
    y: float
    degrees: float
    kind: int = OTHER

    @classmethod
    def from_nist(cls, x: float, y: float, degrees: float, kind: int = OTHER) -> Minutia:
        """NIST's older convention has y upwards, and angles that point the opposite way."""
        return cls(x, -y, degrees + 180, kind)


def minutiae_part(
    whole: Sample,
    minutiae: Sequence[Minutia],
    label: str,
    trait: str | None,
    dpi: Dpi | None = None,
) -> Sample:
    if not minutiae:
        raise unreadable("it lists no minutiae")
    part = whole.part(_record(minutiae[:_MOST_MINUTIAE], dpi or (500, 500)), label, trait=trait)
    if len(minutiae) > _MOST_MINUTIAE:
        part.note(f"only the first {_MOST_MINUTIAE} of its {len(minutiae)} minutiae are used")
    return part


def _record(minutiae: Sequence[Minutia], dpi: Dpi) -> bytes:
    """Few sources give the image's size, so the record's image is the box around the minutiae."""
    left, top = min(one.x for one in minutiae), min(one.y for one in minutiae)
    xs, ys = [round(one.x - left) for one in minutiae], [round(one.y - top) for one in minutiae]
    if max(*xs, *ys) > _LARGEST_COORDINATE:
        raise unreadable(f"its minutiae lie over {_LARGEST_COORDINATE} pixels apart")
    body = (
        struct.pack(">3H", 0, max(xs) + 1, max(ys) + 1)
        + struct.pack(">2H2B", *(round(dots / 2.54) for dots in dpi), 1, 0)
        + struct.pack(">4B", 0, 0, 0, len(minutiae))
        + b"".join(
            struct.pack(">HHBB", one.kind << 14 | x, y, round(one.degrees * 256 / 360) % 256, 0)
            for one, x, y in zip(minutiae, xs, ys, strict=True)
        )
        + struct.pack(">H", 0)
    )
    return b"FMR\0 20\0" + struct.pack(">I", 12 + len(body)) + body
