"""Reading and correcting records, and the review queue. A correction takes a person's id."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict

from biofuse.errors import NotFound
from biofuse.records.people import Record
from biofuse.records.review import Review
from biofuse.server.jobs import Job
from biofuse.server.refusals import refusal
from biofuse.server.routes.arguments import Limit, Offset, Search, Served, for_role

ROUTERS = _enroll, _admin = for_role("enroll"), for_role("admin")


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str | None = None
    #: Only these change, and null removes one.
    fields: dict[str, str | None] = {}


@dataclass
class RecordPage:
    records: list[Record]
    total: int


@dataclass
class ReviewPage:
    reviews: list[Review]
    total: int


@_enroll.get("/people")
def people(
    gallery: Served,
    search: Search = "",
    offset: Offset = 0,
    limit: Annotated[int | None, Query(ge=1)] = None,
) -> dict[str, list[str]]:
    """The names on all records, or on one page of them."""
    return {"people": [n for _, n in gallery.records.names(search, offset=offset, limit=limit)]}


@_enroll.get("/people/{person:path}")
def show(person: str, gallery: Served) -> Record:
    """As `biofuse show --json`."""
    return gallery.records.show(person)


@_enroll.get("/records")
def records(
    gallery: Served, search: Search = "", offset: Offset = 0, limit: Limit = 50
) -> RecordPage:
    """One page of records, by name."""
    page = gallery.records.page(search, offset=offset, limit=limit)
    return RecordPage(list(page), page.total)


@_enroll.get("/records/{id}", response_model=Record)
def record(id: int, gallery: Served) -> Record | Response:
    """One person's record, by their id. If it was merged away, the 404 has `merged_into`."""
    try:
        return gallery.records.show(id)
    except NotFound as error:
        return refusal(
            404, str(error), error="not_found", merged_into=gallery.records.merged_into(id)
        )


@_admin.delete("/records/{id}")
def erase(id: int, gallery: Served) -> dict[str, int]:
    """Erase a person for good."""
    if not gallery.remove(id):
        raise NotFound(f"#{id} is not in the gallery")
    return {"removed": id}


@_admin.patch("/records/{id}")
def correct(id: int, correction: Correction, gallery: Served) -> Record:
    """Rename a person, or change their fields. Only the fields given change; null removes one."""
    return gallery.records.update(id, name=correction.name, changes=correction.fields)


@_admin.post("/records/{id}/merge/{other}")
def merge(id: int, other: int, gallery: Served) -> Record:
    """Give this person the other's samples and fields, and erase the other's name."""
    return gallery.records.merge(id, other)


@_admin.delete("/records/{id}/samples/{sample}")
def remove_sample(id: int, sample: int, gallery: Served) -> dict[str, list[int]]:
    """Erase one sample, unless it is the person's last."""
    return {"removed": gallery.records.remove(id, sample=sample)}


@_admin.delete("/records/{id}/traits/{trait}")
def remove_trait(id: int, trait: str, gallery: Served) -> dict[str, list[int]]:
    """Erase a person's samples of one trait, unless they are their last."""
    return {"removed": gallery.records.remove(id, trait=trait)}


@_enroll.get("/review")
def reviews(gallery: Served, offset: Offset = 0, limit: Limit = 50) -> ReviewPage:
    """The suspicions that wait for someone to look, oldest first."""
    page = gallery.review.pending(offset=offset, limit=limit)
    return ReviewPage(list(page), page.total)


@_admin.post("/review/{id}/merge")
def merge_pair(
    id: int,
    gallery: Served,
    keep: Annotated[int | None, Query(description="A person's id; by default the earlier")] = None,
) -> Record:
    """The pair is one person."""
    return gallery.review.merge(id, keep=keep)


@_admin.post("/review/{id}/dismiss")
def dismiss(id: int, gallery: Served) -> Review:
    """Nothing is wrong, so held samples are accepted. A pair is marked as different people."""
    return gallery.review.dismiss(id)


@_admin.post("/review/{id}/reject")
def reject(id: int, gallery: Served) -> Review:
    """Erase the samples that this entry holds."""
    return gallery.review.reject(id)


@_admin.post("/duplicates")
def duplicates(
    request: Request,
    fpir: Annotated[float | None, Query(gt=0, lt=1)] = None,
    job: Annotated[bool, Query(description="Answer at once, and search in the background")] = False,
) -> Job:
    """Search for everyone among the others, and queue the pairs for review. It can take long."""
    search = request.app.state.duplicates
    return search.start(fpir) if job else search.run(fpir)


@_admin.get("/duplicates/job")
def duplicates_job(request: Request) -> Job:
    """How far the latest search for duplicates has come, and its pairs once it is done."""
    return request.app.state.duplicates.status()


@_admin.delete("/duplicates/job")
def cancel_duplicates(request: Request) -> Job:
    """It stops within seconds. The next search goes on from there."""
    return request.app.state.duplicates.cancel()
