"""One spelling for each person and each trait."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from biofuse.errors import InputError

FINGERPRINT, FACE = "fingerprint", "face"
_DIGITS = ("thumb", "index", "middle", "ring", "little", "pinky")
_FINGERS = [
    f"{hand}{digit}{word}"
    for hand in ("right_", "left_", "")
    for digit in _DIGITS
    for word in ("", "_finger")
]
#: Images of several fingers, which a reader splits.
SLAPS = ("right_slap", "left_slap", "thumbs")
#: Each in its usual spelling.
USUAL_TRAITS = (
    *(f"{hand}_{digit}" for hand in ("right", "left") for digit in _DIGITS[:5]),
    *(FACE, *SLAPS, FINGERPRINT),
)
KNOWN_TRAITS = {
    FACE: FACE,
    **dict.fromkeys([FINGERPRINT, "finger", *_FINGERS, *SLAPS], FINGERPRINT),
}
_SYNONYMS = {
    **dict.fromkeys(["pinky", "pinkie", "small"], "little"),
    **dict.fromkeys(["fore", "forefinger", "pointer"], "index"),
    "r": "right",
    "l": "left",
}
# Any known trait as people type it, longest first.
KNOWN_TRAIT_PATTERN = "|".join(
    trait.replace("_", "[ _-]+") for trait in sorted(KNOWN_TRAITS, key=len, reverse=True)
)
# The accents of Latin, Greek and Cyrillic, and the optional vowel marks of Hebrew and Arabic. The
# marks of other scripts are letters of their own.
_ACCENTS = re.compile("[\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u064b-\u0652]")
_STROKED = str.maketrans("øłđħı’", "oldhi'")
_SURROGATE = re.compile("[\ud800-\udfff]")


def person_name(text: str) -> str:
    """macOS stores accents apart from their letters; they are composed here."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def checked_name(text: str) -> str:
    if not text.strip() or not is_text(text):
        raise InputError("a person needs a name, in valid text")
    return person_name(text)


def folded(text: str) -> str:
    """Without case, accents and extra spaces, for comparing and searching."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
        text = _ACCENTS.sub("", text).translate(_STROKED)
    return " ".join(text.lower().split())


def trait_name(text: str) -> str:
    """`Right Index`, `right-index` and `right_index` are one trait."""
    return re.sub(r"[\s/_-]+", "_", person_name(text.strip().casefold()))


def checked_trait(text: str) -> str:
    if not trait_name(text).strip("_"):
        raise InputError("a trait needs a name, such as right_index or face")
    return trait_name(text)


def spelled_as(trait: str, known: Collection[str]) -> str:
    """The one of `known` that is the same finger, as `right_index_finger` and `right_index` are.

    If there is none, the trait stays as it is.
    """
    if trait in known:
        return trait
    return next((other for other in known if _finger(other) == _finger(trait)), trait)


@lru_cache(1024)
def _finger(trait: str) -> str:
    words = {_SYNONYMS.get(word, word) for word in trait.split("_")} - {"finger", "hand"}
    hands, digits = words & {"left", "right"}, words & set(_DIGITS)
    named = len(digits) == 1 and len(hands) <= 1 and words == hands | digits
    return "_".join([*hands, *digits]) if named else trait


def is_text(name: str) -> bool:
    """False for a file name whose bytes are not text in the system's encoding."""
    return not _SURROGATE.search(name)
