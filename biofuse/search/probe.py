"""A claimant's samples, and the templates extracted from them."""

from __future__ import annotations

import time
from collections.abc import Iterable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field

from biofuse import workers
from biofuse.contract.matcher import Quality
from biofuse.contract.sample import Box, Sample
from biofuse.errors import SampleError
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.extraction import Extraction
from biofuse.matchers.registry import Spec, registry
from biofuse.matchers.runner import LoadedProbe, Runner
from biofuse.matchers.unpacking import Unpacker
from biofuse.models.parameters import POOR_QUALITY
from biofuse.samples.attempts import Attempt
from biofuse.samples.folders import Remark
from biofuse.storage.modalities import Modality
from biofuse.storage.templates import StoredTemplate


@dataclass(eq=False)
class ProbeSample:
    """One sample. Each matcher extracts it at most once."""

    #: None if it is unknown.
    trait: str | None
    name: str
    #: None if only its templates are at hand.
    sample: Sample | None = None
    extractions: dict[Spec, Extraction] = field(default_factory=dict)
    #: Its share of the wall-clock time, since samples are extracted side by side.
    seconds: float = 0.0
    decode_seconds: float = 0.0
    _loaded: dict[Runner, LoadedProbe] = field(default_factory=dict)

    def loaded(self, runner: Runner) -> LoadedProbe:
        if runner not in self._loaded:
            self._loaded[runner] = LoadedProbe(self.extractions[runner.spec].template, runner)
        return self._loaded[runner]

    def template(self, spec: Spec) -> bytes | None:
        made = self.extractions.get(spec)
        return made.template if made else None

    @property
    def quality(self) -> int | None:
        """The lowest that any matcher has measured."""
        return min((e.quality.value for e in self.extractions.values() if e.quality), default=None)

    @property
    def advice(self) -> str | None:
        given = (made.quality.advice for made in self.extractions.values() if made.quality)
        return next(filter(None, given), None)

    @property
    def poor(self) -> bool:
        return self.quality is not None and self.quality < POOR_QUALITY

    def submit(self, runner: Runner, executor: Executor | None) -> Future[Extraction]:
        """A refiner comes after the matcher that it refines, and is given its template."""
        if self.sample is None:
            return workers.done(Extraction(None, f"it has no template for {runner.spec.name}"))
        base = registry().base_of(runner.spec, self.extractions)
        template = self.template(base) if base else None
        if executor:
            return runner.submit(self.sample, executor, template)
        return workers.done(runner.extractor.extract(self.sample, template))


@dataclass(frozen=True)
class Probe:
    """One attempt."""

    label: str
    samples: list[ProbeSample]
    #: What the readers said of its files, and those that they could not read.
    notes: list[Remark] = field(default_factory=list)
    failures: list[tuple[str, SampleError]] = field(default_factory=list)
    box: Box | None = None
    files: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return sum(sample.seconds for sample in self.samples)

    @classmethod
    def of(cls, attempt: Attempt, snapshot: Snapshot, dpi: float | None) -> Probe:
        """With every sample that its files hold."""
        unpacker = Unpacker((m.spec for m in snapshot.modalities), snapshot.traits, dpi)
        probe = cls(attempt.label, [], box=attempt.box, files=attempt.files)
        for trait, source in attempt.all_samples():
            started, contents = time.perf_counter(), unpacker.contents(source, trait)
            each = (time.perf_counter() - started) / max(len(contents.parts), 1)
            probe.notes.extend(contents.notes)
            probe.failures.extend(contents.failures)
            probe.samples.extend(
                ProbeSample(part.trait, part.name, part.copy(), seconds=each, decode_seconds=each)
                for part in contents.parts
            )
        return probe


def extract(wanted: Iterable[tuple[ProbeSample, Runner]], executor: Executor | None = None) -> None:
    """Extract, all at once, each sample under each matcher that has not seen it yet."""
    due = [(s, runner) for s, runner in dict.fromkeys(wanted) if runner.spec not in s.extractions]
    if not due:
        return
    started = time.perf_counter()
    futures = {at: s.submit(runner, executor) for at, (s, runner) in enumerate(due) if executor}

    def here(at: int) -> None:
        futures[at] = due[at][0].submit(due[at][1], None)

    if not executor:
        # This thread takes part, so it never waits behind another's many samples.
        workers.share_out(
            here, len(due), wanted=any(runner.extractor.is_worth_a_core for _, runner in due)
        )
    results = [futures[at].result() for at in range(len(due))]
    scale = (time.perf_counter() - started) / (sum(result.seconds for result in results) or 1.0)
    for (sample, runner), result in zip(due, results, strict=True):
        sample.extractions[runner.spec] = result
        sample.seconds += scale * result.seconds
        sample.decode_seconds += scale * result.decode_seconds


def stored_samples(stored: Iterable[tuple[Modality, StoredTemplate]]) -> dict[int, ProbeSample]:
    """Enrolled samples as a probe's, by their ids."""
    samples: dict[int, ProbeSample] = {}
    for modality, one in stored:
        sample = samples.setdefault(one.sample, ProbeSample(modality.trait, f"sample {one.sample}"))
        quality = None if one.quality is None else Quality(one.quality)
        sample.extractions[modality.spec] = Extraction(one.data, quality=quality)
    return samples


def enrolled_samples(snapshot: Snapshot, person: int) -> dict[int, ProbeSample]:
    """All of the person's, by their ids. It raises `DamagedRecord`."""
    return stored_samples(snapshot.stored_samples(person))
