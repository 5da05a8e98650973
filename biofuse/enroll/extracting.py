"""The second step of an enrollment: templates for the samples that the gallery lacks."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from biofuse import progress, workers
from biofuse.contract.sample import Sample, load, name_of
from biofuse.enroll import parameters
from biofuse.enroll.planning import Plan, PlannedSample
from biofuse.errors import SampleError, UnreadableSample
from biofuse.matchers import bundles
from biofuse.matchers.extraction import Extraction
from biofuse.matchers.faults import Fault
from biofuse.matchers.registry import Spec, registry
from biofuse.matchers.runner import Runner, Runners
from biofuse.samples.folders import Remark
from biofuse.samples.patterns import Who
from biofuse.storage import images, people, sites, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.queries import Transaction
from biofuse.storage.store import Store


@dataclass
class NewSample:
    """A sample that the gallery lacks, in whole or in part."""

    planned: PlannedSample
    digest: bytes
    dpi: float | None
    runners: list[Runner]
    #: The id of the stored sample that this one adds templates to, or takes the place of.
    extends: int | None = None
    replaces: int | None = None
    extractions: dict[Runner, Extraction] = field(default_factory=dict)
    #: Its bytes, which the check may give to the matchers of other traits.
    sample: Sample | None = None
    #: The same, if the gallery is to keep them.
    image: Sample | None = None
    #: False if searches find it already, and it only gains a matcher.
    joins_search: bool = True
    #: True if it is stored to wait for review.
    held: bool = False
    sketches: dict[Runner, bytes | Fault | None] = field(default_factory=dict)

    def sketch(self) -> None:
        self.sketches = {
            runner: extraction.sketch or runner.stored_sketch(extraction.template)
            for runner, extraction in self.extractions.items()
        }


_Job = tuple[tuple[NewSample, list[Runner]], list[Future[Extraction]]]


@dataclass
class Extractor:
    """One run. With `enrolled` false, a sample that the gallery has enrolled counts as known."""

    store: Store
    runners: Runners
    recorded: list[Modality]
    dpi: float | None
    enrolled: bool
    executor: Executor | None
    #: Whether a file that the gallery has is read again, if its resolution is to be another.
    replace: bool = False
    min_quality: int = 0
    known: int = 0
    #: Of those, the ones that were enrolled without this resolution.
    not_replaced: int = 0
    failures: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    #: By person: how many of their files failed; who else has one, by name and any id; and the
    #: record that has one already.
    failed: Counter[Who] = field(default_factory=Counter)
    copied: dict[Who, dict[str, int | None]] = field(default_factory=dict)
    records: dict[Who, int] = field(default_factory=dict)
    _keeps_images: bool = False
    _owners: dict[bytes, str] = field(default_factory=dict)
    _seen: set[tuple[bytes, str]] = field(default_factory=set)

    def run(self, plan: Plan) -> Iterator[NewSample]:
        """Those worth storing, in order. Refiners come second, and build on the matchers' work."""
        sizes = (self.runners[s].matcher.batch_size for own in plan.specs.values() for s in own)
        matched = self._collect(self._submit(plan), max(sizes, default=0))
        refined = self._collect(self._submit_to_refiners(new, plan) for new in matched)
        yield from filter(self._accept, refined)

    def _collect(self, jobs: Iterable[_Job], batch: int = 0) -> Iterator[NewSample]:
        ahead = workers.ahead(self.executor) + batch
        for (new, runners), results in workers.in_order(jobs, ahead):
            new.extractions.update(zip(runners, results, strict=True))
            yield new

    def _submit_to_refiners(self, new: NewSample, plan: Plan) -> _Job:
        futures, trait = {}, new.planned.trait
        for runner in new.runners:
            base = registry().base_of(runner.spec, plan.specs[trait])
            if base and new.sample and (template := self._template(new, base)):
                futures[runner] = runner.submit(new.sample, self.executor, template)
        return (new, list(futures)), list(futures.values())

    def _template(self, new: NewSample, spec: Spec) -> bytes | None:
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
        return next((m for m in self.recorded if (m.trait, m.spec) == (trait, spec)), None)

    def _submit(self, plan: Plan) -> Iterator[_Job]:
        with progress.bar("Extracting", len(plan.samples), "samples") as bar:
            for start in range(0, len(plan.samples), parameters.LOOKED_UP_TOGETHER):
                chunk = plan.samples[start : start + parameters.LOOKED_UP_TOGETHER]
                for new, sample in self._new_samples(chunk, plan):
                    with self._reporting(new.planned):
                        futures = self._submit_to_matchers(new, sample)
                        yield (new, list(futures)), list(futures.values())
                bar.update(len(chunk))

    def _submit_to_matchers(
        self, new: NewSample, sample: Sample
    ) -> dict[Runner, Future[Extraction]]:
        if isinstance(new.planned.sample, Path) and bundles.is_bundle(sample.data):
            found = bundles.extractions(sample.data, new.runners)
            return {runner: workers.done(extraction) for runner, extraction in found.items()}
        sample.given_dpi, new.sample = new.dpi, sample
        new.image = sample if self._keeps_images else None
        matchers = [runner for runner in new.runners if not runner.matcher.refines]
        return {runner: runner.submit_for_gallery(sample, self.executor) for runner in matchers}

    def _new_samples(
        self, chunk: list[PlannedSample], plan: Plan
    ) -> list[tuple[NewSample, Sample]]:
        """The files are read first, since searches wait for the transaction."""
        loaded, found = [], []
        for planned in chunk:
            with self._reporting(planned):
                sample = load(planned.sample, self.dpi)
                if not sample.data:
                    raise UnreadableSample("the file is empty")
                loaded.append((planned, sample, hashlib.sha256(sample.data).digest()))
        with self.store.reading() as db:
            self._keeps_images = sites.keeps_images(db)
            for planned, sample, digest in loaded:
                with self._reporting(planned):
                    specs = plan.specs[planned.trait]
                    new = self._what_is_new(db, planned, digest, sample.given_dpi, specs)
                    if new and (new.runners or not bundles.is_bundle(sample.data)):
                        found.append((new, sample))
                    else:
                        self.known += 1
        return found

    @contextmanager
    def _reporting(self, planned: PlannedSample) -> Iterator[None]:
        try:
            yield
        except SampleError as error:
            self.failures.append(Remark(name_of(planned.sample), str(error)))
            self.failed[planned.who] += 1

    def _what_is_new(
        self,
        db: Transaction,
        planned: PlannedSample,
        digest: bytes,
        dpi: float | None,
        specs: list[Spec],
    ) -> NewSample | None:
        """None if the gallery has all of it already."""
        copies = people.samples_with_digest(db, digest)
        stored = next((copy for copy in copies if copy.trait == planned.trait), None)
        held = templates.modalities_of(db, stored.id) if stored else set()
        owner = self._owners.setdefault(digest, copies[0].person if copies else planned.person)
        if owner != planned.person:
            self.copied.setdefault(planned.who, {})[owner] = copies[0].person_id if copies else None
            raise SampleError(f"the same image as a sample of {owner}; one of the names is wrong")
        if copies:
            self.records[planned.who] = copies[0].person_id
        if (digest, planned.trait) in self._seen:
            return None
        self._seen.add((digest, planned.trait))
        runners = [self.runners[spec] for spec in specs]
        if stored is None:
            return NewSample(planned, digest, dpi, runners)
        if stored.held or (stored.enrolled and not self.enrolled):
            return None
        if dpi not in (None, stored.dpi) and self.replace:
            return NewSample(planned, digest, dpi, runners, replaces=stored.id)
        self.not_replaced += dpi not in (None, stored.dpi)
        done = {modality.spec for modality in self.recorded if modality.id in held}
        lacking = [runner for runner in runners if runner.spec not in done]
        gains_image = self._keeps_images and not images.has(db, stored.id)
        if not (lacking or gains_image) and stored.enrolled == self.enrolled:
            return None
        return NewSample(
            planned,
            digest,
            stored.dpi,
            lacking,
            extends=stored.id,
            joins_search=not stored.enrolled,
        )

    def _accept(self, new: NewSample) -> bool:
        """Report what the matchers said of a sample, and decide whether to store it."""
        name, results = name_of(new.planned.sample), new.extractions.values()
        for quality in (result.quality for result in results if new.joins_search):
            if quality and quality.value < self.min_quality:
                advice = quality.advice or "take it again"
                reason = f"quality {quality.value} is below the {self.min_quality} asked for"
                self.failures.append(Remark(name, f"{reason}: {advice}"))
                self.failed[new.planned.who] += 1
                return False
        failures = dict.fromkeys(result.failure for result in results if result.template is None)
        if new.replaces and (doubt := next((note for r in results for note in r.notes), None)):
            failures[f"it keeps its template, since {doubt}"] = None
        self.failures += [Remark(name, failure) for failure in failures]
        if failures:
            self.failed[new.planned.who] += 1
        self.notes += [Remark(name, note) for result in results for note in result.remarks]
        # A stored sample is replaced only by one that every matcher could extract.
        partly = any(result.template is not None for result in results) and not new.replaces
        return partly or not failures
