"""Looking at samples: their quality, and two side by side. Nothing is stored."""

import base64
from typing import Annotated, Any

from fastapi import HTTPException, Query, Request, Response
from pydantic import StringConstraints
from starlette.concurrency import run_in_threadpool

from biofuse.contract.sample import Sample
from biofuse.errors import InputError
from biofuse.search.examining import Enrolled
from biofuse.server import uploads
from biofuse.server.protocol import UNKNOWN_TRAIT
from biofuse.server.routes.arguments import Dpi, Files, Served, for_role

ROUTERS = _search, _enroll, _admin = for_role("search"), for_role("enroll"), for_role("admin")
_Record = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}(/[0-9]{1,18})?$")]


@_search.post("/quality", openapi_extra=uploads.BODY)
def quality(gallery: Served, files: Files, dpi: Dpi = None) -> dict[str, list[dict[str, Any]]]:
    """What `biofuse quality --json` prints for each sample, with a small `preview`."""
    assessed = (
        one
        for trait, file in files
        for one in gallery.examine.quality(
            file, trait=None if trait == UNKNOWN_TRAIT else trait, dpi=dpi
        )
    )
    return {"samples": [{**own.as_dict(), "preview": _url(png)} for own, png in assessed]}


@_enroll.post("/compare", openapi_extra=uploads.COMPARISON)
async def compare(
    request: Request,
    gallery: Served,
    record: Annotated[
        list[_Record] | None,
        Query(description="In place of a file: a person's id, or ID/SAMPLE. It needs an admin."),
    ] = None,
    dpi: Dpi = None,
) -> dict[str, Any]:
    """What `biofuse compare --json` prints for two files or records, with the `picture`."""
    if record and not request.state.caller.may("admin"):
        raise HTTPException(403, "looking at an enrolled sample needs a token with the role admin")
    enrolled = [_enrolled(*map(int, text.split("/"))) for text in record or ()]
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
    """An enrolled print's minutiae, on its ridges if the gallery keeps them."""
    return Response(gallery.examine.picture(id, sample), media_type="image/png")


def _enrolled(person: int, sample: int | None = None) -> Enrolled:
    return Enrolled(person, sample=sample)


def _url(png: bytes | None) -> str | None:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}" if png else None
