"""Carrying out an enrollment's plan: extract, check, commit."""

from __future__ import annotations

import hashlib
import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from biofuse import progress, workers
from biofuse.errors import SampleError, UnreadableSample
from biofuse.gallery import parameters
from biofuse.gallery.planning import Plan, PlannedSample
from biofuse.gallery.results import EnrolledQuality, Enrollment
from biofuse.gallery.trial import try_calibration
from biofuse.index.drift import refuse_if_drifted
from biofuse.index.parameters import SEGMENTS_A_COMMIT
from biofuse.index.update import forget_drifted_scores
from biofuse.matchers.faults import Fault
from biofuse.matchers.registry import Spec, registry
from biofuse.matchers.runner import Extraction, Runner, Runners
from biofuse.samples.folders import Remark
from biofuse.samples.sample import Sample, load, name_of
from biofuse.storage import erasure, modalities, people, segments, templates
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
    #: Its bytes, until every matcher has seen them.
    sample: Sample | None = None


_Job = tuple[tuple[_NewSample, list[Runner]], list[Future[Extraction]]]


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
    _quality: list[EnrolledQuality] = field(default_factory=list)
    _warnings: list[str] = field(default_factory=list)
    _added: int = 0
    _known: int = 0

    def run(self, plan: Plan) -> Enrollment:
        self._start_matchers(plan)
        extracted = self._extract(plan)
        accepted: Iterator[_NewSample] = filter(self._check, extracted)
        if not self.enrolled:
            accepted = self._after_trial(accepted)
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
            quality=tuple(self._quality),
            warnings=tuple(self._warnings),
        )

    def _start_matchers(self, plan: Plan) -> None:
        """One that has changed is refused before any work is done. Calibrating scores anew."""
        with self.store.reading() as db:
            self._recorded = modalities.read_all(db)
        for modality in self._recorded:
            if modality.spec in plan.specs.get(modality.trait, ()):
                runner = modality.runner(self.runners)
                if self.enrolled:
                    refuse_if_drifted(self.store, modality, runner)
                else:
                    self._warnings += forget_drifted_scores(self.store, modality, runner)

    def _extract(self, plan: Plan) -> Iterator[_NewSample]:
        """The matchers first, and then the refiners, which build on their templates."""
        matched = self._collect(self._submit(plan))
        for new in self._collect(self._submit_to_refiners(new, plan) for new in matched):
            new.sample = None
            yield new

    def _collect(self, jobs: Iterable[_Job]) -> Iterator[_NewSample]:
        for (new, runners), results in workers.in_order(jobs, workers.ahead(self.executor)):
            new.extractions.update(zip(runners, results, strict=True))
            yield new

    def _submit_to_refiners(self, new: _NewSample, plan: Plan) -> _Job:
        futures, trait = {}, new.planned.trait
        for runner in new.runners:
            base = registry().base_of(runner.spec, plan.specs[trait])
            if base and new.sample and (template := self._template(new, base)):
                futures[runner] = runner.submit(new.sample, self.executor, template)
        return (new, list(futures)), list(futures.values())

    def _template(self, new: _NewSample, spec: Spec) -> bytes | None:
        """Just extracted, or else stored by an earlier run."""
        if extraction := new.extractions.get(self.runners[spec]):
            return extraction.template
        modality = self._modality(new.planned.trait, spec)
        with self.store.reading() as db:
            return (
                templates.of_sample(db, new.extends, modality.id)
                if new.extends and modality
                else None
            )

    def _modality(self, trait: str, spec: Spec) -> Modality | None:
        return next((m for m in self._recorded if (m.trait, m.spec) == (trait, spec)), None)

    def _submit(self, plan: Plan) -> Iterator[_Job]:
        with progress.bar("Extracting", len(plan.samples), "samples") as bar:
            for start in range(0, len(plan.samples), parameters.LOOKED_UP_TOGETHER):
                chunk = plan.samples[start : start + parameters.LOOKED_UP_TOGETHER]
                for new, sample in self._new_samples(chunk, plan):
                    sample.given_dpi, new.sample = new.dpi, sample
                    matchers = [runner for runner in new.runners if not runner.matcher.refines]
                    yield (
                        (new, matchers),
                        [runner.submit(sample, self.executor) for runner in matchers],
                    )
                bar.update(len(chunk))

    def _new_samples(
        self, chunk: list[PlannedSample], plan: Plan
    ) -> list[tuple[_NewSample, Sample]]:
        """The files are read first, since searches wait for the transaction."""
        loaded, found = [], []
        for planned in chunk:
            with self._reporting(planned):
                sample = load(planned.sample, self.dpi)
                if not sample.data:
                    raise UnreadableSample("the file is empty")
                loaded.append((planned, sample, hashlib.sha256(sample.data).digest()))
        with self.store.reading() as db:
            for planned, sample, digest in loaded:
                with self._reporting(planned):
                    specs = plan.specs[planned.trait]
                    if new := self._what_is_new(db, planned, digest, sample.given_dpi, specs):
                        found.append((new, sample))
                    else:
                        self._known += 1
        return found

    @contextmanager
    def _reporting(self, planned: PlannedSample) -> Iterator[None]:
        try:
            yield
        except SampleError as error:
            self._failures.append(Remark(name_of(planned.sample), str(error)))

    def _what_is_new(
        self,
        db: Transaction,
        planned: PlannedSample,
        digest: bytes,
        dpi: float | None,
        specs: list[Spec],
    ) -> _NewSample | None:
        """None if the gallery has all of it already."""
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
        self._notes += [Remark(name, note) for result in results for note in result.remarks]
        # A stored sample is replaced only by one that every matcher could extract.
        partly = any(result.template is not None for result in results) and not new.replaces
        return partly or not failures

    def _after_trial(self, samples: Iterator[_NewSample]) -> Iterator[_NewSample]:
        """The same calibration samples, once the first few have shown that their matchers work."""
        first = list(islice(samples, parameters.TRIAL_SAMPLES))
        for modality in self._recorded:
            labelled = [
                (new.planned.person, extraction.template)
                for new in first
                for runner, extraction in new.extractions.items()
                if extraction.template
                and (new.planned.trait, runner.spec) == (modality.trait, modality.spec)
            ]
            if labelled and not modality.is_refiner:
                try_calibration(self.store, modality, self.runners[modality.spec], labelled)
        return chain(first, samples)

    def _commit(self, batch: list[_NewSample], plan: Plan) -> None:
        sketches = {
            (at, runner): runner.sketch(runner.load(extraction.template))
            for at, new in enumerate(batch)
            for runner, extraction in new.extractions.items()
            if runner.screen_version is not None
        }
        with self.store.writing() as db:
            erasure.delete_samples(db, [new.replaces for new in batch if new.replaces])
            # A trait that nobody holds any more takes the matchers that this run names.
            traits = {new.planned.trait for new in batch}
            for modality in self._recorded:
                if modality.trait in traits and modality.spec not in plan.specs[modality.trait]:
                    modalities.delete_empty(db, modality.id)
            targets = self._targets(db, batch)
            for at, new in enumerate(batch):
                sample = self._store_sample(db, new)
                for runner, extraction in new.extractions.items():
                    if extraction.template is not None:
                        modality = targets[new.planned.trait, runner]
                        sketch = sketches.get((at, runner))
                        self._store_template(db, sample, modality, runner, extraction, sketch)
            for modality in targets.values():
                segments.pack(db, modality.id, SEGMENTS_A_COMMIT)

    def _targets(
        self, db: Transaction, batch: list[_NewSample]
    ) -> dict[tuple[str, Runner], Modality]:
        """The modality of each trait and matcher that gave a template. A new one is added."""
        used = dict.fromkeys(
            (new.planned.trait, runner)
            for new in batch
            for runner, extraction in new.extractions.items()
            if extraction.template is not None
        )
        ids = {key: modalities.find_or_add(db, *key) for key in used}
        recorded = {modality.id: modality for modality in modalities.read_all(db)}
        return {key: recorded[id_] for key, id_ in ids.items()}

    def _store_template(
        self,
        db: Transaction,
        sample: int,
        modality: Modality,
        runner: Runner,
        extraction: Extraction,
        sketch: bytes | Fault | None,
    ) -> None:
        """The next update makes a sketch that failed again, or all if the screen has changed."""
        same_screen = runner.screen_version == modality.screen_version
        usable = sketch if same_screen and isinstance(sketch, bytes) and sketch else None
        templates.add(db, sample, modality.id, extraction, usable)
        if not (self.enrolled and same_screen) or isinstance(sketch, Fault):
            modalities.mark_stale(db, modality.id)
        self._counts[f"{modality.trait}/{runner.spec.name}"] += 1

    def _store_sample(self, db: Transaction, new: _NewSample) -> int:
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
        if measured := [e.quality.value for e in new.extractions.values() if e.quality]:
            self._quality.append(
                EnrolledQuality(name_of(planned.sample), planned.trait, min(measured))
            )
        self._added += 1
        self._people.add(planned.person)
        return sample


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
