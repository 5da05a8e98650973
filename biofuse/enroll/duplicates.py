"""People who are enrolled twice, under different names."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from biofuse import progress, workers
from biofuse.arrays import Bools, Ints
from biofuse.engine.adaptive import AdaptiveSearch
from biofuse.engine.decision import Policy
from biofuse.engine.parameters import MISS_BUDGET
from biofuse.enroll import parameters
from biofuse.enroll.nearby import Nearby
from biofuse.enroll.results import Duplicate, Duplicates
from biofuse.errors import GalleryBusy, MatcherError
from biofuse.index.state import GalleryState
from biofuse.index.update import bring_up_to_date
from biofuse.matchers.runner import Runners
from biofuse.search.options import Options, Request
from biofuse.search.parameters import DEFAULT_FPIR, PROBES_A_PASS
from biofuse.search.probe import enrolled_probe
from biofuse.search.search import Result, Search, screen_ahead
from biofuse.storage import audit, changes, duplicates, modalities, reviews
from biofuse.storage.people import exists, names
from biofuse.storage.store import Store
from biofuse.text import plural

_log = logging.getLogger(__name__)
#: It is told how many people are done, of how many, and may raise to end the run.
Watch = Callable[[int, int], object]


def request_for_duplicates(fpir: float, miss_budget: float = MISS_BUDGET) -> Request:
    method, policy = AdaptiveSearch(miss_budget, candidates=0), Policy(fpir=fpir, every=True)
    return Request(Options(top=1), method, policy, most_refined=parameters.DUPLICATES_REFINED)


def refit_after_pairs(store: Store, runners: Runners) -> tuple[str, ...]:
    """Someone in several pairs may be degenerate. If the gallery is busy, its writer finds out."""
    with store.reading() as db:
        due = any(modality.stale for modality in modalities.read_all(db))
    if due and store.writable:
        with suppress(GalleryBusy), store.sole_writer(at_once=True):
            return tuple(bring_up_to_date(store, runners))
    return ()


class DuplicateSearch:
    """One run. It keeps what it has done, so the next looks only at what has changed since.

    `fpir` is the chance of even one false pair. By default each search is as `identify`'s.
    """

    def __init__(self, state: GalleryState, fpir: float | None, miss_budget: float) -> None:
        self._state, self._store, self._snapshot = state, state.store, state.snapshot()
        self._everyone = self._snapshot.everyone().people
        each = DEFAULT_FPIR if fpir is None else fpir / max(len(self._everyone), 1)
        self._request = request_for_duplicates(each, miss_budget)
        self._nearby = Nearby(self._snapshot, miss_budget)
        matchers = {
            (str(m.spec), m.version, m.trait * bool(pairs), pairs)
            for m in state.modalities()
            for pairs in [m.model.genuine_pairs if m.model else -1]
        }
        self._settings = json.dumps([fpir, miss_budget, sorted(matchers)])
        self._pairs: list[duplicates.Pair] = []
        self._failures: list[str] = []
        self._warnings: list[str] = []

    def run(
        self, watch: Watch | None = None, *, only: Ints | None = None, again: bool = False
    ) -> Duplicates:
        """With `only`, just those people are searched for, and only their pairs are returned."""
        again |= only is None and len(self._everyone) < parameters.SEARCHED_ANEW_BELOW
        done = self._resume(again)
        due = (
            np.setdiff1d(self._everyone, done)
            if only is None
            else np.intersect1d(self._everyone, only)
        )
        later = np.zeros(self._everyone.max(initial=0) + 1, bool)
        later[due] = True
        with progress.bar("Searching", len(due), "people") as bar, self._saving() as save:
            for people, shortlists in self._steps(due, later):
                if watch:
                    watch(int(due.searchsorted(people[0])), len(due))
                save(people, self._search(shortlists))
                bar.update(len(people))
        return self._report(len(due), only)

    def _resume(self, again: bool) -> Ints:
        """Returns those who need no further search."""
        with self._store.reading() as db:
            if not again and duplicates.settings(db) == self._settings:
                self._pairs += duplicates.pairs(db)
                return duplicates.searched(db)
        if self._store.writable:
            with self._store.recording() as db:
                duplicates.start_again(db, self._settings)
        return np.empty(0, np.int64)

    def _steps(self, due: Ints, later: Bools) -> Iterator[tuple[list[int], dict[int, Ints | None]]]:
        """People in order, and the few of them who need a search, with any shortlist."""
        size, cores = parameters.BLOCK, workers.CORES
        for start in range(0, len(due), size * cores):
            people = due[start : start + size * cores]
            shortlists: dict[int, Ints | None] = dict.fromkeys(people.tolist())
            if self._nearby.usable:
                shortlists = self._shortlists(
                    np.split(people, range(size, len(people), size)), later
                )
            cuts = people.searchsorted(sorted(shortlists)[PROBES_A_PASS::PROBES_A_PASS])
            for step in map(np.ndarray.tolist, np.split(people, cuts)):
                yield step, {person: shortlists[person] for person in step if person in shortlists}

    def _shortlists(self, blocks: list[Ints], later: Bools) -> dict[int, Ints | None]:
        found: dict[int, Ints | None] = {}
        workers.share_out(
            lambda at: found.update(self._nearby.shortlists(blocks[at], later)), len(blocks)
        )
        return found

    def _search(self, shortlists: dict[int, Ints | None]) -> dict[int, Result]:
        snapshot, people = self._snapshot, list(shortlists)
        searches = [Search(enrolled_probe(snapshot, person)) for person in people]
        if not self._nearby.usable:
            screen_ahead(snapshot, searches, self._request)
        results: dict[int, Result] = {}

        def search(at: int) -> None:
            excluded = (person := people[at], *snapshot.told_apart(person))
            request = replace(self._request, excluded=excluded, shortlist=shortlists[person])
            results[person] = searches[at].run(snapshot, request)

        safe = all(snapshot.index(m).runner.matcher.thread_safe for m in snapshot.modalities)
        workers.share_out(search, len(people), wanted=safe)
        return {person: results[person] for person in people}

    @contextmanager
    def _saving(self) -> Iterator[Callable[[list[int], dict[int, Result]], None]]:
        """What has been found is written every so often, and when the run ends in any way."""
        searched, saved, since = list[int](), len(self._pairs), time.monotonic()

        def write(*, last: bool = False) -> None:
            nonlocal saved, since
            if self._store.writable and (searched or last):
                self._write(searched, self._pairs[saved:], last)
            searched.clear()
            saved, since = len(self._pairs), time.monotonic()

        def save(people: list[int], results: dict[int, Result]) -> None:
            failed = {person for person, one in results.items() if not self._take(person, one)}
            searched.extend(person for person in people if person not in failed)
            if time.monotonic() - since > parameters.COMMIT_SECONDS:
                write()

        try:
            yield save
        finally:
            write(last=True)

    def _take(self, person: int, result: Result) -> bool:
        """False if the search failed."""
        answer = result.answer
        for match in result.verdict.also if result.verdict else ():
            scores = next(c.scores for c in answer.candidates if c.id == match.person)
            first, second = sorted((person, match.person))
            self._pairs.append(duplicates.Pair(first, second, match.evidence, scores))
        if answer.cause == "matcher_error":
            self._failures.append(answer.reason or "")
        elif result.verdict:
            self._warnings += answer.warnings
        return answer.cause != "matcher_error"

    def _write(self, searched: list[int], pairs: list[duplicates.Pair], last: bool) -> None:
        with self._store.recording() as db:
            if self._store.history != self._snapshot.history:
                raise GalleryBusy("the gallery was replaced during the search; try again")
            for pair in pairs:
                # Either of them may have been removed since the run began.
                if exists(db, pair.first) and exists(db, pair.second):
                    duplicates.add(db, pair)
            if pairs or last:
                found = len({pair[:2] for pair in self._pairs})
                audit.record(
                    db, "duplicates", f"found {plural(found, 'pair')}" + " so far" * (not last)
                )
            changed = changes.since(db, self._snapshot.position)
            if changed is not None and duplicates.settings(db) == self._settings:
                duplicates.mark_searched(db, searched, changed)

    def _report(self, searched: int, only: Ints | None) -> Duplicates:
        snapshot, failures = self._snapshot, self._failures
        summary = (
            f"the search failed for {len(failures):,} of {plural(searched, 'person', 'people')}"
        )
        if 2 * len(failures) > searched:
            raise MatcherError(f"{summary}: {failures[0]}")
        strongest = {pair[:2]: pair for pair in sorted(self._pairs, key=lambda p: p.evidence)}
        wanted = None if only is None else set(only.tolist())
        with self._store.reading() as db:
            named = [
                _named(pair, own)
                for ids, pair in strongest.items()
                if wanted is None or wanted.intersection(ids)
                if len(own := names(db, ids)) == 2 and ids[1] not in reviews.told_apart(db, ids[0])
            ]
        found = Duplicates(sorted(named, key=lambda p: (-p.evidence, p.first, p.second)))
        notices = [notice for m in snapshot.modalities if (notice := snapshot.index(m).notice)]
        if warned := [warning for warning in self._warnings if warning not in notices]:
            notices.append(f"{plural(len(warned), 'warning')} in all, such as: {warned[0]}")
        if failures:
            notices.append(f"{summary}: {failures[0]}")
        if found and not self._store.writable:
            notices.append("the gallery is read-only, so the pairs were not queued for review")
        found.warnings, found.failed, found.searched = tuple(notices), len(failures), searched
        _log.info("searched for %d people, and has %d pairs", searched, len(found))
        return found


def _named(pair: duplicates.Pair, own: dict[int, str]) -> Duplicate:
    (first, first_id), (second, second_id) = sorted((name, id_) for id_, name in own.items())
    return Duplicate(
        first=first,
        second=second,
        first_id=first_id,
        second_id=second_id,
        evidence=pair.evidence,
        scores=pair.scores,
    )
