"""A request's files, as multipart or as JSON. They are held in memory only."""

from __future__ import annotations

import asyncio
import base64
import re
import string
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from biofuse.contract.sample import Sample, check_dpi
from biofuse.contract.traits import trait_name
from biofuse.errors import InputError
from biofuse.matchers.registry import registry
from biofuse.samples.attempts import Samples
from biofuse.server import parameters
from biofuse.server.protocol import FIELDS, RESOLUTIONS, UNKNOWN_TRAIT

Uploads = list[tuple[str, Sample]]
_FILE = {"type": "string", "format": "binary"}
_PLAIN_BASE64 = str.maketrans("-_", "+/", string.whitespace)
_TEXT = {"type": "string", "default": ""}
_FIELDS, _RESOLUTIONS = TypeAdapter(dict[str, str]), TypeAdapter(list[float | None])


_USAGE = (
    "send the files as multipart/form-data, as `curl -F sample=@FILE` does, or as "
    'application/json: {"samples": [{"trait": "face", "data": BASE64}]}; options go in the URL'
)
# What clients call a file when they say nothing of it.
_NO_TRAIT = ("", "file", "files", "image", "images")


class _Encoded(BaseModel):
    model_config = ConfigDict(extra="forbid")

    data: str = Field(description="The file in base64, or a data URL")
    trait: str | None = None
    name: str | None = None
    dpi: float | None = None


class _Json(BaseModel):
    model_config = ConfigDict(extra="forbid")

    samples: list[_Encoded] = Field(min_length=1, max_length=parameters.MOST_FILES, fail_fast=True)
    fields: dict[str, str] | None = Field(None, description="Only in an enrollment")


def _body(description: str, traits: Sequence[str], **parts: object) -> dict[str, Any]:
    """For the OpenAPI document. It needs no token, so it names declared traits only."""
    files = dict.fromkeys([UNKNOWN_TRAIT, *traits], _FILE)
    schema = {
        "type": "object",
        "properties": {**files, **parts, RESOLUTIONS: _TEXT},
        "additionalProperties": _FILE,
    }
    description += f" `{RESOLUTIONS}` is a JSON list, with each file's dpi or null."
    as_json = _Json.model_json_schema()
    as_json["properties"]["samples"]["items"] = as_json.pop("$defs")["_Encoded"]
    content = {"multipart/form-data": {"schema": schema}, "application/json": {"schema": as_json}}
    return {
        "requestBody": {"required": bool(traits), "description": description, "content": content}
    }


_NAMING = f"Each file's field is its trait, or `{UNKNOWN_TRAIT}` if that is unknown."
_TRAITS = [
    one.name for one in registry().traits if one.single or one.several or one.name == one.kind
]
BODY = _body(_NAMING, _TRAITS)
ENROLLMENT = _body(f"{_NAMING} `{FIELDS}` is a JSON object of text.", _TRAITS, **{FIELDS: _TEXT})
COMPARISON = _body("Up to two files, in fields of any name.", (), other=_FILE)

DELIVERY = _body("One file, in a field of any name.", (), **{FIELDS: _TEXT})


class Form(NamedTuple):
    files: Uploads
    #: The person's free fields, if any were sent.
    fields: dict[str, str] | None


class BodyLimit:
    """Refuses a request's body as soon as it is known to be too large or too slow.

    JSON is also limited in its number of values, since parsing takes some 150 bytes for each.
    """

    def __init__(self, app: ASGIApp, limit: int) -> None:
        self._app, self._limit = app, limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size, values, ended, deadline = 0, 0, False, time.monotonic() + parameters.UPLOAD_SECONDS

        async def limited() -> Message:
            nonlocal size, values, ended
            if ended:
                return await receive()
            if int(Headers(scope=scope).get("content-length", 0)) <= self._limit:
                seconds = min(deadline - time.monotonic(), parameters.STALLED_SECONDS)
                try:
                    message = await asyncio.wait_for(receive(), seconds)
                except asyncio.TimeoutError:
                    raise HTTPException(408, "the request's body came too slowly") from None
                body, ended = message.get("body", b""), not message.get("more_body")
                size += len(body)
                if not _is_multipart(Headers(scope=scope)):
                    values += sum(map(body.count, (b",", b"[", b"{")))
                if values > parameters.MOST_JSON_VALUES and size <= self._limit:
                    raise HTTPException(422, f"the body has too many values; {_USAGE}")
                if size <= self._limit:
                    return message
            raise HTTPException(413, f"a request may hold {self._limit / 2**20:g} MB")

        await self._app(scope, limited if scope["type"] == "http" else receive, send)


