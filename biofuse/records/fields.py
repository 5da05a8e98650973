"""A person's free fields: text under names of the user's choosing."""

from __future__ import annotations

from collections.abc import Mapping

from biofuse.errors import InputError
from biofuse.records import parameters
from biofuse.samples.names import distinct_fields, folded, is_text, person_name

#: None or empty text removes a field.
Changes = Mapping[str, str | None]


def changed(fields: Mapping[str, str], changes: Changes, *, limited: bool = True) -> dict[str, str]:
    """Names that differ only in case or accents are one field, which keeps its first spelling.

    Removals come first, so removing `note` and setting `Note` changes the spelling.
    """
    if not all(isinstance(k, str) and isinstance(v, str | None) for k, v in changes.items()):
        raise InputError("a field's name and value must be text")
    result = dict(fields)
    for name, value in sorted(distinct_fields(changes.items()).items(), key=lambda p: bool(p[1])):
        name = person_name(name).strip()
        _check(name, "name", parameters.LONGEST_FIELD_NAME if limited else parameters.LONGEST_FIELD)
        name = next((held for held in result if folded(held) == folded(name)), name)
        if value:
            _check(value, "value", parameters.LONGEST_FIELD)
            result[name] = value
        else:
            result.pop(name, None)
        if limited and len(result) > max(parameters.MOST_FIELDS, len(fields)):
            raise InputError(f"a person may have {parameters.MOST_FIELDS} fields")
    return result


def merged(kept: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    """Where the two disagree, the other's value is kept as "NAME (2)"."""
    result = dict(kept)
    for name, value in other.items():
        held = {folded(key): own for key, own in result.items()}
        spellings = (name, *(f"{name} ({number})" for number in range(2, len(held) + 2)))
        free = next(one for one in spellings if held.get(folded(one), value) == value)
        if folded(free) not in held:
            result[free] = value
    return result


def _check(text: str, what: str, longest: int) -> None:
    if not text or len(text) > longest or not is_text(text) or "\0" in text:
        raise InputError(f"a field's {what} must be valid text of 1 to {longest:,} characters")
