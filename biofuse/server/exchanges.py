"""The step-by-step identifications that are under way."""

from __future__ import annotations

import secrets
import threading
import time

from fastapi import HTTPException

from biofuse.search.exchange import Exchange
from biofuse.server import parameters


class Exchanges:
    """They hold a claimant's templates, so they live in memory, and not for long.

    Only the actor who started one can use it.
    """

    def __init__(self) -> None:
        self._open: dict[tuple[str, str], tuple[float, Exchange]] = {}
        self._lock = threading.Lock()

    def add(self, exchange: Exchange, actor: str) -> str:
        with self._lock:
            self._expire()
            if len(self._open) >= parameters.MOST_EXCHANGES:
                raise HTTPException(429, "too many exchanges are open", {"Retry-After": "10"})
            id_ = secrets.token_urlsafe(16)
            self._open[id_, actor] = (time.monotonic() + parameters.EXCHANGE_SECONDS, exchange)
            return id_

    def get(self, id_: str, actor: str) -> Exchange:
        with self._lock:
            self._expire()
            if (id_, actor) not in self._open:
                raise HTTPException(404, "no such exchange; it may have ended or expired")
            return self._open[id_, actor][1]

    def end(self, id_: str, actor: str) -> None:
        with self._lock:
            self._open.pop((id_, actor), None)

    def _expire(self) -> None:
        now = time.monotonic()
        self._open = {key: entry for key, entry in self._open.items() if entry[0] > now}
