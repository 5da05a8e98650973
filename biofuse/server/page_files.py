"""Serving the page's own files."""

from __future__ import annotations

from collections.abc import Callable
from importlib.resources import files
from pathlib import PurePath

from fastapi import FastAPI, HTTPException, Response

_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_ENTRIES = {"/": "index.html", "/page.js": "page.js", "/page.css": "page.css"}
_POLICY = (
    "default-src 'self'; img-src blob: data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)


def add_page(app: FastAPI) -> None:
    """The three entries are at the top, and the modules that they load are under /modules/."""
    top = files("biofuse.server") / "page"
    modules = {file.name: file.read_bytes() for file in (top / "modules").iterdir()}

    def entry(name: str) -> Callable[[], Response]:
        content = (top / name).read_bytes()
        return lambda: _response(name, content)

    def module(name: str) -> Response:
        if name not in modules:
            raise HTTPException(404)
        return _response(name, modules[name])

    for path, name in _ENTRIES.items():
        app.get(path, include_in_schema=False, name="page")(entry(name))
    app.get("/modules/{name}", include_in_schema=False, name="page")(module)


def _response(name: str, content: bytes) -> Response:
    media_type = _MEDIA_TYPES[PurePath(name).suffix]
    return Response(content, media_type=media_type, headers={"Content-Security-Policy": _POLICY})
