"""Templates from images, from WSQ, from standard minutiae records, and from SourceAFIS's own."""

from __future__ import annotations

import re
import struct

import cbor2
import numpy as np
from numpy.typing import NDArray

from biofuse import Sample, SampleError
from biofuse_sourceafis import jars, parameters, ridges
from biofuse_sourceafis.java import java_class, sourceafis

SUFFIXES = (
    *(".wsq", ".cbor", ".fmr", ".ist"),
    *(".iso", ".iso2005", ".iso2011", ".ansi", ".ansi378", ".ansi2004", ".ansi2007", ".ansi2009"),
)
_WSQ, _WSQ_FRAME = b"\xff\xa0", b"\xff\xa2"


def template_of(sample: Sample) -> bytes:
    if sample.data.startswith(b"FMR\0"):
        return _from_record(sample)
    if sample.data.startswith(b"\xbf"):
        return _native(sample.data)
    grey, dpi = _wsq(sample) if sample.data.startswith(_WSQ) else (sample.grey(), sample.dpi)
    _check_size(grey.size, dpi)
    if warning := ridges.doubt(grey, dpi):
        sample.note(warning)
    if min(grey.shape) * 500 / dpi < 32:
        raise SampleError("too small to hold a fingerprint")
    options = sourceafis("FingerprintImageOptions")().dpi(float(dpi))
    image = sourceafis("FingerprintImage")(*grey.shape[::-1], grey.tobytes(), options)
    return bytes(sourceafis("FingerprintTemplate")(image).toByteArray())


def _check_size(pixels: int, dpi: float) -> None:
    if pixels / dpi**2 > parameters.MOST_SQUARE_INCHES:
        raise SampleError(
            f"at {dpi:g} dpi it is over the limit of {parameters.MOST_SQUARE_INCHES} square "
            "inches for a fingerprint; crop it, or set --dpi"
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
        raise SampleError("the WSQ image is truncated or damaged") from None


def _from_record(sample: Sample) -> bytes:
    """ISO 19794-2 or ANSI 378. A record carries its own resolution."""
    try:
        fingers = sourceafis("FingerprintCompatibility").importTemplates(sample.data)
    except Exception:
        raise SampleError(
            "the minutiae record is truncated or damaged: its content does not fit its lengths"
        ) from None
    if not len(fingers):
        raise SampleError("the minutiae record holds no finger, or is in a draft layout")
    if len(fingers) > 1:
        sample.note(f"the record holds {len(fingers)} fingers; took the first")
    return bytes(fingers[0].toByteArray())


def _native(data: bytes) -> bytes:
    try:
        version = str(cbor2.loads(data)["version"])
        sourceafis("FingerprintTemplate")(data)
    except Exception:
        raise SampleError("not an image, nor a whole SourceAFIS template") from None
    if version.partition("-")[0] != jars.VERSION:
        raise SampleError(f"a template of another SourceAFIS version than {jars.VERSION}")
    return data
