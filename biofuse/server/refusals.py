"""How errors become statuses."""

from __future__ import annotations

from fastapi import HTTPException
from fastapi.exceptions import RequestValidationError
from starlette.responses import JSONResponse, Response

from biofuse.errors import DamagedRecord, GalleryBusy, InputError, NotFound

_STATUSES = ((NotFound, 404), (InputError, 422), (GalleryBusy, 503))
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "1"},
}


def refusal(status: int, detail: str, **more: object) -> Response:
    body = {"detail": detail.encode(errors="backslashreplace").decode(), **more}
    return JSONResponse(body, status, _HEADERS.get(status))


def explained(error: Exception, *, with_names: bool = False) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        return refusal(422, "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors()))
    if isinstance(error, DamagedRecord) and not with_names:
        return refusal(409, "a record of the gallery is damaged; tell its administrator")
    return refusal(next((s for kind, s in _STATUSES if isinstance(error, kind)), 409), str(error))
