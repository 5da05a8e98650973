"""The finger position codes, which the ANSI and ISO formats share."""

from __future__ import annotations

from biofuse import Sample

UNKNOWN, FACE = "fingerprint", "face"
_DIGITS = ("thumb", "index", "middle", "ring", "little")
#: 11 and 12 are the thumbs again, laid flat.
FINGERS = {
    **{place: f"right_{digit}" for place, digit in enumerate(_DIGITS, 1)},
    **{place: f"left_{digit}" for place, digit in enumerate(_DIGITS, 6)},
    11: "right_thumb",
    12: "left_thumb",
}
SLAPS = {13: "right_slap", 14: "left_slap", 15: "thumbs"}
SLAP_FINGERS = {13: (2, 3, 4, 5), 14: (7, 8, 9, 10), 15: (1, 6, 11, 12)}
# No position, a sixth finger of either hand, and ridges from anywhere.
_UNKNOWN_CODES = (0, 16, 17, 18)


def finger_trait(code: int, sample: Sample) -> str | None:
    """None unless it is one finger. For an unknown one, the user's word counts."""
    if code not in _UNKNOWN_CODES:
        return FINGERS.get(code)
    return UNKNOWN if sample.trait in (None, FACE, *SLAPS.values()) else sample.trait


def image_trait(code: int, sample: Sample) -> str | None:
    """None for a palm, a finger's joints or side, and two or three fingers together."""
    return SLAPS.get(code) or finger_trait(code, sample)
