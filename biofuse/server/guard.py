"""Who may ask, and how much: checked before any of a request's body is read."""

from __future__ import annotations

import hmac
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from biofuse import workers
from biofuse.server import parameters
from biofuse.server.protocol import is_loopback

# They hold nothing of the gallery, and a browser must load them before it can send a token.
_OPEN_PATHS = ("/", "/page.js", "/page.css", "/health", "/docs", "/openapi.json")
_OPEN_PREFIX = "/static-offline-docs/"
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@dataclass(frozen=True, kw_only=True)
class Limits:
    token: str | None = None
    upload_bytes: int = parameters.UPLOAD_BYTES
    requests: int | None = None


def refusal(status: int, detail: str, **more: object) -> Response:
    extra = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JSONResponse(
        {"detail": detail.encode(errors="backslashreplace").decode(), **more}, status, extra
    )


class Guard:
    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._token = app, limits.token
        self._free = limits.requests or parameters.REQUESTS_A_CORE * workers.CORES

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # Reading is light, and monitoring must get through when the server is busiest.
        heavy = scope["method"] not in ("GET", "HEAD")
        answer = self._forbidden(scope)
        if answer is None and heavy and self._free <= 0:
            answer = refusal(503, "the server is busy; try again in a moment")
        counted = heavy and answer is None
        self._free -= counted
        try:
            await (answer or self._app)(scope, receive, send_with_headers)
        finally:
            self._free += counted

    def _forbidden(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["path"]
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        name = host if host.endswith("]") else host.rpartition(":")[0] or host
        # Another site can point its own name at this machine, and then counts as the same origin.
        if self._token is None and not is_loopback(name):
            return refusal(403, "without a token, only localhost may be asked for")
        if scope["method"] in ("GET", "HEAD") and (
            path in _OPEN_PATHS or path.startswith(_OPEN_PREFIX)
        ):
            return None
        elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if elsewhere or origin not in (None, f"http://{host}", f"https://{host}"):
            return refusal(403, "other sites' pages may not use this server")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self._token and not (
            scheme.lower() == "bearer"
            and hmac.compare_digest(given.encode("latin-1"), self._token.encode())
        ):
            return refusal(401, "send the server's token as `Authorization: Bearer TOKEN`")
        return None
