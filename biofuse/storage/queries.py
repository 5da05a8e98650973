"""What every query of a gallery builds on."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable

#: What `Store.reading` and `Store.writing` give, and this package's functions take.
Transaction = sqlite3.Connection
#: Matches the ids in a parameter made by `listed`, which has no limit on their number.
IN_LIST = "IN (SELECT value FROM json_each(?))"


def listed(values: Iterable[object]) -> tuple[str]:
    return (json.dumps(list(values)),)


def format_of(db: Transaction) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]
