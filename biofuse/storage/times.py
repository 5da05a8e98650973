"""Times are stored as milliseconds since 1970, and shown in ISO 8601 and UTC."""

from __future__ import annotations

import time
from datetime import datetime, timedelta, timezone

from biofuse.errors import InputError


def now() -> int:
    return time.time_ns() // 10**6


def as_text(milliseconds: int) -> str:
    try:
        moment = datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds)
    except (OverflowError, TypeError):
        return "damaged"
    return moment.isoformat(timespec="milliseconds") + "Z"


def if_known(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else as_text(milliseconds)


def parse(text: str, *, end: bool = False) -> int:
    """A date or a time in ISO 8601, in UTC unless it says otherwise. A date's `end` is its own."""
    try:
        moment = datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00"))
        seconds = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    except (ValueError, OverflowError):
        raise InputError("write a date as 2026-03-02, or a time as 2026-03-02T14:00Z") from None
    return round(1000 * (seconds + 86400 * (end and len(text.strip()) <= 10)))
