"""Bytes as text."""

from __future__ import annotations

import math


def as_text(data: bytes) -> str | None:
    """UTF-8, else UTF-16 with its byte order mark, else Windows-1252. None if none fits."""
    from charset_normalizer import from_bytes

    # With one character to judge by, the library takes the first encoding that fits all the bytes.
    # With more, it can find Windows-1252 likelier for sound UTF-8 that has signs such as − or €.
    best = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    return None if best is None else str(best)
