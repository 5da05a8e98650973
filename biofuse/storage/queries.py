"""What every query of a gallery builds on."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    # SQLCipher's binding has the same interface, and no type hints.
    from sqlite3 import Connection
else:
    from sqlcipher3 import Connection

#: What `Store.reading` and `Store.writing` give, and this package's functions take.
Transaction = Connection
#: Matches the ids in a parameter made by `listed`, which has no limit on their number.
IN_LIST = "IN (SELECT value FROM json_each(?))"


def listed(values: Iterable[object]) -> tuple[str]:
    return (json.dumps(list(values)),)


def format_of(db: Transaction) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]
