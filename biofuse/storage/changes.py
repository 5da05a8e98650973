"""The change log, by which a running process keeps its index current. It holds template ids."""

from __future__ import annotations

from typing import NamedTuple

from biofuse.storage import parameters
from biofuse.storage.queries import Transaction


class Position(NamedTuple):
    number: int
    token: int


def latest(db: Transaction) -> Position | None:
    row = db.execute("SELECT number, token FROM changes ORDER BY number DESC LIMIT 1").fetchone()
    return row and Position(*row)


def reaches(db: Transaction, position: Position | None) -> bool:
    """Whether the log goes back to this position, in this history."""
    if position is None:
        return False
    query = "SELECT 1 FROM changes WHERE number = ? AND token = ?"
    return db.execute(query, position).fetchone() is not None


def since(db: Transaction, position: Position | None) -> list[int] | None:
    """The templates that were added, removed or changed; None if the log cannot tell."""
    if position is None or not reaches(db, position):
        return None
    rows = db.execute("SELECT DISTINCT template FROM changes WHERE number > ?", position[:1])
    return [template for (template,) in rows]


def prune(db: Transaction) -> None:
    db.execute(
        "DELETE FROM changes WHERE number <= (SELECT max(number) FROM changes) - ?",
        (parameters.CHANGES_KEPT,),
    )
