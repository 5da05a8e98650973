"""Multipart files as samples, held in memory only."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncGenerator
from typing import Any

from fastapi import HTTPException, Request
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from biofuse.errors import InputError
from biofuse.samples.attempts import Samples
from biofuse.samples.names import trait_name
from biofuse.samples.sample import Sample
from biofuse.server import parameters
from biofuse.server.protocol import UNKNOWN_TRAIT

Uploads = list[tuple[str, Sample]]
_FILE = {"type": "string", "format": "binary"}
#: For the OpenAPI document, since field names are the gallery's own traits.
BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "description": f"Each file's field is its trait, or `{UNKNOWN_TRAIT}` if that is unknown.",
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "properties": {UNKNOWN_TRAIT: _FILE},
                    "additionalProperties": _FILE,
                }
            }
        },
    }
}


class _InMemory(MultiPartParser):
    spool_max_size = sys.maxsize


async def read_uploads(request: Request) -> Uploads:
    limit = request.app.state.limits.upload_bytes
    too_large = HTTPException(413, f"a request may hold {limit / 2**20:g} MB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError("send the files as multipart/form-data, as `curl -F sample=@FILE` does")

    async def limited() -> AsyncGenerator[bytes, None]:
        size = 0
        async for chunk in request.stream():
            size += len(chunk)
            if size > limit:
                raise too_large
            yield chunk

    try:
        parser = _InMemory(
            request.headers,
            limited(),
            max_files=parameters.MOST_FILES,
            max_fields=parameters.MOST_FILES,
        )
        form = await asyncio.wait_for(parser.parse(), parameters.UPLOAD_SECONDS)
    except (MultiPartException, ValueError, LookupError, ClientDisconnect) as error:
        raise InputError(f"the multipart body cannot be read: {error}") from None
    except asyncio.TimeoutError:
        raise HTTPException(
            408, f"the upload took over {parameters.UPLOAD_SECONDS} seconds"
        ) from None
    try:
        uploads = []
        for field, file in form.multi_items():
            if isinstance(file, str) or not trait_name(field):
                raise InputError(
                    f"the field {field!r} must be a file, named by its trait; options go in the URL"
                )
            uploads.append((trait_name(field), Sample(await file.read(), file.filename or field)))
    finally:
        await form.close()
    if not uploads:
        raise InputError(
            f"send at least one file, in a field named by its trait or `{UNKNOWN_TRAIT}`"
        )
    return uploads


def one_attempt(uploads: Uploads) -> Samples:
    by_trait: dict[str, list[Sample]] = {}
    for trait, sample in uploads:
        by_trait.setdefault(trait, []).append(sample)
    if UNKNOWN_TRAIT not in by_trait:
        return by_trait
    if len(uploads) > 1:
        raise InputError(
            f"an attempt has files named by their traits, or a single `{UNKNOWN_TRAIT}`"
        )
    return uploads[0][1]


def separately(uploads: Uploads) -> list[Samples]:
    return [one_attempt([upload]) for upload in uploads]
