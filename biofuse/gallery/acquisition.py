"""From a claimant's samples to probe templates, for the modalities that a gallery has."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field

from biofuse import workers
from biofuse.errors import SampleError
from biofuse.gallery.snapshot import Shelf, Snapshot
from biofuse.matchers.registry import Spec
from biofuse.matchers.runner import Extraction
from biofuse.samples.attempts import Attempt
from biofuse.samples.names import KNOWN_TRAITS
from biofuse.samples.sample import Source, load, name_of


@dataclass
class Probe:
    """An attempt's templates by modality name, with what went wrong on the way."""

    label: str
    #: True if the trait is unknown, so that each trait is a separate guess.
    bare: bool = False
    templates: dict[str, bytes] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0
    decode_seconds: float = 0.0

    def absorb(self, later: Probe, modalities: Collection[str]) -> None:
        self.templates |= {name: t for name, t in later.templates.items() if name in modalities}
        self.failures, self.notes = later.failures, later.notes
        self.seconds, self.decode_seconds = later.seconds, later.decode_seconds


@dataclass(frozen=True)
class _Pending:
    probe: Probe
    path: str
    shelves: list[Shelf]
    extractions: dict[Spec, Future[Extraction]]


def acquire(
    snapshot: Snapshot,
    attempts: Sequence[Attempt],
    dpi: float | None,
    executor: Executor | None = None,
    *,
    preload: bool = False,
) -> list[Probe]:
    """Extract all attempts at once. They share the wall-clock time by the work that each took."""
    probes = [Probe(attempt.label, None in attempt.samples) for attempt in attempts]
    wanted = [
        (probe, source, shelves)
        for probe, attempt in zip(probes, attempts, strict=True)
        for source, shelves in _shelves_for(snapshot, attempt, probe)
    ]
    for _, _, shelves in wanted:
        for shelf in shelves:
            shelf.start(len(snapshot.shelves) if preload else 0)
    started = time.perf_counter()
    pending = [_submit(*job, dpi, executor) for job in wanted]
    for job in pending:
        _collect(job)
    scale = (time.perf_counter() - started) / (sum(probe.seconds for probe in probes) or 1.0)
    for probe in probes:
        probe.seconds *= scale
        probe.decode_seconds *= scale
    return probes


def _shelves_for(
    snapshot: Snapshot, attempt: Attempt, probe: Probe
) -> list[tuple[Source, list[Shelf]]]:
    traits = dict.fromkeys(shelf.modality.trait for shelf in snapshot.shelves)
    found = []
    for trait, source in attempt.samples.items():
        kind = KNOWN_TRAITS.get(trait or "")
        shelves = [s for s in snapshot.shelves if trait in (None, s.modality.trait)]
        if len(attempt.samples) == 1 and kind:
            # A lone "right_index" may be anyone's plain "fingerprint", and the other way round.
            shelves += [
                s
                for s in snapshot.shelves
                if s not in shelves
                and s.modality.kind == kind
                and kind in (trait, s.modality.trait)
            ]
            probe.bare = len({shelf.modality.trait for shelf in shelves}) > 1
        if shelves:
            found.append((source, shelves))
        elif traits:
            probe.failures.append(
                f"{name_of(source)}: nobody has enrolled {trait}; there is {', '.join(traits)}"
            )
    return found


def _submit(
    probe: Probe, source: Source, shelves: list[Shelf], dpi: float | None, executor: Executor | None
) -> _Pending:
    runners = {shelf.modality.spec: shelf.runner for shelf in shelves}
    try:
        sample = load(source, dpi)
        extractions = {spec: runner.submit(sample, executor) for spec, runner in runners.items()}
    except SampleError as error:
        extractions = dict.fromkeys(runners, workers.done(Extraction(None, str(error))))
    return _Pending(probe, name_of(source), shelves, extractions)


def _collect(job: _Pending) -> None:
    results = {spec: future.result() for spec, future in job.extractions.items()}
    probe = job.probe
    probe.seconds += sum(result.seconds for result in results.values())
    probe.decode_seconds += sum(result.decode_seconds for result in results.values())
    for shelf in job.shelves:
        if (template := results[shelf.modality.spec].template) is not None:
            probe.templates[shelf.modality.name] = template
    # A file of unknown trait is expected to fail under matchers of other kinds.
    if not (probe.bare and probe.templates):
        failures = dict.fromkeys(r.failure for r in results.values() if r.template is None)
        probe.failures += [f"{job.path}: {failure}" for failure in failures]
    if not probe.bare or len({shelf.modality.kind for shelf in job.shelves}) == 1:
        probe.notes += [f"{job.path}: {note}" for r in results.values() for note in r.notes]
