"""The gallery as programs and the command line use it."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path

from biofuse import workers
from biofuse.engine.calibration import FEWEST_GENUINE
from biofuse.gallery.acquisition import Probe, acquire
from biofuse.gallery.assignment import Assignment
from biofuse.gallery.duplicates import MISS_BUDGET, Duplicate, find_duplicates
from biofuse.gallery.enrollment import Enroller, Plan
from biofuse.gallery.erasure import delete_people
from biofuse.gallery.exchange import Exchange
from biofuse.gallery.identification import Claim
from biofuse.gallery.inventory import read_info, read_names
from biofuse.gallery.modalities import Modality, read_modalities
from biofuse.gallery.options import DEFAULT_FPIR, Options
from biofuse.gallery.reextraction import Reextractor
from biofuse.gallery.results import Enrollment, GalleryInfo, Identification
from biofuse.gallery.snapshot import Snapshot
from biofuse.gallery.store import Store
from biofuse.gallery.training import bring_up_to_date
from biofuse.matchers.runner import Runners
from biofuse.samples.attempts import Attempt, Samples, attempt_of, entries_of, read_inputs
from biofuse.samples.folders import Listing, Remark, list_samples
from biofuse.samples.names import FINGERPRINT, person_name
from biofuse.samples.sample import check_dpi

PathLike = str | os.PathLike[str]
ByPerson = Mapping[str, Samples | list[Samples]]
_DEFAULTS = Options()
_ONE_TO_ONE = Options(method="exhaustive")


@dataclass(frozen=True)
class Answers:
    """Identifications, each computed as the iteration reaches it."""

    _results: Iterator[Identification]
    attempts: int
    passed_over: tuple[Remark, ...]

    def __iter__(self) -> Iterator[Identification]:
        return self._results


class Gallery:
    """One gallery file. Threads may share it, and it sees other processes' changes at once.

    With `create`, a file that does not exist is made when it is first needed.
    Matchers start on first use; do not fork the process after that.
    """

    def __init__(self, path: PathLike, *, create: bool = False) -> None:
        self.path = Path(path)
        self._opened = (
            None if create and not self.path.exists() else Store(self.path, create=create)
        )
        self._runners = Runners()
        self._current: Snapshot | None = None
        self._lock = threading.RLock()
        try:
            self._modalities()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Gallery:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._current = None
        if self._opened:
            self._opened.close()

    def enroll(
        self,
        samples: PathLike | ByPerson,
        *,
        pattern: str | None = None,
        matchers: Sequence[str] = (),
        dpi: float | None = None,
        dry_run: bool = False,
        executor: Executor | None = None,
    ) -> Enrollment:
        """Add the samples in a folder, or in a mapping from people.

        Files that fail are reported, and the rest go on. A matcher is written
        `[TRAIT=]NAME[:KEY=VALUE,...]`. Extraction runs on all cores, or on `executor`. An
        interrupted run is finished by running it again.
        """
        check_dpi(dpi)
        requests = [matchers] if isinstance(matchers, str) else matchers
        assignment = Assignment(requests, self._modalities())
        listing = _listing(samples, pattern, assignment)
        plan = Plan.of(listing.entries, assignment)
        if dry_run:
            return replace(plan.preview(), passed_over=tuple(listing.passed_over))
        return self._add(plan, listing, dpi, enrolled=True, executor=executor)

    def calibrate(
        self, samples: PathLike | ByPerson, *, pattern: str | None = None, dpi: float | None = None
    ) -> Enrollment:
        """Refine the calibration from further labelled samples, which are kept but not searched.

        They are of enrolled people, or of others who have two or more of a trait.
        """
        check_dpi(dpi)
        modalities = self._modalities()
        assignment = Assignment([], modalities)
        listing = _listing(samples, pattern, assignment)
        plan = Plan.of(listing.entries, assignment).only(
            {m.trait for m in modalities}, listing.passed_over
        )
        report = self._add(plan, listing, dpi, enrolled=False)
        unchanged = [
            f"{modality.name} has {modality.model.genuine_pairs} genuine pairs and keeps its "
            f"starting calibration; it takes {FEWEST_GENUINE} new samples of people with a mate"
            for modality in self._modalities()
            if modality.trait in plan.specs and modality.model
            if modality.model.genuine_pairs < FEWEST_GENUINE
        ]
        return replace(report, warnings=(*report.warnings, *unchanged))

    def identify(
        self, samples: Samples, options: Options = _DEFAULTS, *, dpi: float | None = None
    ) -> Identification:
        """Who presented this: one sample of any trait, or a mapping of traits to samples.

        It costs one extraction a sample, and then few scores. A sample that gives no template is
        left out with a warning; if none is left, the decision is "failed".
        """
        (claim,) = self._claims([attempt_of(samples)], options, dpi)
        return claim.identify(options)

    def identify_all(
        self,
        inputs: PathLike | Sequence[PathLike],
        options: Options = _DEFAULTS,
        *,
        pattern: str | None = None,
        dpi: float | None = None,
        claimed: str | None = None,
        executor: Executor | None = None,
    ) -> Answers:
        """One answer for each attempt in files, folders and `TRAIT=FILE` strings, in order.

        With `claimed`, each attempt is verified against that person alone.
        """
        texts = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        suffixes = Assignment([], self._modalities()).suffixes()
        attempts, passed_over = read_inputs([os.fspath(text) for text in texts], pattern, suffixes)
        results = (
            claim.identify(options)
            if claimed is None
            else claim.verify(person_name(claimed), options)
            for claim in self._claims(
                attempts, options if claimed is None else _ONE_TO_ONE, dpi, executor
            )
        )
        return Answers(results, len(attempts), tuple(passed_over))

    def verify(
        self,
        person: str,
        samples: Samples,
        options: Options = _DEFAULTS,
        *,
        dpi: float | None = None,
    ) -> Identification:
        """Whether the claimant is this person. Here `options.fpir` is the false-match rate."""
        (claim,) = self._claims([attempt_of(samples)], _ONE_TO_ONE, dpi)
        return claim.verify(person_name(person), options)

    def exchange(
        self, options: Options = _DEFAULTS, *, most_samples: int | None = None
    ) -> Exchange:
        """Start identifying one claimant step by step. The FPIR holds over all of its steps."""
        return Exchange(self._snapshot, options, most_samples)

    def duplicates(
        self,
        *,
        fpir: float = DEFAULT_FPIR,
        miss_budget: float = MISS_BUDGET,
        executor: Executor | None = None,
    ) -> list[Duplicate]:
        """People enrolled twice. `fpir` is the chance of even one false pair in the gallery."""
        Options(fpir=fpir, miss_budget=miss_budget)
        return find_duplicates(self._store(), self._snapshot(), fpir, miss_budget, executor)

    def warm_up(self) -> None:
        """Start the matchers and load the indexes now, and not during the first search."""
        snapshot = self._snapshot()
        stored = {
            shelf: shelf.templates.fetch(shelf.roster.all_rows[:1])[0] for shelf in snapshot.shelves
        }
        templates = {
            s.modality.name: data for s, data in stored.items() if data and s.modality.model
        }
        Claim(snapshot, Probe("warm-up", templates=templates)).identify(_DEFAULTS)

    def __contains__(self, person: str) -> bool:
        return person_name(person) in self._snapshot().places

    def remove(self, *people: str) -> list[str]:
        """Erase everything about these people for good. Returns the names that were there."""
        store = self._store()
        with store.sole_writer():
            with store.writing() as db:
                removed = delete_people(db, [person_name(person) for person in people])
            store.finish_erasure()
            self._current = None
            bring_up_to_date(store, self._runners)
        return removed

    def reextract(
        self, *, moved_to: PathLike | None = None, drop_missing: bool = False
    ) -> Enrollment:
        """Make templates again from the recorded files, for each matcher whose version changed.

        Files that have moved are looked for in `moved_to`, by content. Unless `drop_missing` is
        set, a modality keeps its old templates until all of them have been made again.
        """
        store, folder = self._store(), Path(moved_to) if moved_to else None
        with store.sole_writer():
            report = Reextractor(store, self._runners, folder, drop_missing).run()
            warnings = bring_up_to_date(store, self._runners)
            store.finish_erasure()
        return replace(report, warnings=(*report.warnings, *warnings))

    def people(self) -> list[str]:
        with self._store().reading() as db:
            return read_names(db)

    def info(self) -> GalleryInfo:
        with self._store().reading() as db:
            return read_info(db)

    def _store(self) -> Store:
        with self._lock:
            self._opened = self._opened or Store(self.path, create=True)
            return self._opened

    def _modalities(self) -> list[Modality]:
        if self._opened is None and not self.path.exists():
            return []
        with self._store().reading() as db:
            return read_modalities(db)

    def _snapshot(self) -> Snapshot:
        store = self._store()
        with self._lock:
            with store.reading() as db:
                (revision,) = db.execute("SELECT revision FROM state").fetchone()
            if self._current is None or self._current.revision != revision:
                self._current = Snapshot(store, self._runners, self._current)
            return self._current

    def _add(
        self,
        plan: Plan,
        listing: Listing,
        dpi: float | None,
        *,
        enrolled: bool,
        executor: Executor | None = None,
    ) -> Enrollment:
        if self._opened is None:
            # A matcher that cannot start should leave no empty gallery behind.
            for specs in plan.specs.values():
                for spec in specs:
                    self._runners[spec]
        store = self._store()
        with store.sole_writer():
            report = Enroller(store, self._runners, dpi, enrolled, executor).run(plan)
            warnings = bring_up_to_date(store, self._runners)
            store.finish_erasure()
        warnings += [
            f"{modality.name} cannot identify until it is calibrated; run `biofuse calibrate` "
            "with further samples of at least five people"
            for modality in self._modalities()
            if modality.model is None
        ]
        traits = {modality.trait for modality in self._modalities() if modality.kind == FINGERPRINT}
        if FINGERPRINT in traits and len(traits) > 1:
            warnings.append(
                "some fingerprints name their finger and some do not; an attempt of several "
                "named fingers is not compared with the unnamed ones"
            )
        return replace(report, passed_over=tuple(listing.passed_over), warnings=tuple(warnings))

    def _claims(
        self,
        attempts: Sequence[Attempt],
        options: Options,
        dpi: float | None,
        executor: Executor | None = None,
    ) -> Iterator[Claim]:
        """Extraction and search take turns, so that each has all cores and its own time."""
        check_dpi(dpi)
        block = workers.ahead(executor)
        for start in range(0, len(attempts), block):
            snapshot = self._snapshot()
            chunk, preload = attempts[start : start + block], options.method == "default"
            for probe in acquire(snapshot, chunk, dpi, executor, preload=preload):
                yield Claim(snapshot, probe)


def _listing(samples: PathLike | ByPerson, pattern: str | None, assignment: Assignment) -> Listing:
    if isinstance(samples, Mapping):
        return Listing([entry for item in samples.items() for entry in entries_of(*item)], [])
    return list_samples(Path(samples), pattern, assignment.suffixes())
