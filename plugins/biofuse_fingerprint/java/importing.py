"""What SourceAFIS's Java libraries read: standard records, its own templates, and WSQ."""

from __future__ import annotations

import struct
from typing import Any

import cbor2

from biofuse import MatcherError, Minutiae, Sample, SampleError
from biofuse_fingerprint import geometry, parameters, templates
from biofuse_fingerprint.java import jars
from biofuse_fingerprint.java.jvm import java_class, sourceafis

_NATIVE_FIELDS = {"version", *templates.FIELDS}
# The least number that single precision rounds up to a whole turn.
_FULL_TURN = 6.28318524
_RESOLUTION, _CM_AN_INCH = struct.Struct(">HH"), 2.54
_SLACK_BYTES = 2**16
_DAMAGED = "the minutiae record is truncated or damaged: its content does not fit its lengths"


def _from_record(sample: Sample) -> tuple[bytes, dict[str, Any]]:
    """ISO 19794-2 or ANSI 378, at the user's resolution or else at its own."""
    data, fingers = sample.data, _imported(sample.data)
    if len(fingers) > 1:
        sample.note(f"the record holds {len(fingers)} fingers; took the first")
    at = _resolution_offset(data)
    stated = _RESOLUTION.unpack_from(data, at)
    fault = _resolution_fault(stated)
    if given := sample.given_dpi:
        wanted = round(given / _CM_AN_INCH)
        if any(abs(own - wanted) > 1 for own in stated):
            fingers = _imported(data[:at] + _RESOLUTION.pack(wanted, wanted) + data[at + 4 :])
            if not fault:
                own = round(stated[0] * _CM_AN_INCH, -1)
                sample.note(f"its minutiae were read at {given:g} dpi, as --dpi says, not {own:g}")
    template = bytes(fingers[0].toByteArray())
    fields = cbor2.loads(template)
    if not given and (fault := fault or _spacing_fault(stated, fields)):
        raise SampleError(
            f"the record's resolution field (bytes {at} to {at + 3}) says {stated[0]} × "
            f"{stated[1]} pixels a centimetre, {fault}; give the true resolution with --dpi",
            cause="unreadable",
        )
    if not _is_sound(fields):
        raise SampleError("the record's image is larger than any finger's", cause="unreadable")
    return template, fields


def _imported(record: bytes) -> Any:
    # For ISO's edition of 2011, the importer allocates whatever length the record claims.
    if record[4:7] == b"030" and int.from_bytes(record[8:12], "big") > len(record) + _SLACK_BYTES:
        raise SampleError(_DAMAGED, cause="unreadable")
    try:
        fingers = sourceafis("FingerprintCompatibility").importTemplates(record)
    except Exception:
        raise SampleError(_DAMAGED, cause="unreadable") from None
    if not len(fingers):
        raise SampleError(
            "the minutiae record holds no finger, or is in a draft layout", cause="unreadable"
        )
    return fingers


def _resolution_offset(record: bytes) -> int:
    """Of the first finger's, in a record that SourceAFIS has read."""
    edition = str(java_class("com.machinezoo.fingerprintio.TemplateFormat").identify(record))
    if edition == "ISO_19794_2_2005":
        return 18
    if edition == "ANSI_378_2004":
        # A long record's length takes four more bytes.
        return 20 if any(record[8:10]) else 24
    if edition != "ISO_19794_2_2011":
        return 33
    # Qualities, any certificates, the position and the view come first.
    at = 34 + 5 * record[33]
    return at + (1 + 3 * record[at] if record[14] else 0) + 2


def _resolution_fault(stated: tuple[int, ...]) -> str | None:
    """SourceAFIS divides by it unchecked. By zero, that puts every minutia on one point."""
    least, most = parameters.RECORD_DPI
    if min(stated) < round(least / _CM_AN_INCH) or max(stated) > round(most / _CM_AN_INCH):
        return f"which is not from {least} to {most} dpi"
    if max(stated) > parameters.MOST_RECORD_ASPECT * min(stated):
        return "which should be alike across and down"
    return None


def _spacing_fault(stated: tuple[int, ...], fields: dict[str, Any]) -> str | None:
    """An unusual resolution, such as dots an inch in this field, must agree with the minutiae."""
    low, high = parameters.USUAL_RECORD_DPI
    if low <= stated[0] * _CM_AN_INCH <= high or len(fields["types"]) < parameters.FEWEST_MINUTIAE:
        return None
    least, most = parameters.AREA_A_MINUTIA
    area = geometry.area_a_minutia(templates.from_fields(fields))
    if stated[0] * _CM_AN_INCH > high:
        return "at which its minutiae are too close together" if area < least else None
    return "at which its minutiae are too far apart" if area > most else None


def minutiae_of(sample: Sample) -> tuple[bytes, Minutiae]:
    """Of a standard record or a template, encoded and decoded. It raises `SampleError`."""
    is_record = sample.data.startswith(templates.RECORD)
    data, fields = _from_record(sample) if is_record else _from_native(sample.data)
    geometry.check(minutiae := templates.from_fields(fields))
    return data, minutiae


def _from_native(data: bytes) -> tuple[bytes, dict[str, Any]]:
    try:
        data = templates.split_native(data)[0]
    except Exception:
        raise SampleError("the template's ridge map is damaged", cause="unreadable") from None
    try:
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
    return data, fields


def _is_sound(fields: dict[str, Any]) -> bool:
    """The checks of SourceAFIS's `PersistentTemplate`, in a twentieth of the time of loading it."""
    places, directions = fields["positionsX"] + fields["positionsY"], fields["directions"]
    sizes = [fields["width"], fields["height"]]
    return (
        fields.keys() - {templates.CONFIDENCES} == _NATIVE_FIELDS
        and isinstance(fields["version"], str)
        and len(fields["positionsX"]) == len(fields["positionsY"]) == len(directions)
        and len(directions) == len(fields["types"])
        and isinstance(confidences := fields.get(templates.CONFIDENCES, b""), bytes)
        and len(confidences) in (0, len(directions))
        and not fields["types"].strip("EB")
        and set(map(type, places + sizes)) == {int}
        and max(map(abs, places), default=0) <= 10_000
        and max(map(abs, sizes)) < 2**15
        and set(map(type, directions)) <= {float, int}
        and all(0 <= direction < _FULL_TURN for direction in directions)
    )


def wsq_pixels(data: bytes) -> bytes:
    """Empty if the image is damaged."""
    try:
        stream = java_class("java.io.ByteArrayInputStream")(data)
        return bytes(java_class("org.jnbis.api.Jnbis").wsq().decode(stream).asBitmap().getPixels())
    except MatcherError:
        raise
    except Exception:
        return b""
