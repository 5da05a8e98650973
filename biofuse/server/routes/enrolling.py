"""Enrolling and erasing people, by name."""

from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse

from biofuse.enroll.results import Enrollment
from biofuse.errors import InputError
from biofuse.matchers.registry import registry
from biofuse.samples.names import person_name
from biofuse.samples.patterns import RECORD, Reference, Who
from biofuse.server import uploads
from biofuse.server.protocol import UNKNOWN_TRAIT
from biofuse.server.refusals import refusal
from biofuse.server.routes.arguments import Dpi, Served, for_role

ROUTERS = _enroll, _admin = for_role("enroll"), for_role("admin")


@_enroll.post("/people/{person:path}", response_model=Enrollment, openapi_extra=uploads.ENROLLMENT)
def enroll(
    request: Request,
    person: str,
    gallery: Served,
    form: Annotated[uploads.Form, Depends(uploads.read_form)],
    dpi: Dpi = None,
    new_trait: Annotated[bool, Query(description="Allow a trait that is not yet known")] = False,
    strict: Annotated[
        bool, Query(description="Refuse them with 409 if anything is suspect")
    ] = False,
    min_quality: Annotated[int, Query(ge=0, le=100, description="A poorer sample fails")] = 0,
    record: Annotated[int | None, Query(description="Their id, if several have this name")] = None,
    new: Annotated[bool, Query(description="Another person than any who has this name")] = False,
    column: Annotated[str | None, Query(description="A manifest's column of ids")] = None,
    reference: Annotated[str | None, Query(description="Their value in that column")] = None,
) -> Response:
    """Enroll a person, or add to their samples. Files that fail are listed, and the rest go on.

    Only an admin changes the fields of a record that exists.
    """
    traits = gallery.traits()
    unknown = {t for t, _ in form.files if not registry().traits.find(t)} - {UNKNOWN_TRAIT, *traits}
    if unknown and not new_trait:
        raise InputError(
            f"a file's field is its trait, and {min(unknown)} is not known; use "
            f"{', '.join(sorted(traits)) or 'right_index, face'}, or add ?new_trait=true"
        )
    if column == RECORD or (record and gallery.records.show(record).name != person_name(person)):
        raise InputError(f"`record` must be the id of someone named {person}")
    who = record or Who(person, Reference(column, reference) if column and reference else None)
    if new:
        if record or column:
            raise InputError("`new` is for someone who has no record")
        who = Who(person, Reference(RECORD, ""))
    report = gallery.enroll(
        {who: uploads.separately(form.files)},
        dpi=dpi,
        strict=strict,
        min_quality=min_quality,
        fields={person: form.fields or {}},
        correct=request.state.caller.may("admin"),
    )
    if report.refused:
        return refusal(409, "; ".join(one.reason for one in report.suspects), **report.as_dict())
    if not (report.added or report.known):
        detail = "; ".join(f"{one.path}: {one.reason}" for one in report.failures)
        return refusal(422, detail, failures=report.as_dict()["failures"])
    return JSONResponse(report.as_dict())


@_admin.delete("/people/{person:path}")
def remove(person: str, gallery: Served) -> dict[str, str]:
    """Erase a person for good."""
    if not gallery.remove(person):
        raise HTTPException(404, f"{person} is not enrolled")
    return {"removed": person_name(person)}
