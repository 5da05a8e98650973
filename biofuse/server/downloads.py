"""Answers that a browser saves as files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any, BinaryIO

from fastapi import Response
from fastapi.responses import StreamingResponse

from biofuse.gallery import Gallery


def documented_as(media_type: str) -> dict[str, Any]:
    """The options of a route that answers with a file."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def attachment(gallery: Gallery, what: str, suffix: str) -> dict[str, str]:
    """Named by the gallery, the content and the time, so that no two are taken for each other."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", gallery.path.stem)
    name = f"{stem}-{what}-{datetime.now(timezone.utc):%Y-%m-%d-%H%M%S}.{suffix}"
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def sent_file(file: BinaryIO, headers: dict[str, str]) -> Response:
    def chunks() -> Iterator[bytes]:
        with file:
            yield from iter(lambda: file.read(2**20), b"")

    size = {"Content-Length": str(os.fstat(file.fileno()).st_size)}
    return StreamingResponse(chunks(), 200, headers | size, "application/octet-stream")