def _is_multipart(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith("multipart/form-data")


class _InMemory(MultiPartParser):
    spool_max_size = sys.maxsize


async def read_uploads(request: Request) -> Uploads:
    form = await read_form(request)
    if form.fields is not None:
        raise InputError(f"only an enrollment takes `{FIELDS}`")
    return form.files


async def read_form(request: Request) -> Form:
    if request.headers.get("content-type", "").lower().startswith("application/json"):
        return await _read_json(request)
    if _is_multipart(request.headers):
        return await _read_multipart(request)
    raise InputError(_USAGE)


async def _read_json(request: Request) -> Form:
    try:
        body = _Json.model_validate_json(await request.body())
    except ClientDisconnect:
        raise InputError("the request's body was cut off") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the body"
        raise InputError(f"{place[:100]}: {first['msg']}; {_USAGE}") from None
    uploads = []
    for number, one in enumerate(body.samples, 1):
        name, text = one.name or f"sample {number}", re.sub(r"^data:[^,]*;base64,", "", one.data)
        text = text.translate(_PLAIN_BASE64).rstrip("=")
        try:
            data = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        except ValueError:
            raise InputError(f"the data of {name} is neither base64 nor a data URL") from None
        uploads.append((_trait_of(one.trait or ""), Sample(data, name, dpi=one.dpi)))
    return Form(uploads, body.fields)


def _trait_of(field: str) -> str:
    return UNKNOWN_TRAIT if trait_name(field) in _NO_TRAIT else trait_name(field)


async def _read_multipart(request: Request) -> Form:
    try:
        parser = _InMemory(
            request.headers,
            request.stream(),
            max_files=parameters.MOST_FILES,
            max_fields=parameters.MOST_FILES,
        )
        form = await parser.parse()
    except (MultiPartException, ValueError, LookupError, ClientDisconnect) as error:
        raise InputError(f"the multipart body cannot be read: {error}") from None
    try:
        uploads, texts = [], {}
        for field, file in form.multi_items():
            if isinstance(file, str) and (field in (FIELDS, RESOLUTIONS) or not file):
                # A form sends an empty text for each field that was left alone.
                texts[field] = file
                continue
            if isinstance(file, str) or not trait_name(field):
                raise InputError(
                    f"the field {field!r} must be a file, named by its trait; options go in the URL"
                )
            uploads.append((_trait_of(field), Sample(await file.read(), file.filename or field)))
    finally:
        await form.close()
    if not uploads:
        raise InputError(
            f"send at least one file, in a field named by its trait or `{UNKNOWN_TRAIT}`"
        )
    if texts.get(RESOLUTIONS, "").strip():
        _give_resolutions(uploads, texts[RESOLUTIONS])
    return Form(uploads, _fields_in(texts[FIELDS]) if FIELDS in texts else None)


def _give_resolutions(uploads: Uploads, text: str) -> None:
    try:
        given = list(zip(uploads, _RESOLUTIONS.validate_json(text), strict=True))
    except ValueError:
        raise InputError(
            f"`{RESOLUTIONS}` must be a JSON list with a dpi or null for each file, as [500, null]"
        ) from None
    for (_, sample), dpi in given:
        check_dpi(dpi)
        sample.given_dpi = dpi


def _fields_in(text: str) -> dict[str, str]:
    try:
        return _FIELDS.validate_json(text.strip() or "{}")
    except ValueError:
        raise InputError(
            f'`{FIELDS}` must be a JSON object of text, as {{"born": "1990"}}'
        ) from None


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
