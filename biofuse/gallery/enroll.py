"""Carrying out an enrollment's plan: extract, check, commit."""

from __future__ import annotations

import hashlib
import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from pathlib import Path

from biofuse import progress, workers
from biofuse.errors import SampleError
from biofuse.gallery import parameters
from biofuse.gallery.planning import Plan, PlannedSample
from biofuse.gallery.results import Enrollment
from biofuse.matchers.registry import Spec
from biofuse.matchers.runner import Extraction, Runner, Runners
from biofuse.samples.folders import Remark
from biofuse.samples.sample import Sample, load, name_of
from biofuse.storage import erasure, modalities, people, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store, Transaction

_log = logging.getLogger(__name__)


@dataclass
class _NewSample:
    """A sample that the gallery lacks, in whole or in part."""

    planned: PlannedSample
    digest: bytes
    dpi: float | None
    runners: list[Runner]
    #: The id of the stored sample that this one adds templates to, or takes the place of.
    extends: int | None = None
    replaces: int | None = None
    extractions: dict[Runner, Extraction] = field(default_factory=dict)


@dataclass
class Enroller:
    """One run. With `enrolled` false the samples only calibrate, and are never searched."""

    store: Store
    runners: Runners
    dpi: float | None = None
    enrolled: bool = True
    executor: Executor | None = None
    _recorded: list[Modality] = field(default_factory=list)
    _owners: dict[bytes, str] = field(default_factory=dict)
    _seen: set[tuple[bytes, str]] = field(default_factory=set)
    _people: set[str] = field(default_factory=set)
    _counts: Counter[str] = field(default_factory=Counter)
    _failures: list[Remark] = field(default_factory=list)
    _notes: list[Remark] = field(default_factory=list)
    _added: int = 0
    _known: int = 0

    def run(self, plan: Plan) -> Enrollment:
        self._start_matchers(plan)
        extracted = self._extract(plan)
        accepted = filter(self._check, extracted)
        for batch in _whole_people(accepted):
            self._commit(batch, plan)
        _log.info(
            "stored %d samples; %d were known, and %d failed",
            self._added,
            self._known,
            len(self._failures),
        )
        return Enrollment(
            added=self._added,
            people=len(self._people),
            known=self._known,
            modalities=dict(self._counts),
            failures=tuple(self._failures),
            notes=tuple(self._notes),
        )

    def _start_matchers(self, plan: Plan) -> None:
        """One whose version is not the gallery's is refused before any work is done."""
        with self.store.reading() as db:
            self._recorded = modalities.read_all(db)
        for modality in self._recorded:
            if modality.spec in plan.specs.get(modality.trait, ()):
                modality.runner(self.runners)

    def _extract(self, plan: Plan) -> Iterator[_NewSample]:
        for new, results in workers.in_order(self._submit(plan), workers.ahead(self.executor)):
            new.extractions = dict(zip(new.runners, results, strict=True))
            yield new

    def _submit(self, plan: Plan) -> Iterator[tuple[_NewSample, list[Future[Extraction]]]]:
        with progress.bar("Extracting", len(plan.samples), "samples") as bar:
            for planned in plan.samples:
                bar.update()
                try:
                    sample = load(planned.sample, self.dpi)
                    new = self._what_is_new(planned, sample, plan.specs[planned.trait])
                except SampleError as error:
                    self._failures.append(Remark(name_of(planned.sample), str(error)))
                    continue
                if new:
                    sample.given_dpi = new.dpi
                    yield new, [runner.submit(sample, self.executor) for runner in new.runners]
                else:
                    self._known += 1

    def _what_is_new(
        self, planned: PlannedSample, sample: Sample, specs: list[Spec]
    ) -> _NewSample | None:
        """None if the gallery has all of it already."""
        if not sample.data:
            raise SampleError("the file is empty")
        digest, dpi = hashlib.sha256(sample.data).digest(), sample.given_dpi
        with self.store.reading() as db:
            copies = people.samples_with_digest(db, digest)
            stored = next((copy for copy in copies if copy.trait == planned.trait), None)
            held = templates.modalities_of(db, stored.id) if stored else set()
        owner = self._owners.setdefault(digest, copies[0].person if copies else planned.person)
        if owner != planned.person:
            raise SampleError(f"the same image as a sample of {owner}; one of the names is wrong")
        if (digest, planned.trait) in self._seen:
            return None
        self._seen.add((digest, planned.trait))
        runners = [self.runners[spec] for spec in specs]
        if stored is None:
            return _NewSample(planned, digest, dpi, runners)
        if stored.enrolled and not self.enrolled:
            return None
        if dpi not in (None, stored.dpi):
            return _NewSample(planned, digest, dpi, runners, replaces=stored.id)
        done = {modality.spec for modality in self._recorded if modality.id in held}
        lacking = [runner for runner in runners if runner.spec not in done]
        if not lacking and stored.enrolled == self.enrolled:
            return None
        return _NewSample(planned, digest, stored.dpi, lacking, extends=stored.id)

    def _check(self, new: _NewSample) -> bool:
        """Report what the matchers said of a sample, and decide whether to store it."""
        name, results = name_of(new.planned.sample), new.extractions.values()
        failures = dict.fromkeys(result.failure for result in results if result.template is None)
        self._failures += [Remark(name, failure) for failure in failures]
        self._notes += [Remark(name, note) for result in results for note in result.notes]
        # A stored sample is replaced only by one that every matcher could extract.
        partly = any(result.template is not None for result in results) and not new.replaces
        return partly or not failures

    def _commit(self, batch: list[_NewSample], plan: Plan) -> None:
        with self.store.writing() as db:
            erasure.delete_samples(db, [new.replaces for new in batch if new.replaces])
            # A trait that nobody holds any more takes the matchers that this run names.
            traits = {new.planned.trait for new in batch}
            for modality in self._recorded:
                if modality.trait in traits and modality.spec not in plan.specs[modality.trait]:
                    modalities.delete_empty(db, modality.id)
            for new in batch:
                self._store(db, new)

    def _store(self, db: Transaction, new: _NewSample) -> None:
        planned, sample = new.planned, new.extends
        if sample is None:
            sample = people.add_sample(
                db,
                planned.person,
                planned.trait,
                enrolled=self.enrolled,
                digest=new.digest,
                path=planned.sample if isinstance(planned.sample, Path) else planned.sample.path,
                dpi=new.dpi,
            )
        elif self.enrolled:
            # A calibration sample that is enrolled keeps the genuine pairs that it is in.
            people.mark_enrolled(db, sample)
            modalities.mark_trait_stale(db, planned.trait)
        for runner, extraction in new.extractions.items():
            if extraction.template is not None:
                modality = modalities.find_or_add(db, planned.trait, runner)
                templates.add(db, sample, modality, extraction.template)
                self._counts[f"{planned.trait}/{runner.spec.name}"] += 1
        self._added += 1
        self._people.add(planned.person)


def _whole_people(samples: Iterable[_NewSample]) -> Iterator[list[_NewSample]]:
    """Batches that end between people, so that no search sees half of a person."""
    batch: list[_NewSample] = []
    started = time.monotonic()
    for new in samples:
        due = time.monotonic() - started > parameters.COMMIT_SECONDS
        if due and batch and batch[-1].planned.person != new.planned.person:
            yield batch
            batch, started = [], time.monotonic()
        batch.append(new)
    if batch:
        yield batch
