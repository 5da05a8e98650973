"""One spelling for each person."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from typing import TypeVar

from biofuse.errors import InputError

Text = TypeVar("Text", bound=str | None)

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


def is_text(name: str) -> bool:
    """False for a file name whose bytes are not text in the system's encoding."""
    return not _SURROGATE.search(name)


def distinct_fields(pairs: Iterable[tuple[str, Text]]) -> dict[str, Text]:
    """It raises `InputError` if one field is given two values, as `note` and `Note` would be."""
    fields: dict[str, Text] = {}
    filled: dict[str, str] = {}
    for name, value in pairs:
        first = filled.setdefault(folded(name), name) if value else name
        if value and (fields.get(first) or value) != value:
            raise InputError(
                f"the fields {first[:40]} and {name[:40]} are one field, and have different "
                "values; give one of them another name"
            )
        fields[name] = value or fields.get(name, value)
    return fields
