"""Who is asking, by their token, and what their role allows."""

from __future__ import annotations

import asyncio
import hashlib
import hmac
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from fastapi import Depends, HTTPException, Request
from starlette.concurrency import run_in_threadpool

from biofuse.gallery import Gallery
from biofuse.records.tokens import ROLES
from biofuse.server import parameters


@dataclass(frozen=True)
class Caller:
    #: As the audit trail and the log name them.
    actor: str
    role: str

    def may(self, role: str) -> bool:
        return self.role in ROLES[ROLES.index(role) :]


def needs(role: str) -> Any:
    """A route's dependency. It is checked before any of the request's body is read."""

    async def check(request: Request) -> None:
        if not request.state.caller.may(role):
            raise HTTPException(403, f"this needs a token with the role {role}")

    return Depends(check)


@dataclass
class _Client:
    """One address's wrong tokens, and the tokens that it has been let in with."""

    failures: int = 0
    last_failure: float = 0.0
    next_turn: float = 0.0
    accepted: set[bytes] = field(default_factory=set)


class Authenticator:
    """After a few wrong tokens, an address's further tries must take turns, right or wrong.

    A token that the address has already used is not held up, since a proxy's clients share one.
    """

    def __init__(self, gallery: Gallery, master: str | None, holder: str) -> None:
        self._gallery, self._master, self._holder = gallery, master, holder
        self._clients: OrderedDict[str, _Client] = OrderedDict()

    async def caller(self, address: str, secret: bytes) -> Caller:
        """It raises 401, or 429 if too many tries are waiting."""
        if not secret:
            raise HTTPException(401, "send a token as `Authorization: Bearer TOKEN`")
        client, digest = self._client(address), hashlib.sha256(secret).digest()
        known = digest in client.accepted
        if not known:
            await self._take_turn(client)
        if (caller := await self._look_up(secret)) is None:
            client.accepted.discard(digest)
            client.last_failure = time.monotonic()
            revoked = await run_in_threadpool(
                self._gallery.tokens.revoked_at, secret.decode("latin-1")
            )
            raise HTTPException(
                401, f"that token was revoked at {revoked}" if revoked else "that token is wrong"
            )
        if not known:
            client.failures = max(client.failures - 1, 0)
            client.accepted.add(digest)
        return caller

    async def _look_up(self, secret: bytes) -> Caller | None:
        if self._master and hmac.compare_digest(secret, self._master.encode()):
            return Caller(self._holder, "admin")
        token = await run_in_threadpool(self._gallery.tokens.find, secret.decode("latin-1"))
        return Caller(f"token {token.id}", token.role) if token else None

    async def _take_turn(self, client: _Client) -> None:
        """A try counts as a failure until it has succeeded, so a burst is slowed too."""
        now = time.monotonic()
        if now - client.last_failure > parameters.FAILURES_KEPT_SECONDS:
            client.failures = 0
        if client.failures >= parameters.FREE_FAILURES:
            turn = max(client.next_turn, now) + parameters.TURN_SECONDS
            if turn - now > parameters.LONGEST_WAIT_SECONDS:
                raise HTTPException(429, "too many wrong tokens came from this address; wait")
            client.next_turn = turn
            await asyncio.sleep(turn - now)
        client.failures += 1

    def _client(self, address: str) -> _Client:
        client = self._clients.setdefault(address, _Client())
        self._clients.move_to_end(address)
        if len(self._clients) > parameters.MOST_ADDRESSES:
            self._clients.popitem(last=False)
        return client
