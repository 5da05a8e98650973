"""Reading a person, a trait and a sample off a file's path."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from biofuse.contract.traits import trait_name
from biofuse.errors import InputError
from biofuse.samples.names import person_name

_FIELDS = ("person", "trait", "sample")
#: The end of a raw dump's name, with its width and height.
RAW_SIZE = re.compile(r"[_. -](\d{1,5})[x×](\d{1,5})\.raw$", re.IGNORECASE)
_NUMBER = r"(?:[ _-]*\(?\d+\)?|[ _-][a-z])?"
_LAYOUTS = (
    rf"(?P<person>[^/]+)/(?P<trait>(?:left|right)/(?:KNOWN)){_NUMBER}\.[^./]+",
    r"(?P<person>[^/]+)/(?P<trait>KNOWN)/[^/]+",
    rf"(?P<person>[^/]+)/(?:[^/]+/)??(?P<trait>KNOWN){_NUMBER}\.[^./]+",
    r"(?P<person>[^/]+)/(?P<trait>[^/]+)/[^/]+",
    r"(?P<person>[^/]+)/[^/]+",
    r"(?P<person>[^/]+)\.[^./]+",
)


#: The `column` of a reference that is a record's own id, and of one from an export.
RECORD, EXPORTED = "#", "biofuse_id"


class Reference(NamedTuple):
    """What may tell two people of one name apart, such as a manifest's `id`."""

    column: str
    value: str


class Who(NamedTuple):
    name: str
    reference: Reference | None = None


@dataclass(frozen=True)
class Label:
    person: str
    trait: str | None = None
    #: The {sample} field, which groups a person's files into attempts.
    attempt: str | None = None
    reference: Reference | None = None

    @property
    def who(self) -> Who:
        return Who(self.person, self.reference)


class Pattern:
    """A path below a folder with `{person}`, `{trait}`, `{sample}` and `*`; or the usual layouts.

    Where a name splits in several ways, one of `traits` is kept whole, and otherwise the earlier
    field takes the most.
    """

    def __init__(self, text: str | None, traits: Iterable[str]) -> None:
        longest_first = sorted(traits, key=len, reverse=True)
        known = "|".join(re.escape(one).replace("_", "[ _-]+") for one in longest_first) or "/"
        layouts = (re.compile(one.replace("KNOWN", known), re.IGNORECASE) for one in _LAYOUTS)
        self.text, self._readings = text, list(layouts) if text is None else _compile(text, known)

    def label(self, path: str) -> Label | None:
        """`path` is relative and uses `/`."""
        if self.text is None:
            path = RAW_SIZE.sub(".raw", path)
        for reading in self._readings:
            if found := reading.fullmatch(person_name(path)):
                fields = found.groupdict()
                trait = trait_name(fields["trait"]) if "trait" in fields else None
                return Label(fields["person"], trait or None, fields.get("sample"))
        return None

    def names_suffix(self, suffix: str) -> bool:
        return bool(self.text and suffix and self.text.lower().endswith(suffix))


def _compile(text: str, traits: str) -> list[re.Pattern[str]]:
    parts = re.split(r"(\{[^{}]*\}|\*+)", person_name(text).replace("\\", "/").removeprefix("./"))
    fields = [part[1:-1].strip().lower() for part in parts[1::2] if part[0] == "{"]
    if unknown := [field for field in fields if field not in _FIELDS]:
        raise InputError(
            f"--pattern has no field {{{unknown[0]}}}; use {{person}}, {{trait}} and {{sample}}"
        )
    if "person" not in fields:
        raise InputError(f"--pattern {text!r} needs a {{person}} field, as in '{{person}}.png'")
    general = _expression(parts, dict.fromkeys(_FIELDS, "[^/]+"))
    known = _expression(parts, {**dict.fromkeys(_FIELDS, "[^/]+?"), "trait": traits})
    return [known, general] if "trait" in fields else [general]


def _expression(parts: list[str], fields: dict[str, str]) -> re.Pattern[str]:
    pieces, seen = [], set()
    for place, part in enumerate(parts):
        field = part[1:-1].strip().lower()
        if place % 2 == 0:
            pieces.append(re.escape(part))
        elif part[0] == "*":
            pieces.append("[^/]*")
        else:
            pieces.append(f"(?P={field})" if field in seen else f"(?P<{field}>{fields[field]})")
            seen.add(field)
    return re.compile("".join(pieces), re.IGNORECASE)
