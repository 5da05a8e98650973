"""One spelling for each person and each trait."""

from __future__ import annotations

import re
import unicodedata

FINGERPRINT, FACE = "fingerprint", "face"
_DIGITS = ("thumb", "index", "middle", "ring", "little", "pinky")
_FINGERS = [
    f"{hand}{digit}{word}"
    for hand in ("right_", "left_", "")
    for digit in _DIGITS
    for word in ("", "_finger")
]
KNOWN_TRAITS = {FACE: FACE, **dict.fromkeys([FINGERPRINT, "finger", *_FINGERS], FINGERPRINT)}
# Any known trait as people type it, longest first.
KNOWN_TRAIT_PATTERN = "|".join(
    trait.replace("_", "[ _-]+") for trait in sorted(KNOWN_TRAITS, key=len, reverse=True)
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def person_name(text: str) -> str:
    """macOS stores accents apart from their letters; they are composed here."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def trait_name(text: str) -> str:
    """`Right Index`, `right-index` and `right_index` are one trait."""
    return re.sub(r"[\s/_-]+", "_", person_name(text.strip().casefold()))


def is_text(name: str) -> bool:
    """False for a file name whose bytes are not text in the system's encoding."""
    return not _SURROGATE.search(name)
