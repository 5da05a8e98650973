"""Arguments that several routes share."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from biofuse.contract.parameters import DPI_RANGE
from biofuse.gallery import Gallery
from biofuse.server import parameters, uploads
from biofuse.server.access import needs


def for_role(role: str) -> APIRouter:
    """Routes that need this role or a higher one. /docs groups them by it."""
    return APIRouter(dependencies=[needs(role)], tags=[role])


async def _gallery(request: Request) -> Gallery:
    return request.app.state.gallery


Served = Annotated[Gallery, Depends(_gallery)]
Files = Annotated[uploads.Uploads, Depends(uploads.read_uploads)]
Dpi = Annotated[float | None, Query(ge=DPI_RANGE[0], le=DPI_RANGE[1])]
Search = Annotated[str, Query(description="Words of the name or fields, in any case or accents")]
Offset = Annotated[int, Query(ge=0, le=2**31)]
Limit = Annotated[int, Query(ge=1, le=parameters.LONGEST_PAGE)]
