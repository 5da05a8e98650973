"""The audit trail, tokens, and copies of the gallery."""

import io
import zipfile
from dataclasses import astuple, dataclass, fields
from itertools import chain, islice
from typing import Annotated, Any, Literal

from fastapi import Depends, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict

from biofuse.records.audit import AuditCheck, AuditEntry
from biofuse.records.tokens import Token
from biofuse.samples.manifest import sheet_row
from biofuse.server.downloads import attachment, documented_as, sent_file
from biofuse.server.routes.arguments import Limit, Offset, Served, for_role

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


@dataclass
class LatestEntries:
    entries: list[AuditEntry]
    total: int


def _filters(
    person: Annotated[str | None, Query(description="Only about this name, uid, or #id")] = None,
    actor: Annotated[str | None, Query(description="A user, or a token's name")] = None,
    action: str | None = None,
    since: Annotated[str | None, Query(description="A date or a time in ISO 8601")] = None,
    until: Annotated[str | None, Query(description="A time, or a date with its end")] = None,
) -> dict[str, Any]:
    return {"person": person, "actor": actor, "action": action, "since": since, "until": until}


_Filters = Annotated[dict[str, Any], Depends(_filters)]


@_admin.get("/audit")
def audit(
    gallery: Served,
    filters: _Filters,
    after: Annotated[int, Query(ge=0, description="Start after the entry with this number")] = 0,
    limit: Limit = 100,
) -> AuditPage:
    """Entries of the audit trail, oldest first."""
    entries = islice(gallery.audit.entries(after=after, **filters), limit)
    return AuditPage(list(entries), gallery.audit.count())


@_admin.get("/audit/latest")
def latest_audit(
    gallery: Served, filters: _Filters, offset: Offset = 0, limit: Limit = 50
) -> LatestEntries:
    """A page of the audit trail, newest first."""
    page = gallery.audit.page(offset=offset, limit=limit, **filters)
    return LatestEntries(list(page), page.total)


@_admin.get("/audit/sheet", **documented_as("text/csv"))
def audit_sheet(gallery: Served, filters: _Filters) -> Response:
    """What `biofuse audit --csv` prints."""
    titles = [field.name for field in fields(AuditEntry)]
    rows = (sheet_row(astuple(entry)) for entry in gallery.audit.entries(**filters))
    lines = chain(["\ufeff" + sheet_row(titles)], rows)
    chunks = iter(lambda: "".join(islice(lines, 1000)), "")
    return StreamingResponse(
        chunks, headers=attachment(gallery, "audit", "csv"), media_type="text/csv"
    )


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


@_admin.post("/backup", **documented_as("application/octet-stream"))
def backup(gallery: Served) -> Response:
    """A checked copy of the gallery, which is encrypted if the gallery is."""
    return sent_file(gallery.backup_file(), attachment(gallery, "backup", "db"))


@_admin.post("/export", **documented_as("application/zip"))
def export(gallery: Served, format: Literal["iso", "ansi", "biofuse"] = "iso") -> Response:
    """What `biofuse export` writes, as a zip file. It is not encrypted."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in gallery.exported_files(format=format):
            archive.writestr(name, data)
    return Response(
        buffer.getvalue(),
        headers=attachment(gallery, f"export-{format}", "zip"),
        media_type="application/zip",
    )
