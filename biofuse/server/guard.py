"""Who may ask, and how much: checked before any of a request's body is read."""

from __future__ import annotations

from dataclasses import dataclass

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from biofuse import workers
from biofuse.errors import GalleryError
from biofuse.gallery import Gallery
from biofuse.server import parameters
from biofuse.server.access import Authenticator, Caller
from biofuse.server.refusals import explained

# They hold nothing of the gallery, and a browser must load them before it can send a token.
_OPEN_PATHS = ("/", "/page.js", "/page.css", "/health", "/ready", "/docs", "/openapi.json")
_OPEN_PREFIXES = ("/modules/", "/static-offline-docs/")
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@dataclass(frozen=True, kw_only=True)
class Limits:
    #: It is accepted as an admin's, beside the gallery's own tokens.
    token: str | None = None
    #: What the audit trail calls whoever uses that.
    token_holder: str = "BIOFUSE_TOKEN"
    upload_bytes: int = parameters.UPLOAD_BYTES
    requests: int | None = None
    #: Those whose pages may use the service, as a browser writes them.
    origins: tuple[str, ...] = ()


class Guard:
    def __init__(self, app: ASGIApp, gallery: Gallery, limits: Limits) -> None:
        self._app, self._gallery, self._origins = app, gallery, limits.origins
        self._tokens = Authenticator(gallery, limits.token, limits.token_holder)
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
        try:
            caller = scope.setdefault("state", {})["caller"] = await self._admit(scope)
            if heavy and self._free <= 0:
                raise HTTPException(503, "the server is busy; try again in a moment")
        except (HTTPException, GalleryError) as error:
            await explained(error)(scope, receive, send_with_headers)
            return
        self._free -= heavy
        try:
            with self._gallery.audit.acting_as(caller.actor):
                await self._app(scope, receive, send_with_headers)
        finally:
            self._free += heavy

    async def _admit(self, scope: Scope) -> Caller:
        headers, path = Headers(scope=scope), scope["path"]
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        if scope["method"] in ("GET", "HEAD") and (
            path in _OPEN_PATHS or path.startswith(_OPEN_PREFIXES)
        ):
            return Caller("anyone", "none")
        elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        elsewhere |= origin not in (None, f"http://{host}", f"https://{host}")
        if elsewhere and origin not in self._origins:
            raise HTTPException(
                403, "other sites' pages may not use this server, unless --allow-origin names them"
            )
        scheme, _, given = headers.get("authorization", "").partition(" ")
        secret = given.encode("latin-1") if scheme.lower() == "bearer" else b""
        return await self._tokens.caller((scope.get("client") or [""])[0], secret)
