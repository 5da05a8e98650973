"""A record's image, in a form that biofuse decodes as its writer meant."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from biofuse_containers import parameters, positions
from biofuse_containers.parts import unreadable

Polygon = Sequence[tuple[float, float]]

_JPEG = b"\xff\xd8\xff"
# WSQ, JPEG, JPEG 2000 in a box and bare, and PNG.
_SIGNATURES = (b"\xff\xa0", _JPEG, b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51", b"\x89PNG")
_LOSSLESS_FRAME, _SCAN = b"\xff\xc3", b"\xff\xda"
_AC_TABLE = re.compile(rb"(?<=\xff\xc4..)[\x10-\x13]", re.DOTALL)


def compressed(data: bytes) -> bytes:
    """Known by its own signature, since records often name the wrong compression."""
    if not data.startswith(_SIGNATURES):
        raise unreadable("its image is not WSQ, JPEG, JPEG 2000 or PNG")
    if data.startswith(_JPEG) and _is_lossless(data):
        # NIST's encoder marks its Huffman tables as AC. The JPEG standard and libjpeg want DC.
        return _AC_TABLE.sub(lambda kind: bytes([kind[0][0] & 0x0F]), data, count=4)
    return data


def _is_lossless(jpeg: bytes) -> bool:
    at = 2
    for _ in range(parameters.MOST_JPEG_SEGMENTS):
        if (marker := jpeg[at : at + 2]) in (_LOSSLESS_FRAME, _SCAN, b""):
            break
        at += 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
    return marker == _LOSSLESS_FRAME


def uncompressed(data: bytes, width: int, height: int, bits: int) -> NDArray[np.uint8]:
    """Grey of up to 16 bits a pixel, in whole bytes, or RGB of 24."""
    if not (1 <= bits <= 16 or bits == 24):
        raise unreadable(f"uncompressed images of {bits} bits a pixel are not read")
    if width * height > parameters.MOST_RAW_PIXELS:
        raise unreadable(
            f"over the limit of {parameters.MOST_RAW_PIXELS // 10**6} million uncompressed pixels"
        )
    size = (bits + 7) // 8
    if not data or len(data) != width * height * size:
        raise unreadable(
            f"its image has {len(data)} bytes, and {width} × {height} pixels of {bits} bits "
            f"take {width * height * size}"
        )
    if bits == 24:
        return np.frombuffer(data, np.uint8).reshape(height, width, 3)
    levels = np.minimum(np.arange(256**size) * 255 / (2**bits - 1), 255).round().astype(np.uint8)
    return levels[np.frombuffer(data, f">u{size}")].reshape(height, width)


def box(left: int, top: int, right: int, bottom: int) -> Polygon:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def slap_regions(
    position: int, outlines: Mapping[int, Polygon | None], width: int, height: int
) -> dict[str, Polygon | None]:
    """Of the outlines by finger position, those of this slap's fingers that cover some of it."""
    return {
        positions.FINGERS[finger]: outline
        for finger, outline in outlines.items()
        if finger in positions.SLAP_FINGERS.get(position, ())
        if outline is None or _covers_some(outline, width, height)
    }


def _covers_some(outline: Polygon, width: int, height: int) -> bool:
    """Scanners write zeros for a finger that they did not find."""
    xs, ys = [x for x, _ in outline], [y for _, y in outline]
    return len(outline) > 2 and min(xs) < min(max(xs), width) and min(ys) < min(max(ys), height)
