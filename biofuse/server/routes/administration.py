"""The audit trail, tokens, and copies of the gallery."""

import io
import os
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, BinaryIO, Literal

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict

from biofuse.records.audit import AuditCheck, AuditEntry
from biofuse.records.tokens import Token
from biofuse.server.routes.arguments import Limit, Served, for_role

_admin = for_role("admin")
ROUTERS = (_admin,)


class TokenRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str
    role: Literal["search", "enroll", "admin"]


@dataclass
class AuditPage:
    entries: list[AuditEntry]
    #: The number of the trail's last entry.
    last: int


def _download(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@_admin.get("/audit")
def audit(
    gallery: Served,
    person: Annotated[int | None, Query(description="Only about this id")] = None,
    after: Annotated[int, Query(ge=0, description="Start after the entry with this number")] = 0,
    limit: Limit = 100,
) -> AuditPage:
    """Entries of the audit trail, oldest first."""
    entries = islice(gallery.audit.entries(person=person, after=after), limit)
    return AuditPage(list(entries), gallery.audit.count())


@_admin.get("/audit/verify")
def verify_audit(
    gallery: Served,
    head: Annotated[str | None, Query(description="The `head` of an earlier check")] = None,
) -> AuditCheck:
    """Check the audit trail's hash chain."""
    return gallery.audit.verify(head)


@_admin.get("/tokens")
def tokens(gallery: Served) -> dict[str, list[Token]]:
    """Every token that has been made, without its secret."""
    return {"tokens": list(gallery.tokens.list())}


@_admin.post("/tokens")
def add_token(wanted: TokenRequest, gallery: Served) -> dict[str, Any]:
    """Make a token. `token` is its secret, which is not shown again."""
    token, secret = gallery.tokens.add(wanted.name, wanted.role)
    return {**token.as_dict(), "token": secret}


@_admin.delete("/tokens/{id}")
def revoke_token(id: int, gallery: Served, force: bool = False) -> Token:
    """It is refused from the next request on. The last admin's token needs `force`."""
    return gallery.tokens.revoke(id, force=force)


@_admin.post("/backup", **_download("application/octet-stream"))
def backup(gallery: Served) -> Response:
    """A checked copy of the gallery, which is encrypted if the gallery is."""
    file = gallery.backup_file()
    size = os.fstat(file.fileno()).st_size
    headers = {**_named("backup.db"), "Content-Length": str(size)}
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/octet-stream")


@_admin.post("/export", **_download("application/zip"))
def export(gallery: Served, format: Literal["iso", "ansi", "biofuse"] = "iso") -> Response:
    """What `biofuse export` writes, as a zip file. It is not encrypted."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in gallery.exported_files(format=format):
            archive.writestr(name, data)
    return Response(buffer.getvalue(), headers=_named("export.zip"), media_type="application/zip")


def _named(file: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{file}"'}


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(2**20), b"")
