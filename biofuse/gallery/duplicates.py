"""People who are enrolled twice, under different names."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from biofuse import progress, workers
from biofuse.engine.adaptive import AdaptiveSearch
from biofuse.engine.fusion import Fusion
from biofuse.engine.rules import FpirRule
from biofuse.gallery.identification import by_modality
from biofuse.gallery.snapshot import Snapshot
from biofuse.gallery.store import Store
from biofuse.matchers.runner import WORKER_RUNNERS
from biofuse.matchers.scorer import Scorer

# A pair is searched from both sides, so it is lost only if both searches give up.
MISS_BUDGET = 0.02
_PEOPLE_A_TASK = 100


@dataclass(frozen=True, kw_only=True)
class Duplicate:
    first: str
    second: str
    #: The log-likelihood ratio that they are one person.
    evidence: float
    scores: dict[str, float]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def find_duplicates(
    store: Store, snapshot: Snapshot, fpir: float, miss_budget: float, executor: Executor | None
) -> list[Duplicate]:
    """Strongest first. `fpir` is the chance of even one false pair in the whole gallery."""
    people = len(snapshot.names)
    gallery = workers.share(executor, store.copy()) if executor else b""
    # A worker opens the gallery anew for each task, so a large gallery gets large tasks.
    size = max(_PEOPLE_A_TASK, people // 200)

    def start(part: range) -> Future[list[Duplicate]]:
        if executor:
            return executor.submit(_search_copy, gallery, part, fpir, miss_budget)
        return workers.done(_search(snapshot, part, fpir, miss_budget))

    parts = (range(people)[at : at + size] for at in range(0, people, size))
    jobs = ((part, [start(part)]) for part in parts)
    best: dict[tuple[str, str], Duplicate] = {}
    with progress.bar("Searching", people, "people") as bar:
        for part, (found,) in workers.in_order(jobs, workers.ahead(executor, locally=0)):
            bar.update(len(part))
            for pair in found:
                key = (pair.first, pair.second)
                best[key] = max(best.get(key, pair), pair, key=lambda one: one.evidence)
    return sorted(best.values(), key=lambda pair: (-pair.evidence, pair.first, pair.second))


def _search_copy(gallery: bytes, people: range, fpir: float, miss_budget: float) -> list[Duplicate]:
    """On a worker, which has no access to our disk."""
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "gallery").write_bytes(gallery)
        with closing(Store(Path(scratch) / "gallery")) as store:
            snapshot = Snapshot(store, WORKER_RUNNERS)
            # Someone may have been removed between the count and the copy.
            return _search(
                snapshot, range(len(snapshot.names))[people.start : people.stop], fpir, miss_budget
            )


def _search(snapshot: Snapshot, people: range, fpir: float, miss_budget: float) -> list[Duplicate]:
    shelves = snapshot.shelves
    for shelf in shelves:
        shelf.default_guide(len(shelves))
    rule = FpirRule(fpir / len(snapshot.names), snapshot.impostors)
    method = AdaptiveSearch(miss_budget, candidates=0)
    found: dict[int, list[Duplicate]] = {}

    def search(at: int) -> None:
        found[at] = list(_doubles(snapshot, people[at], method, rule))

    if all(shelf.runner.matcher.thread_safe for shelf in shelves):
        workers.share_out(search, len(people))
    else:
        for at in range(len(people)):
            search(at)
    return [pair for at in sorted(found) for pair in found[at]]


def _doubles(
    snapshot: Snapshot, person: int, method: AdaptiveSearch, rule: FpirRule
) -> Iterator[Duplicate]:
    """The person's first sample of each trait is the probe. It may have several doubles."""
    shelves, channels = [], []
    for shelf in snapshot.shelves:
        first = shelf.roster.rows(np.array([person]))[:1]
        if len(first) and (template := shelf.templates.fetch(first)[0]):
            scorer = Scorer(template, shelf.templates, prepare_ahead=False)
            shelves.append(shelf)
            channels.append(shelf.channel(scorer, 0, shelf.default_guide(len(snapshot.shelves))))
    excluded = [person]
    while channels:
        fusion = Fusion(channels, excluded=excluded)
        if not fusion.hypotheses:
            return
        method.search(fusion, rule)
        if (other := rule.match(fusion)) is None:
            return
        names = sorted((snapshot.names[person], snapshot.names[other]))
        yield Duplicate(
            first=names[0],
            second=names[1],
            evidence=float(fusion.evidence[other]),
            scores=by_modality(shelves, fusion.best_scores(other)),
        )
        excluded.append(other)
