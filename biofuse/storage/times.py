"""Times are stored as milliseconds since 1970, and shown in ISO 8601 and UTC."""

from __future__ import annotations

import time
from datetime import datetime, timedelta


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
