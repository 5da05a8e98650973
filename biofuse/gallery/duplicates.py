"""People who are enrolled twice, under different names."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from biofuse import progress, workers
from biofuse.engine.adaptive import AdaptiveSearch
from biofuse.engine.parameters import MISS_BUDGET
from biofuse.errors import GalleryBusy, MatcherError
from biofuse.gallery import parameters
from biofuse.gallery.identify import ProbeSearch, Request, Result, screen_ahead
from biofuse.gallery.options import Options, policy_of
from biofuse.gallery.pairing import across_traits
from biofuse.gallery.probe import enrolled_probe
from biofuse.gallery.results import Duplicate, Duplicates
from biofuse.index.snapshot import Snapshot
from biofuse.index.update import bring_up_to_date
from biofuse.matchers.runner import Runners
from biofuse.storage import audit, modalities, reviews
from biofuse.storage.people import find
from biofuse.storage.store import Store
from biofuse.text import plural

_log = logging.getLogger(__name__)


@dataclass
class _Findings:
    """Of one person's searches."""

    pairs: list[Duplicate] = field(default_factory=list)
    warnings: tuple[str, ...] = ()
    failure: str | None = None


def request_for_duplicates(fpir: float, miss_budget: float = MISS_BUDGET) -> Request:
    options = Options(fpir=fpir, top=1)
    # A pair that the fused evidence accepts is worth a look, even if some traits disagree.
    policy = replace(
        policy_of(options),
        checks_conflicts=False,
        discounts_groups=False,
        most_refined=parameters.DUPLICATES_REFINED,
        scores_runners_up=False,
    )
    return Request(options, AdaptiveSearch(miss_budget, candidates=0), policy)


def matches(
    snapshot: Snapshot, search: ProbeSearch, request: Request, excluded: Sequence[int]
) -> Iterator[Result]:
    """Search again without each one found, since a person may be enrolled under many names.

    The last result is no match.
    """
    while True:
        yield (result := search.run(snapshot, replace(request, excluded=tuple(excluded))))
        if result.person is None:
            return
        excluded = [*excluded, result.person]


def queue_pairs(store: Store, pairs: Duplicates) -> None:
    if pairs and not store.writable:
        pairs.warnings += ("the gallery is read-only, so the pairs were not queued for review",)
    elif pairs:
        with store.recording() as db:
            for pair in pairs:
                # Either of them may have been removed or renamed since the run began.
                if (first := find(db, pair.first)) and (second := find(db, pair.second)):
                    reviews.add(db, "duplicate", first, second)
            audit.record(db, "duplicates", f"found {plural(len(pairs), 'pair')}")


def refit_after_pairs(store: Store, runners: Runners) -> tuple[str, ...]:
    """Someone in several pairs may be degenerate. If the gallery is busy, its writer finds out."""
    with store.reading() as db:
        due = any(modality.stale for modality in modalities.read_all(db))
    if due and store.writable:
        with suppress(GalleryBusy), store.sole_writer(at_once=True):
            return tuple(bring_up_to_date(store, runners))
    return ()


def find_duplicates(snapshot: Snapshot, fpir: float, miss_budget: float) -> Duplicates:
    """`fpir` is the chance of even one false pair in the whole gallery."""
    people = snapshot.everyone().people.tolist()
    request = request_for_duplicates(fpir / max(len(people), 1), miss_budget)
    findings = []
    with progress.bar("Searching", len(people), "people") as bar:
        for start in range(0, len(people), parameters.PROBES_A_PASS):
            block = people[start : start + parameters.PROBES_A_PASS]
            findings += _search(snapshot, block, request)
            bar.update(len(block))
    notices = [notice for m in snapshot.modalities if (notice := snapshot.index(m).notice)]
    return _merged(findings, notices)


def _merged(findings: list[_Findings], notices: list[str]) -> Duplicates:
    failures = [one.failure for one in findings if one.failure]
    summary = (
        f"the search failed for {len(failures):,} of {plural(len(findings), 'person', 'people')}"
    )
    if 2 * len(failures) > len(findings):
        raise MatcherError(f"{summary}: {failures[0]}")
    pairs = sorted((pair for one in findings for pair in one.pairs), key=lambda p: p.evidence)
    strongest = {(pair.first, pair.second): pair for pair in pairs}.values()
    merged = Duplicates(sorted(strongest, key=lambda p: (-p.evidence, p.first, p.second)))
    warned = [w for one in findings for w in one.warnings if w not in notices and not one.failure]
    warnings = list(notices)
    if warned:
        warnings.append(f"{plural(len(warned), 'warning')} in all, such as: {warned[0]}")
    if failures:
        warnings.append(f"{summary}: {failures[0]}")
    merged.warnings, merged.failed = tuple(warnings), len(failures)
    _log.info("found %d pairs among %d people", len(merged), len(findings))
    return merged


def _search(snapshot: Snapshot, people: list[int], request: Request) -> list[_Findings]:
    searches = [
        ProbeSearch(enrolled_probe(snapshot, person), across_traits, prepare_ahead=False)
        for person in people
    ]
    screen_ahead(snapshot, searches, request, every_modality=True)
    found = [_Findings() for _ in people]

    def search(at: int) -> None:
        found[at] = _search_for(snapshot, searches[at], people[at], request)

    if all(snapshot.index(modality).runner.matcher.thread_safe for modality in snapshot.modalities):
        workers.share_out(search, len(people))
    else:
        for at in range(len(people)):
            search(at)
    return found


def _search_for(
    snapshot: Snapshot, search: ProbeSearch, person: int, request: Request
) -> _Findings:
    findings, excluded = _Findings(), [person, *snapshot.known_to_differ(person)]
    for result in matches(snapshot, search, request, excluded) if search.probe.samples else ():
        answer = result.answer
        findings.failure = answer.reason if answer.cause == "matcher_error" else None
        if result.verdict is None:
            break
        findings.warnings = answer.warnings
        # Either of them may have been removed since the run began.
        if answer.person and (name := snapshot.name(person)):
            first, second = sorted((name, answer.person))
            evidence, scores = result.verdict.leaders[0].evidence, answer.candidates[0].scores
            findings.pairs.append(
                Duplicate(first=first, second=second, evidence=evidence, scores=scores)
            )
    return findings
