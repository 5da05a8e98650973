"""The API's routes. Each parses, calls the gallery, and returns what the command line prints."""

from fastapi import APIRouter, Depends, Request

from biofuse.errors import InputError
from biofuse.server.routes import (
    administration,
    enrolling,
    examining,
    monitoring,
    records,
    searching,
    sites,
)


async def _no_unknown_options(request: Request) -> None:
    """A mistyped `fpir` must not mean the default, nor `?dry_run=true` a real removal."""
    if not request.query_params:
        return
    operation = request.app.openapi()["paths"][request.scope["route"].path_format]
    declared = operation[request.method.lower()].get("parameters", ())
    known = {parameter["name"] for parameter in declared if parameter["in"] == "query"}
    if unknown := set(request.query_params) - known:
        raise InputError(f"this route has no option {min(unknown)}; /docs lists those that it has")


router = APIRouter(
    dependencies=[Depends(_no_unknown_options)],
    responses={
        status: {"description": meaning}
        for status, meaning in {
            401: "The token is missing or wrong",
            403: "The token's role does not allow this, or the request came from another site",
            404: "No such person, sample, review, token or exchange",
            409: "The gallery or a matcher cannot do this as it stands",
            413: "The upload is too large",
            422: "The request cannot be used as given",
            429: "Too many exchanges are open, or too many tokens were wrong",
            503: "The server is busy",
        }.items()
    },
)
for _part in (searching, enrolling, examining, records, administration, sites, monitoring):
    for _own in _part.ROUTERS:
        router.include_router(_own)
