"""The API's routes. Each parses, calls the gallery, and returns what the command line prints."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from biofuse.errors import GalleryError, InputError
from biofuse.gallery.api import Gallery
from biofuse.gallery.options import Options
from biofuse.gallery.results import Enrollment, GalleryInfo, Identification
from biofuse.samples.names import KNOWN_TRAITS, person_name
from biofuse.samples.parameters import DPI_RANGE
from biofuse.server import uploads
from biofuse.server.guard import refusal
from biofuse.server.protocol import UNKNOWN_TRAIT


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
            403: "The request came from another site's page",
            404: "No such person or exchange",
            409: "The gallery or a matcher cannot do this as it stands",
            413: "The upload is too large",
            422: "The request cannot be used as given",
            429: "Too many exchanges are open",
            503: "The server is busy",
        }.items()
    },
)


async def _gallery(request: Request) -> Gallery:
    return request.app.state.gallery


async def _options(
    fpir: Annotated[float | None, Query(gt=0, lt=1, description="Default 0.001")] = None,
    threshold: Annotated[
        float | None, Query(gt=0, lt=1, description="A posterior, in place of fpir")
    ] = None,
    penetration: Annotated[float | None, Query(gt=0, le=100, description="In percent")] = None,
    miss_budget: Annotated[float | None, Query(ge=0, lt=1)] = None,
    exhaustive: bool = False,
    method: Annotated[str, Query(description="As `identify --method`")] = "default",
    prior: Annotated[
        float | None, Query(gt=0, lt=1, description="The chance of a stranger, for posteriors")
    ] = None,
    top: Annotated[int, Query(ge=1, le=1000)] = 3,
    require: Annotated[
        list[str] | None, Query(description="A trait that must pass by itself")
    ] = None,
) -> Options:
    return Options(
        fpir=fpir,
        threshold=threshold,
        penetration=None if penetration is None else penetration / 100,
        miss_budget=miss_budget,
        method="exhaustive" if exhaustive else method,
        prior=prior,
        top=top,
        require=tuple(require or ()),
    )


Served = Annotated[Gallery, Depends(_gallery)]
Chosen = Annotated[Options, Depends(_options)]
Files = Annotated[uploads.Uploads, Depends(uploads.read_uploads)]
Dpi = Annotated[float | None, Query(ge=DPI_RANGE[0], le=DPI_RANGE[1])]


def _answer(request: Request, answer: Identification) -> Response:
    request.app.state.metrics.count(answer)
    return JSONResponse(answer.as_dict())


@router.post("/identify", response_model=Identification, openapi_extra=uploads.BODY)
def identify(
    request: Request, gallery: Served, options: Chosen, files: Files, dpi: Dpi = None
) -> Response:
    """Who the claimant is. The answer is that of `biofuse identify --json`."""
    return _answer(request, gallery.identify(uploads.one_attempt(files), options, dpi=dpi))


@router.post("/verify/{person:path}", response_model=Identification, openapi_extra=uploads.BODY)
def verify(
    request: Request, person: str, gallery: Served, options: Chosen, files: Files, dpi: Dpi = None
) -> Response:
    """Whether the claimant is this person. Here `fpir` is the 1:1 false-match rate."""
    if person not in gallery:
        raise HTTPException(404, f"{person} is not enrolled")
    return _answer(request, gallery.verify(person, uploads.one_attempt(files), options, dpi=dpi))


@router.get("/people")
def people(gallery: Served) -> dict[str, list[str]]:
    """Everyone who is enrolled."""
    return {"people": gallery.people()}


@router.post("/people/{person:path}", response_model=Enrollment, openapi_extra=uploads.BODY)
def enroll(
    person: str,
    gallery: Served,
    files: Files,
    dpi: Dpi = None,
    new_trait: Annotated[bool, Query(description="Allow a trait that is not yet known")] = False,
) -> Response:
    """Enroll a person, or add to their samples. Files that fail are listed, and the rest go on."""
    traits = gallery.traits()
    unknown = {trait for trait, _ in files} - {UNKNOWN_TRAIT, *traits, *KNOWN_TRAITS}
    if unknown and not new_trait:
        raise InputError(
            f"a file's field is its trait, and {min(unknown)} is not known; use "
            f"{', '.join(sorted(traits)) or 'right_index, face'}, or add ?new_trait=true"
        )
    report = gallery.enroll({person: uploads.separately(files)}, dpi=dpi)
    if not (report.added or report.known):
        detail = "; ".join(f"{one.path}: {one.reason}" for one in report.failures)
        return refusal(422, detail, failures=report.as_dict()["failures"])
    return JSONResponse(report.as_dict())


@router.delete("/people/{person:path}")
def remove(person: str, gallery: Served) -> dict[str, str]:
    """Erase a person for good."""
    if not gallery.remove(person):
        raise HTTPException(404, f"{person} is not enrolled")
    return {"removed": person_name(person)}


@router.post("/exchanges")
def start_exchange(
    request: Request,
    gallery: Served,
    options: Chosen,
    most_samples: Annotated[int | None, Query(ge=1)] = None,
) -> dict[str, Any]:
    """Start a step-by-step identification. The answer has its `id`, and the trait to present."""
    exchange = gallery.exchange(options, most_samples=most_samples)
    return {"id": request.app.state.exchanges.add(exchange), **exchange.step.as_dict()}


@router.post("/exchanges/{id}", openapi_extra=uploads.BODY)
def present(request: Request, id: str, files: Files, dpi: Dpi = None) -> dict[str, Any]:
    """Present one file: named by its trait, or `sample` for the trait that was asked for."""
    exchange = request.app.state.exchanges.get(id)
    if len(files) != 1:
        raise InputError("present one file at a time")
    trait, sample = files[0]
    if trait == UNKNOWN_TRAIT:
        trait = exchange.step.next_trait or trait
    step = exchange.present(trait, sample, dpi=dpi)
    if step.decision != "present_another":
        request.app.state.exchanges.end(id)
        if step.identification:
            request.app.state.metrics.count(step.identification)
    return {"id": id, **step.as_dict()}


@router.delete("/exchanges/{id}", status_code=204)
def abandon_exchange(request: Request, id: str) -> None:
    """Forget an exchange and its templates now."""
    request.app.state.exchanges.end(id)


@router.get("/info")
def info(gallery: Served) -> GalleryInfo:
    """As `biofuse info --json`."""
    return gallery.info()


@router.get("/health")
def health(gallery: Served) -> dict[str, str]:
    """Answers once the matchers have started, and needs no token."""
    try:
        gallery.ping()
    except GalleryError:
        raise HTTPException(503, "the gallery's file is gone or unusable; /info says why") from None
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """For Prometheus."""
    return Response(
        generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST
    )
