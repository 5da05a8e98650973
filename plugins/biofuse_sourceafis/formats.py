"""Templates from images, from WSQ, from standard minutiae records, and from SourceAFIS's own."""

from __future__ import annotations

import re
import struct
from typing import Any
from weakref import WeakKeyDictionary

import cbor2
import numpy as np
from numpy.typing import NDArray

from biofuse import Sample, SampleError
from biofuse_sourceafis import jars, parameters, ridges
from biofuse_sourceafis.java import HEAP, java_class, sourceafis
from biofuse_sourceafis.ridge_map import RidgeMap, ridge_map

SUFFIXES = (
    *(".wsq", ".cbor", ".fmr", ".ist"),
    *(".iso", ".iso2005", ".iso2011", ".ansi", ".ansi378", ".ansi2004", ".ansi2007", ".ansi2009"),
)
_WSQ, _WSQ_FRAME, _RECORD, _NATIVE = b"\xff\xa0", b"\xff\xa2", b"FMR\0", b"\xbf"
_TRAILER, _RIDGES = struct.Struct("<I4s"), b"RDG1"
_NATIVE_FIELDS = {"version", "width", "height", "positionsX", "positionsY", "directions", "types"}
# The least number that single precision rounds up to a whole turn.
_FULL_TURN = 6.28318524
_DECODED: WeakKeyDictionary[Sample, tuple[NDArray[np.uint8], float]] = WeakKeyDictionary()


def template_of(sample: Sample) -> bytes:
    if (image := image_of(sample)) is None:
        return _from_record(sample) if sample.data.startswith(_RECORD) else _native(sample.data)
    grey, dpi = image
    if warning := ridges.doubt(grey, dpi):
        sample.note(warning)
    if min(grey.shape) * 500 / dpi < 32:
        raise SampleError("too small to hold a fingerprint")
    HEAP.collect_if_due()
    options = sourceafis("FingerprintImageOptions")().dpi(float(dpi))
    decoded = sourceafis("FingerprintImage")(*grey.shape[::-1], grey.tobytes(), options)
    return bytes(sourceafis("FingerprintTemplate")(decoded).toByteArray())


def image_of(sample: Sample) -> tuple[NDArray[np.uint8], float] | None:
    """Its pixels and resolution; None if it holds minutiae and no image."""
    if sample.data.startswith((_RECORD, _NATIVE)):
        return None
    if sample not in _DECODED:
        grey, dpi = _wsq(sample) if is_wsq(sample) else (sample.grey(), sample.dpi)
        _check_size(grey.size, dpi)
        _DECODED[sample] = grey, dpi
    return _DECODED[sample]


def is_wsq(sample: Sample) -> bool:
    return sample.data.startswith(_WSQ)


def with_ridges(template: bytes, ridges: RidgeMap | None) -> bytes:
    """The refiner's template: SourceAFIS's, then any ridge map, then that map's length."""
    data = ridges.to_bytes() if ridges else b""
    return template + (data and data + _TRAILER.pack(len(data), _RIDGES))


def split_native(data: bytes) -> tuple[bytes, RidgeMap | None]:
    """The inverse of `with_ridges`."""
    if not data.endswith(_RIDGES):
        return data, None
    end = len(data) - _TRAILER.size
    start = end - _TRAILER.unpack_from(data, end)[0]
    return data[:start], RidgeMap.from_bytes(data[start:end])


def ridges_of(sample: Sample) -> RidgeMap | None:
    """From its image or, if it is one of the refiner's own templates, as that has it."""
    if image := image_of(sample):
        return ridge_map(*image)
    return split_native(sample.data)[1] if sample.data.startswith(_NATIVE) else None


def _check_size(pixels: int, dpi: float) -> None:
    if pixels / dpi**2 > parameters.MOST_SQUARE_INCHES:
        raise SampleError(
            f"at {dpi:g} dpi it is over the limit of {parameters.MOST_SQUARE_INCHES} square "
            "inches for a fingerprint; crop it, or set --dpi",
            cause="wrong_kind",
        )


def _wsq(sample: Sample) -> tuple[NDArray[np.uint8], float]:
    """By the decoder that SourceAFIS ships, once the header has shown that the image fits."""
    data, at = sample.data, len(_WSQ)
    tagged = re.search(rb"\nPPI (\d{3,4})\n", data[:2000])
    dpi = sample.given_dpi or (int(tagged[1]) if tagged and int(tagged[1]) >= 250 else 500)
    try:
        while data[at : at + 2] != _WSQ_FRAME:
            at += 2 + struct.unpack_from(">H", data, at + 2)[0]
        height, width = struct.unpack_from(">HH", data, at + 6)
        _check_size(height * width, dpi)
        stream = java_class("java.io.ByteArrayInputStream")(data)
        bitmap = java_class("org.jnbis.api.Jnbis").wsq().decode(stream).asBitmap()
        return np.frombuffer(bytes(bitmap.getPixels()), np.uint8).reshape(height, width), dpi
    except SampleError:
        raise
    except Exception:
        raise SampleError("the WSQ image is truncated or damaged", cause="unreadable") from None


def _from_record(sample: Sample) -> bytes:
    """ISO 19794-2 or ANSI 378. A record carries its own resolution."""
    try:
        fingers = sourceafis("FingerprintCompatibility").importTemplates(sample.data)
    except Exception:
        raise SampleError(
            "the minutiae record is truncated or damaged: its content does not fit its lengths",
            cause="unreadable",
        ) from None
    if not len(fingers):
        raise SampleError(
            "the minutiae record holds no finger, or is in a draft layout", cause="unreadable"
        )
    if len(fingers) > 1:
        sample.note(f"the record holds {len(fingers)} fingers; took the first")
    return bytes(fingers[0].toByteArray())


def _native(data: bytes) -> bytes:
    try:
        data = split_native(data)[0]
        fields = cbor2.loads(data)
        sound = _is_sound(fields)
    except Exception:
        sound = False
    if not sound:
        raise SampleError("not an image, nor a whole SourceAFIS template", cause="unreadable")
    if fields["version"].partition("-")[0] != jars.VERSION:
        raise SampleError(
            f"a template of another SourceAFIS version than {jars.VERSION}", cause="unreadable"
        )
    return data


def _is_sound(fields: dict[str, Any]) -> bool:
    """The checks of SourceAFIS's `PersistentTemplate`, in a twentieth of the time of loading it."""
    places, directions = fields["positionsX"] + fields["positionsY"], fields["directions"]
    sizes = [fields["width"], fields["height"]]
    return (
        fields.keys() == _NATIVE_FIELDS
        and isinstance(fields["version"], str)
        and len(fields["positionsX"]) == len(fields["positionsY"]) == len(directions)
        and len(directions) == len(fields["types"])
        and not fields["types"].strip("EB")
        and set(map(type, places + sizes)) == {int}
        and max(map(abs, places), default=0) <= 10_000
        and max(map(abs, sizes)) < 2**15
        and set(map(type, directions)) <= {float, int}
        and all(0 <= direction < _FULL_TURN for direction in directions)
    )
