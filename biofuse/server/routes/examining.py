"""Looking at samples: their quality, and two side by side. Nothing is stored."""

import base64
import re
from typing import Annotated, Any

from fastapi import HTTPException, Query, Request, Response
from pydantic import StringConstraints
from starlette.concurrency import run_in_threadpool

from biofuse.contract import pixels
from biofuse.contract.sample import Sample
from biofuse.errors import InputError
from biofuse.search.examining import Enrolled
from biofuse.server import uploads
from biofuse.server.protocol import UNKNOWN_TRAIT
from biofuse.server.routes.arguments import Dpi, Files, Served, for_role

ROUTERS = _search, _enroll, _admin = for_role("search"), for_role("enroll"), for_role("admin")
_Record = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}(/.{1,200})?$")]


@_search.post("/quality", openapi_extra=uploads.BODY)
def quality(gallery: Served, files: Files, dpi: Dpi = None) -> dict[str, list[dict[str, Any]]]:
    """What `biofuse quality --json` prints for each sample, with a small `preview`."""
    assessed = (
        one for t, file in files for one in gallery.examine.quality(file, trait=_known(t), dpi=dpi)
    )
    return {"samples": [{**own.as_dict(), "preview": _url(png)} for own, png in assessed]}


@_search.post("/parts", openapi_extra=uploads.BODY)
def parts(gallery: Served, files: Files, dpi: Dpi = None) -> dict[str, list[dict[str, Any]]]:
    """The samples that a card or a slap holds, in the form that the other routes take as JSON."""
    found = (
        part for t, file in files for part in gallery.examine.parts(file, trait=_known(t), dpi=dpi)
    )
    return {"samples": list(map(_encoded, found))}


def _known(trait: str) -> str | None:
    return None if trait == UNKNOWN_TRAIT else trait


def _encoded(part: Sample) -> dict[str, Any]:
    dpi = part.given_dpi or (part.stated_dpi and part.stated_dpi[0])
    data = part.data if pixels.stretch(part.stated_dpi) == 1 else pixels.encode(part.grey())
    return {
        "trait": part.trait,
        "name": part.name,
        "dpi": dpi,
        "data": base64.b64encode(data).decode(),
    }


@_enroll.post("/compare", openapi_extra=uploads.COMPARISON)
async def compare(
    request: Request,
    gallery: Served,
    record: Annotated[
        list[_Record] | None,
        Query(description="In place of a file: a person's ID, ID/SAMPLE or ID/TRAIT, for an admin"),
    ] = None,
    dpi: Dpi = None,
) -> dict[str, Any]:
    """What `biofuse compare --json` prints for two files or records, with the `picture`."""
    if record and not request.state.caller.may("admin"):
        raise HTTPException(403, "looking at an enrolled sample needs a token with the role admin")
    enrolled = [_enrolled(text) for text in record or ()]
    files = await uploads.read_uploads(request) if len(enrolled) < 2 else []
    sides: list[Sample | Enrolled] = [*(file for _, file in files), *enrolled]
    if len(sides) != 2:
        raise InputError("give two files, two records, or one of each")
    result = await run_in_threadpool(gallery.examine.compare, sides[0], sides[1], dpi=dpi)
    return {**result.as_dict(), "picture": _url(result.picture)}


@_admin.get(
    "/records/{id}/samples/{sample}/picture",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
)
def picture(id: int, sample: int, gallery: Served) -> Response:
    """An enrolled print's minutiae, on its ridges or its image; or a face whose image is kept."""
    return Response(gallery.examine.picture(id, sample), media_type="image/png")


def _enrolled(text: str) -> Enrolled:
    person, _, part = text.partition("/")
    # A trait may be a code such as 02, which no sample's id is.
    if re.fullmatch(r"[1-9][0-9]{0,17}", part):
        return Enrolled(int(person), sample=int(part))
    return Enrolled(int(person), part or None)


def _url(png: bytes | None) -> str | None:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}" if png else None
