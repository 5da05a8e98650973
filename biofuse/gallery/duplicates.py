"""People who are enrolled twice, under different names."""

from __future__ import annotations

import logging
import tempfile
from concurrent.futures import Executor, Future
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from biofuse import progress, workers
from biofuse.engine.adaptive import AdaptiveSearch
from biofuse.errors import MatcherError
from biofuse.gallery import parameters
from biofuse.gallery.identify import ProbeSearch, Request
from biofuse.gallery.options import Options, policy_of
from biofuse.gallery.pairing import across_traits
from biofuse.gallery.probe import enrolled_probe
from biofuse.gallery.results import Duplicate, Duplicates
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.runner import WORKER_RUNNERS
from biofuse.storage.store import Store
from biofuse.text import plural

_log = logging.getLogger(__name__)


@dataclass
class _Findings:
    """Of one person's searches."""

    pairs: list[Duplicate] = field(default_factory=list)
    warnings: tuple[str, ...] = ()
    failure: str | None = None


def find_duplicates(
    store: Store, snapshot: Snapshot, fpir: float, miss_budget: float, executor: Executor | None
) -> Duplicates:
    """`fpir` is the chance of even one false pair in the whole gallery."""
    people = len(snapshot.names)
    options = Options(fpir=fpir / max(people, 1), top=1)
    # A pair that the fused evidence accepts is worth a look, even if some traits disagree.
    policy = replace(
        policy_of(options), checks_conflicts=False, most_refined=parameters.DUPLICATES_REFINED
    )
    request = Request(options, AdaptiveSearch(miss_budget, candidates=0), policy)
    gallery = workers.share(executor, store.copy()) if executor else b""
    size = max(parameters.PEOPLE_A_TASK, people // parameters.MOST_TASKS)

    def start(part: range) -> Future[list[_Findings]]:
        if executor:
            return executor.submit(_search_copy, gallery, part, request)
        return workers.done(_search(snapshot, part, request))

    parts = (range(people)[at : at + size] for at in range(0, people, size))
    jobs = ((part, [start(part)]) for part in parts)
    findings = []
    with progress.bar("Searching", people, "people") as bar:
        for part, (found,) in workers.in_order(jobs, workers.ahead(executor, locally=0)):
            bar.update(len(part))
            findings += found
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


def _search_copy(gallery: bytes, people: range, request: Request) -> list[_Findings]:
    """On a worker, which has no access to our disk."""
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "gallery").write_bytes(gallery)
        with closing(Store(Path(scratch) / "gallery")) as store:
            snapshot = Snapshot(store, WORKER_RUNNERS)
            # Someone may have been removed between the count and the copy.
            return _search(
                snapshot, range(len(snapshot.names))[people.start : people.stop], request
            )


def _search(snapshot: Snapshot, people: range, request: Request) -> list[_Findings]:
    indexes = [snapshot.index(modality) for modality in snapshot.modalities]
    # Loading uses the pool, so it must be done before the searches occupy it.
    for index in indexes:
        index.load("screen")
    found = [_Findings() for _ in people]

    def search(at: int) -> None:
        found[at] = _search_for(snapshot, people[at], request)

    if all(index.runner.matcher.thread_safe for index in indexes):
        workers.share_out(search, len(people))
    else:
        for at in range(len(people)):
            search(at)
    return found


def _search_for(snapshot: Snapshot, person: int, request: Request) -> _Findings:
    """Search again without each one found, since a person may be enrolled under many names."""
    search = ProbeSearch(enrolled_probe(snapshot, person), across_traits, prepare_ahead=False)
    findings, excluded = _Findings(), [person]
    while search.probe.samples and len(excluded) < len(snapshot.names):
        result = search.run(snapshot, replace(request, excluded=tuple(excluded)))
        answer = result.answer
        if result.verdict is None:
            break
        findings.warnings, findings.failure = (
            answer.warnings,
            answer.reason if answer.decision == "failed" else None,
        )
        if answer.person is None or (other := snapshot.place(answer.person)) is None:
            break
        first, second = sorted((snapshot.names[person], answer.person))
        evidence, scores = result.verdict.leaders[0].evidence, answer.candidates[0].scores
        findings.pairs.append(
            Duplicate(first=first, second=second, evidence=evidence, scores=scores)
        )
        excluded.append(other)
    return findings
