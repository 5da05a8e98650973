"""Request ids, and a log of JSON lines. It has a route's pattern and never its address or query,
since those may hold a name."""

from __future__ import annotations

import json
import logging
import re
import secrets
import time
import traceback
from contextvars import ContextVar
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from biofuse.server.refusals import refusal
from biofuse.storage import times

_log = logging.getLogger(__name__)
_REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)
# A proxy's id is kept if it is a UUID or a hexadecimal number, and so cannot be a name.
_PROXY_ID = re.compile(r"[0-9a-fA-F-]{16,64}")


class Logged:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get("x-request-id", "")
        id_ = given if _PROXY_ID.fullmatch(given) else secrets.token_hex(8)
        earlier, started, status = _REQUEST_ID.set(id_), time.perf_counter(), None

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)["X-Request-ID"] = id_
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            _log.error("request %s raised %s", id_, _without_message(error))
            if status is None:
                detail = f"an internal error; the server's log has it as request {id_}"
                await refusal(500, detail)(scope, receive, send_with_id)
        finally:
            facts = {
                "method": scope["method"],
                "route": getattr(scope.get("route"), "path_format", None),
                "status": status,
                "milliseconds": round(1e3 * (time.perf_counter() - started), 1),
                "actor": getattr(scope.get("state", {}).get("caller"), "actor", None),
            }
            route = facts["route"] or "(not routed)"
            _log.info("%s %s: %s", scope["method"], route, status, extra={"facts": facts})
            _REQUEST_ID.reset(earlier)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": times.as_text(int(1000 * record.created)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": _REQUEST_ID.get(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["error"] = _without_message(record.exc_info[1])
        return json.dumps(line)


def start_log(*, as_json: bool) -> None:
    """Send errors to standard error. As JSON, the whole process's log goes there, and requests."""
    handler, own = logging.StreamHandler(), logging.getLogger("biofuse.server")
    if as_json:
        handler.setFormatter(JsonLines())
        logging.getLogger("biofuse").handlers.clear()
        logging.basicConfig(handlers=[handler], force=True)
        logging.captureWarnings(True)
        own.setLevel(logging.INFO)
    elif not own.isEnabledFor(logging.INFO):
        own.addHandler(handler)


def _without_message(error: BaseException) -> str:
    """An exception's message may quote what the request held."""
    frames = traceback.extract_tb(error.__traceback__)[::-1][:8]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {places}"
