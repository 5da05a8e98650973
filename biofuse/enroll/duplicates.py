"""People who are enrolled twice, under different names."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from biofuse import progress, workers
from biofuse.arrays import Ints
from biofuse.enroll import parameters
from biofuse.enroll.results import Duplicate, Duplicates
from biofuse.errors import GalleryBusy, MatcherError, ShardsUnavailable
from biofuse.index.state import GalleryState
from biofuse.index.update import bring_up_to_date
from biofuse.matchers.runner import Runners
from biofuse.search.find_all import Found, find_all
from biofuse.search.nearby import Lists, Nearby, Neighbourhoods
from biofuse.search.originals import presented_anew
from biofuse.search.pairing import as_any_trait
from biofuse.search.parameters import DEFAULT_FPIR
from biofuse.search.probe import enrolled_samples
from biofuse.search.table import Wanted
from biofuse.storage import audit, changes, duplicates, modalities, reviews
from biofuse.storage.people import exists, names
from biofuse.storage.store import Store
from biofuse.text import plural

_log = logging.getLogger(__name__)
#: It is told how many people are done, of how many, and may raise to end the run.
Watch = Callable[[int, int], object]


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
    `tell` is given each person's id and what their search has found, if they needed one.
    """

    def __init__(
        self,
        state: GalleryState,
        fpir: float | None,
        miss_budget: float,
        tell: Callable[[int, Found | None], None] = lambda *_: None,
    ) -> None:
        self._tell = tell
        self._state, self._store, self._snapshot = state, state.store, state.snapshot()
        self._everyone = self._snapshot.everyone
        each = DEFAULT_FPIR if fpir is None else fpir / max(len(self._everyone), 1)
        self._wanted = Wanted(
            fpir=each, miss_budget=miss_budget, most_refined=parameters.MOST_REFINED
        )
        matchers = {
            (str(m.spec), m.version, m.trait * bool(pairs), pairs)
            for m in state.modalities()
            for pairs in [m.model.genuine_pairs if m.model else -1]
        }
        self._settings = json.dumps([fpir, miss_budget, sorted(matchers)])
        self._pairs: list[duplicates.Pair] = []
        #: Of the searches that failed, and of those in which some scores were missing.
        self._failures: list[str] = []
        self._gaps: list[str] = []
        self._warnings: list[str] = []
        self._partly_searched = 0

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
        is_due = np.zeros(self._everyone.max(initial=0) + 1, bool)
        is_due[due] = True
        nearby = Nearby(self._snapshot, self._wanted, is_due)
        # Only vectors gain by large blocks, and an interruption loses the blocks under way.
        block = parameters.BLOCK if nearby.lists_all else parameters.BLOCK_WITHOUT_VECTORS
        step = block * workers.CORES
        with progress.bar("Searching", len(due), "people") as bar, self._saving() as save:
            for start in range(0, len(due), step):
                if watch:
                    watch(start, len(due))
                save(self._search(people := due[start : start + step], nearby))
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

    def _search(self, people: Ints, nearby: Nearby) -> dict[int, Found | None]:
        """A block of them on each core. None is for someone whom the vectors have cleared."""
        snapshot, blocks = self._snapshot, np.array_split(people, workers.CORES)
        results: dict[int, Found | None] = dict.fromkeys(people.tolist())

        def search(at: int) -> None:
            near = Neighbourhoods()
            # Each person's own search meets the same error, and reports it.
            with suppress(ShardsUnavailable):
                near = nearby.of(blocks[at])
            for person in blocks[at].tolist():
                if person not in near.cleared:
                    results[person] = self._find(person, near.lists.get(person, {}))

        safe = all(snapshot.opened(m).runner.matcher.thread_safe for m in snapshot.modalities)
        workers.share_out(search, len(blocks), wanted=safe)
        return results

    def _find(self, person: int, lists: Lists) -> Found:
        """A sample that lacks a matcher of its kind is extracted anew, to reach its people."""
        snapshot = self._snapshot
        samples = enrolled_samples(snapshot, person)
        for id_, sample in samples.items():
            if any(not sample.template(m.spec) for _, m in as_any_trait(snapshot, [sample])):
                sample.sample = presented_anew(self._state, id_, sample)
        listed = {(samples[id_], m): own for (id_, m), own in lists.items() if id_ in samples}
        excluded = (person, *snapshot.told_apart(person))
        return find_all(snapshot, list(samples.values()), self._wanted, excluded, listed)

    @contextmanager
    def _saving(self) -> Iterator[Callable[[dict[int, Found | None]], None]]:
        """What has been found is written every so often, and when the run ends in any way."""
        searched, saved, since = list[int](), len(self._pairs), time.monotonic()

        def write(*, last: bool = False) -> None:
            nonlocal saved, since
            if self._store.writable and (searched or last):
                self._write(searched, self._pairs[saved:], last)
            searched.clear()
            saved, since = len(self._pairs), time.monotonic()

        def save(results: dict[int, Found | None]) -> None:
            searched.extend(person for person, one in results.items() if self._take(person, one))
            if time.monotonic() - since > parameters.COMMIT_SECONDS:
                write()

        try:
            yield save
        finally:
            write(last=True)

    def _take(self, person: int, found: Found | None) -> bool:
        """False if the search failed or lacked a score, so that the next run tries again."""
        self._tell(person, found)
        if not found:
            return True
        for match in found.matches:
            first, second = sorted((person, match.person))
            scores = found.search.scores_of(match)
            self._pairs.append(
                duplicates.Pair(first, second, match.evidence, scores, match.stranger_chance)
            )
        unscored = found.problems.unscored(found.search)
        if found.error:
            self._failures.append(found.error)
        elif unscored:
            self._gaps.append(unscored)
        elif found.problems.unreached():
            self._partly_searched += 1
        else:
            self._warnings += found.problems.search_warnings(found.search)
        return not (found.error or unscored)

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
        notices = [notice for m in snapshot.modalities if (notice := snapshot.opened(m).notice)]
        if warned := [warning for warning in self._warnings if warning not in notices]:
            notices.append(f"{plural(len(warned), 'warning')} in all, such as: {warned[0]}")
        if self._partly_searched:
            notices.append(
                f"{plural(self._partly_searched, 'person', 'people')} could be compared only with "
                "those who share their matcher; `biofuse reextract --matcher` gives everyone the "
                "same"
            )
        if failures:
            notices.append(f"{summary}: {failures[0]}")
        if self._gaps:
            people = plural(len(self._gaps), "person", "people")
            notices.append(f"the search lacked scores for {people}: {self._gaps[0]}")
        if found and not self._store.writable:
            notices.append("the gallery is read-only, so the pairs were not queued for review")
        found.warnings, found.searched = tuple(notices), searched
        found.failed = len(failures) + len(self._gaps)
        found.partly_searched = self._partly_searched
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
        stranger_chance=pair.stranger_chance,
    )
