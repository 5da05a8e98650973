"""Identifying and verifying, at once or step by step."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse

from biofuse import workers
from biofuse.errors import InputError
from biofuse.search.answers import DecisionAlone, Identification
from biofuse.search.exchange import Step
from biofuse.search.options import Options
from biofuse.search.parameters import DEFAULT_FPIR
from biofuse.server import parameters, uploads
from biofuse.server.protocol import UNKNOWN_TRAIT
from biofuse.server.routes.arguments import Dpi, Files, Served, for_role

router = for_role("search")
ROUTERS = (router,)
# The one more than the cores uses the time in which the others wait for the gallery.
_TURNS = threading.Semaphore(workers.CORES + 1)
_REASONS = {
    "conflict": "the samples are not all of one person",
    "someone_else": "the samples are of someone else",
    "matcher_error": "the gallery could not be searched in full; tell its administrator",
}


async def _options(
    request: Request,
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
    # A looser threshold would name the nearest person for any sample.
    if not request.state.caller.may("enroll") and (threshold or (fpir or 0) > DEFAULT_FPIR):
        raise HTTPException(
            403, f"the role search may not set threshold, nor fpir over {DEFAULT_FPIR}"
        )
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


Chosen = Annotated[Options, Depends(_options)]


@contextmanager
def _in_turn() -> Iterator[None]:
    """More searches at once would slow one another. None waits long behind a slow one."""
    has_turn = _TURNS.acquire(timeout=parameters.SEARCH_WAIT_SECONDS)
    try:
        with workers.keeping_a_core_busy():
            yield
    finally:
        if has_turn:
            _TURNS.release()


def _enrolled_name(gallery: Served, person: str) -> str:
    if (name := str(gallery.records.claimed(person))) not in gallery:
        raise HTTPException(404, f"{person} is not enrolled, or has no sample left")
    return name


def _recorded(
    request: Request,
    action: str,
    answer: Identification,
    claimed: str | int | None = None,
    *,
    record: bool = True,
) -> dict[str, Any]:
    """The answer as the caller may see it, once it is in the audit trail."""
    if record:
        request.app.state.gallery.audit.record_search(action, answer, claimed)
    if action != "exchange":
        request.app.state.metrics.count(answer)
    return answer.as_dict() if request.state.caller.may("enroll") else _decision_alone(answer)


def _decision_alone(answer: Identification) -> dict[str, Any]:
    """With no score, and nothing that could name anyone else."""
    about_samples = answer.decision == "failed" and answer.cause != "matcher_error"
    reason = answer.reason if about_samples else _REASONS.get(answer.detail or answer.cause or "")
    return replace(DecisionAlone(**vars(answer)), reason=reason).as_dict()


@router.post("/identify", response_model=Identification, openapi_extra=uploads.BODY)
def identify(
    request: Request, gallery: Served, options: Chosen, files: Files, dpi: Dpi = None
) -> Response:
    """Who the claimant is. The answer is that of `biofuse identify --json`.

    The role `search` gets the decision and its cause, but no candidate and no score.
    """
    with _in_turn():
        answer = gallery.identify(uploads.one_attempt(files), options, dpi=dpi)
    return JSONResponse(_recorded(request, "identify", answer))


@router.post("/verify/{person:path}", response_model=Identification, openapi_extra=uploads.BODY)
def verify(
    request: Request,
    person: str,
    gallery: Served,
    options: Chosen,
    files: Files,
    dpi: Dpi = None,
    record: Annotated[int | None, Query(description="Their id; the name is then not used")] = None,
) -> Response:
    """Whether the claimant is this person. Here `fpir` is the 1:1 false-match rate."""
    claimed = _enrolled_name(gallery, person) if record is None else gallery.records.show(record).id
    with _in_turn():
        answer = gallery.verify(claimed, uploads.one_attempt(files), options, dpi=dpi)
    return JSONResponse(_recorded(request, "verify", answer, claimed))


@router.post("/faces", openapi_extra=uploads.BODY)
def identify_faces(
    request: Request,
    gallery: Served,
    options: Chosen,
    files: Files,
    person: Annotated[str | None, Query(description="Verify each face against them")] = None,
) -> dict[str, list[dict[str, Any]]]:
    """One answer for each face in a photo, with its `box`, as `identify --all-faces` gives."""
    claimed = None if person is None else _enrolled_name(gallery, person)
    answers = gallery.identify_faces(uploads.one_attempt(files), options, claimed=claimed)
    action = "identify" if claimed is None else "verify"
    return {"faces": [_recorded(request, action, answer, claimed) for answer in answers]}


@router.post("/exchanges")
def start_exchange(
    request: Request,
    gallery: Served,
    options: Chosen,
    most_samples: Annotated[int | None, Query(ge=1)] = None,
) -> dict[str, Any]:
    """Start a step-by-step identification. The answer has its `id`, and the trait to present."""
    exchange = gallery.exchange(options, most_samples=most_samples)
    id_ = request.app.state.exchanges.add(exchange, request.state.caller.actor)
    return {"id": id_, **exchange.step.as_dict()}


@router.post("/exchanges/{id}", openapi_extra=uploads.BODY)
def present(request: Request, id: str, files: Files, dpi: Dpi = None) -> dict[str, Any]:
    """Present one file: named by its trait, or `sample` for the trait that was asked for."""
    exchange = request.app.state.exchanges.get(id, request.state.caller.actor)
    if len(files) != 1:
        raise InputError("present one file at a time")
    trait, sample = files[0]
    if trait == UNKNOWN_TRAIT:
        trait = exchange.step.next_trait or trait
    return _stepped(request, id, exchange.present(trait, sample, dpi=dpi))


@router.post("/exchanges/{id}/skip")
def skip(
    request: Request,
    id: str,
    all: Annotated[bool, Query(description="Finish with the samples so far")] = False,
) -> dict[str, Any]:
    """The claimant cannot give the trait that was asked for."""
    exchange = request.app.state.exchanges.get(id, request.state.caller.actor)
    return _stepped(request, id, exchange.finish() if all else exchange.skip(), is_new=False)


def _stepped(request: Request, id: str, step: Step, *, is_new: bool = True) -> dict[str, Any]:
    if step.decision != "present_another":
        request.app.state.exchanges.end(id, request.state.caller.actor)
        if step.identification is not None:
            request.app.state.metrics.count(step.identification)
    found = step.identification
    answer = None if found is None else _recorded(request, "exchange", found, record=is_new)
    return {"id": id, **step.as_dict(), "identification": answer}


@router.delete("/exchanges/{id}", status_code=204)
def abandon_exchange(request: Request, id: str) -> None:
    """Forget an exchange and its templates now."""
    request.app.state.exchanges.end(id, request.state.caller.actor)
