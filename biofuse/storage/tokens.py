"""The service's tokens. Only their hashes are stored, and a revoked one keeps its row."""

from __future__ import annotations

from typing import NamedTuple

from biofuse.storage import times
from biofuse.storage.queries import Transaction

_SELECT = "SELECT id, name, role, created, revoked FROM tokens"


class TokenRow(NamedTuple):
    id: int
    name: str
    role: str
    created: int
    revoked: int | None


def add(db: Transaction, name: str, role: str, digest: bytes) -> TokenRow:
    now = times.now()
    added = db.execute(
        "INSERT INTO tokens VALUES (NULL, ?, ?, ?, ?, NULL)", (name, role, digest, now)
    )
    return TokenRow(added.lastrowid or 0, name, role, now, None)


def read_all(db: Transaction) -> list[TokenRow]:
    rows = db.execute(f"{_SELECT} ORDER BY id")
    return [TokenRow(*row) for row in rows]


def find(db: Transaction, digest: bytes) -> TokenRow | None:
    row = db.execute(f"{_SELECT} WHERE hash = ?", (digest,)).fetchone()
    return row and TokenRow(*row)


def revoke(db: Transaction, token: TokenRow) -> TokenRow:
    revoked = token._replace(revoked=times.now())
    db.execute("UPDATE tokens SET revoked = ? WHERE id = ?", (revoked.revoked, token.id))
    return revoked
