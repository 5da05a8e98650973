"""The tokens that a gallery's service accepts, each with a role."""

from __future__ import annotations

import hashlib
import secrets
from dataclasses import asdict, dataclass
from typing import Any

from biofuse.errors import InputError, NotFound
from biofuse.index.state import GalleryState
from biofuse.records import parameters
from biofuse.samples.names import folded, is_text
from biofuse.storage import audit, times, tokens
from biofuse.storage.tokens import TokenRow

#: Each may do what those before it may.
ROLES = ("search", "enroll", "admin")


@dataclass(frozen=True, kw_only=True)
class Token:
    id: int
    name: str
    role: str
    created: str
    revoked: str | None

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class Tokens:
    """`Gallery.tokens`. A running service sees every change at its next request."""

    def __init__(self, state: GalleryState) -> None:
        self._state = state

    def add(self, name: str, role: str) -> tuple[Token, str]:
        """The token and its secret, which cannot be shown again. `name` says who will hold it."""
        name, role, longest = name.strip(), role.strip().lower(), parameters.LONGEST_FIELD_NAME
        if role not in ROLES:
            raise InputError(f"a role is one of {', '.join(ROLES)}")
        if not 0 < len(name) <= longest or name.isdecimal() or not is_text(name):
            raise InputError(
                f"a token needs a name of up to {longest} characters, and not a number"
            )
        secret = f"bf_{secrets.token_urlsafe(32)}"
        with self._state.store.recording() as db:
            if any(folded(t.name) == folded(name) and not t.revoked for t in tokens.read_all(db)):
                raise InputError(
                    f"there is a token named {name}; revoke it, or choose another name"
                )
            row = tokens.add(db, name, role, _digest(secret))
            audit.record(db, "token_add", f"token {row.id}, {role}")
        return _described(row), secret

    def list(self) -> tuple[Token, ...]:
        """With the revoked ones, which the audit trail may name."""
        with self._state.store.reading() as db:
            return tuple(map(_described, tokens.read_all(db)))

    def revoke(self, token: int | str, *, force: bool = False) -> Token:
        """By its id or its name. The last admin's token needs `force`."""
        with self._state.store.recording() as db:
            valid = [row for row in tokens.read_all(db) if not row.revoked]
            for row in valid:
                if folded(str(token)) in (str(row.id), folded(row.name)):
                    if [one for one in valid if one.role == "admin"] == [row] and not force:
                        raise InputError(
                            "it is the last admin's token; make another first, or add --force"
                        )
                    audit.record(db, "token_revoke", f"token {row.id}")
                    return _described(tokens.revoke(db, row))
        raise NotFound(
            "no valid token has that id or name; `biofuse tokens GALLERY list` shows them"
        )

    def find(self, secret: str) -> Token | None:
        """None unless it is valid."""
        with self._state.store.reading() as db:
            row = tokens.find(db, _digest(secret))
        return _described(row) if row and not row.revoked else None

    def revoked_at(self, secret: str) -> str | None:
        with self._state.store.reading() as db:
            row = tokens.find(db, _digest(secret))
        return times.if_known(row.revoked) if row else None


def _digest(secret: str) -> bytes:
    """A secret has 256 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _described(row: TokenRow) -> Token:
    created, revoked = times.as_text(row.created), times.if_known(row.revoked)
    return Token(id=row.id, name=row.name, role=row.role, created=created, revoked=revoked)
