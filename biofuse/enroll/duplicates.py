"""People who are enrolled twice, under different names."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from biofuse import progress, workers
from biofuse.engine.adaptive import AdaptiveSearch
from biofuse.engine.decision import Policy
from biofuse.engine.parameters import MISS_BUDGET
from biofuse.enroll import parameters
from biofuse.enroll.results import Duplicate, Duplicates
from biofuse.errors import GalleryBusy, MatcherError
from biofuse.index.snapshot import Snapshot
from biofuse.index.update import bring_up_to_date
from biofuse.matchers.runner import Runners
from biofuse.search.options import Options, Request
from biofuse.search.parameters import DEFAULT_FPIR, PROBES_A_PASS
from biofuse.search.probe import enrolled_probe
from biofuse.search.search import Result, Search, screen_ahead
from biofuse.storage import audit, modalities, reviews
from biofuse.storage.people import exists
from biofuse.storage.store import Store
from biofuse.text import plural

_log = logging.getLogger(__name__)


def request_for_duplicates(fpir: float, miss_budget: float = MISS_BUDGET) -> Request:
    method, policy = AdaptiveSearch(miss_budget, candidates=0), Policy(fpir=fpir, every=True)
    return Request(Options(top=1), method, policy, most_refined=parameters.DUPLICATES_REFINED)


def queue_pairs(store: Store, pairs: Duplicates) -> None:
    if pairs and not store.writable:
        pairs.warnings += ("the gallery is read-only, so the pairs were not queued for review",)
    elif pairs:
        with store.recording() as db:
            for pair in pairs:
                # Either of them may have been removed since the run began.
                if exists(db, pair.first_id) and exists(db, pair.second_id):
                    reviews.add(db, "duplicate", pair.first_id, pair.second_id)
            audit.record(db, "duplicates", f"found {plural(len(pairs), 'pair')}")


def refit_after_pairs(store: Store, runners: Runners) -> tuple[str, ...]:
    """Someone in several pairs may be degenerate. If the gallery is busy, its writer finds out."""
    with store.reading() as db:
        due = any(modality.stale for modality in modalities.read_all(db))
    if due and store.writable:
        with suppress(GalleryBusy), store.sole_writer(at_once=True):
            return tuple(bring_up_to_date(store, runners))
    return ()


def find_duplicates(snapshot: Snapshot, fpir: float | None, miss_budget: float) -> Duplicates:
    """`fpir` is the chance of even one false pair. By default each search is as `identify`'s."""
    people = snapshot.everyone().people.tolist()
    each = DEFAULT_FPIR if fpir is None else fpir / max(len(people), 1)
    request = request_for_duplicates(each, miss_budget)
    notices = [notice for m in snapshot.modalities if (notice := snapshot.index(m).notice)]
    pairs, failures, warned = list[Duplicate](), [], list[str]()
    with progress.bar("Searching", len(people), "people") as bar:
        for start in range(0, len(people), PROBES_A_PASS):
            for person, result in _search(snapshot, people[start : start + PROBES_A_PASS], request):
                pairs += _pairs(snapshot, person, result)
                if result.answer.cause == "matcher_error":
                    failures.append(result.answer.reason)
                elif result.verdict:
                    warned += [w for w in result.answer.warnings if w not in notices]
                bar.update()
    summary = (
        f"the search failed for {len(failures):,} of {plural(len(people), 'person', 'people')}"
    )
    if 2 * len(failures) > len(people):
        raise MatcherError(f"{summary}: {failures[0]}")
    strongest = {
        (p.first_id, p.second_id): p for p in sorted(pairs, key=lambda p: p.evidence)
    }.values()
    found = Duplicates(sorted(strongest, key=lambda p: (-p.evidence, p.first, p.second)))
    if warned:
        notices.append(f"{plural(len(warned), 'warning')} in all, such as: {warned[0]}")
    if failures:
        notices.append(f"{summary}: {failures[0]}")
    found.warnings, found.failed = tuple(notices), len(failures)
    _log.info("found %d pairs among %d people", len(found), len(people))
    return found


def _search(snapshot: Snapshot, people: list[int], request: Request) -> list[tuple[int, Result]]:
    searches = [Search(enrolled_probe(snapshot, person)) for person in people]
    screen_ahead(snapshot, searches, request)
    results: dict[int, Result] = {}

    def search(at: int) -> None:
        results[at] = searches[at].run(
            snapshot, replace(request, excluded=(people[at], *snapshot.told_apart(people[at])))
        )

    safe = all(snapshot.index(m).runner.matcher.thread_safe for m in snapshot.modalities)
    workers.share_out(search, len(people), wanted=safe)
    return [(person, results[at]) for at, person in enumerate(people)]


def _pairs(snapshot: Snapshot, person: int, result: Result) -> Iterator[Duplicate]:
    """Either of two may have been removed since the run began."""
    matches = result.verdict.also if result.verdict else ()
    for match in matches:
        if names := snapshot.names([person, match.person]):
            (first, first_id), (second, second_id) = sorted((n, id_) for id_, n in names.items())
            scores = next(c.scores for c in result.answer.candidates if c.id == match.person)
            yield Duplicate(
                first=first,
                second=second,
                first_id=first_id,
                second_id=second_id,
                evidence=match.evidence,
                scores=scores,
            )
