"""A started matcher. Its exceptions become missing scores with a stated cause."""

from __future__ import annotations

import math
import pickletools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from biofuse import workers
from biofuse.arrays import Bools, Floats, Ints
from biofuse.contract.matcher import Matcher, Picture, Quality, Screen
from biofuse.contract.sample import Sample
from biofuse.engine.parameters import POOR_QUALITY
from biofuse.errors import BiofuseError, MatcherError, SampleCause, SampleError, UnreadableSample
from biofuse.matchers import approvals, codes, parameters
from biofuse.matchers.batching import Batcher
from biofuse.matchers.faults import Fault, describe
from biofuse.matchers.registry import Spec, registry

Result = TypeVar("Result")


@dataclass(frozen=True)
class Extraction:
    """A template as bytes, or why there is none."""

    template: bytes | None
    failure: str = ""
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    decode_seconds: float = 0.0
    cause: SampleCause = "unreadable"
    quality: Quality | None = None
    #: Whether the matcher saw that the sample is of its kind.
    recognised: bool = False
    other_resolutions: tuple[tuple[float, float], ...] = ()

    @property
    def remarks(self) -> tuple[str, ...]:
        """The matcher's notes, and a warning if the quality calls for one."""
        quality = self.quality
        if quality and (quality.advice or quality.value < POOR_QUALITY):
            advice = quality.advice or "poor; take it again"
            return (*self.notes, f"quality {quality.value} of 100: {advice}")
        return self.notes

    @classmethod
    def failed(cls, error: SampleError) -> Extraction:
        return cls(None, str(error), cause=error.cause)


@dataclass(frozen=True)
class Batch:
    """Loaded templates, None where one is gone and a `Fault` where it cannot be loaded."""

    templates: Sequence[Any]
    packed: Any = None


@dataclass(frozen=True, repr=False)
class JoinedSketches:
    """Which templates have a sketch, those sketches end to end, and where each ends."""

    present: Bools
    data: bytes
    ends: Ints

    @classmethod
    def of(cls, sketches: Sequence[bytes | Fault | None]) -> JoinedSketches:
        made = [sketch for sketch in sketches if isinstance(sketch, bytes)]
        present = np.array([isinstance(sketch, bytes) for sketch in sketches], dtype=bool)
        return cls(present, b"".join(made), np.cumsum(list(map(len, made)), dtype=np.int64))


@dataclass(frozen=True)
class Sketches:
    """Which templates have a sketch, and those sketches as the screen packed them."""

    present: Bools
    packed: Any


@dataclass(frozen=True)
class Scores:
    """Scores or screen values, with the first exception and the number of pairs that raised."""

    values: Floats
    fault: Fault | None = None
    raised: int = 0


class Runner:
    """Threads may share one. Its scores are always similarities."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        kind = registry().find(spec.name)
        if kind.runs_programs:
            approvals.require(spec)
        try:
            settings = dict(spec.settings)
            refines = settings.pop("refines", None)
            self.matcher = kind(**settings)
            if refines:
                self.matcher.refines = refines
            self.version = str(self.matcher.version)
        except BiofuseError:
            raise
        except Exception as error:
            raise MatcherError(f"the matcher {spec} cannot start: {describe(error)}") from error
        #: A refiner is never searched, so it has none.
        self.space = None if self.matcher.refines else self.matcher.vector_space
        self.code_bytes = codes.code_bytes(self.space) if self.space else 0
        #: Of what `stored_sketch` returns; None if there is no such thing.
        self.screen_version = self.matcher.screen.version if self.matcher.screen else None
        if self.space:
            self.screen_version = (
                f"vector {self.space.length}/{self.space.version}, {self.screen_version}"
            )
        screen = type(self.matcher.screen) if self.matcher.screen else Screen
        self.screens_thoroughly = screen.prepare_thorough_probe is not Screen.prepare_thorough_probe
        self.prepares_screen = (
            self.screens_thoroughly or screen.prepare_probe is not Screen.prepare_probe
        )
        self._screen_is_warm, self._quick_extractions = False, 0
        self.sign = -1.0 if self.matcher.distance else 1.0
        #: The names of the modalities whose stored scores it has been seen to repeat.
        self.checked: set[str] = set()
        self.batches = kind.score_many is not Matcher.score_many
        self.mirrors = kind.mirror is not Matcher.mirror
        self.guard: AbstractContextManager[Any] = (
            nullcontext() if self.matcher.thread_safe else threading.RLock()
        )
        self._batcher = Batcher(self._extract_together, self.matcher.batch_size)
        #: For an evaluation: the pivots that its index has, whatever the gallery's size.
        self.fixed_pivots: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Remote, (replace(self.spec, from_user=True), self.version)

    def start(self, call: Callable[[Any], Result], argument: Any) -> Future[Result]:
        """Run one of our methods on another core if the matcher allows it, else right here."""
        if self.matcher.thread_safe:
            return workers.POOL.submit(call, argument)
        return workers.done(call(argument))

    @property
    def is_worth_a_core(self) -> bool:
        """Whether its extractions may run on other threads, and are slow enough to gain by it."""
        return self.matcher.thread_safe and self._quick_extractions < parameters.QUICK_EXTRACTIONS

    def submit(
        self, sample: Sample, executor: Executor | None = None, base: bytes | None = None
    ) -> Future[Extraction]:
        if executor:
            return executor.submit(_extract, self, sample, base)
        if self.matcher.batch_size > 1 and base is None:
            return self._batcher.submit(sample)
        if self.is_worth_a_core:
            return workers.POOL.submit(self.extract, sample, base)
        return workers.done(self.extract(sample, base))

    def extract(self, sample: Sample, base: bytes | None = None) -> Extraction:
        """`base` is, for a refiner, the template of the matcher that it refines."""
        if base is None:
            return self._extraction(sample.copy(), self.matcher.extract)
        return self._extraction(sample.copy(), lambda own: self.matcher.extract_from(own, base))

    def _extract_together(self, samples: list[Sample]) -> list[Extraction]:
        def together(own: list[Sample]) -> dict[Sample, Any]:
            return dict(zip(own, self.matcher.extract_many(own), strict=True))

        copies = [sample.copy() for sample in samples]
        fitting = [own for own in copies if own.data and self.is_of_kind(own) is not False]
        if not usable(made := self._guarded(together, fitting or None)):
            return list(map(self.extract, samples))
        return [self._extraction(own, made.__getitem__) for own in copies]

    def _extraction(self, own: Sample, make: Callable[[Sample], Any]) -> Extraction:
        started, recognised = time.perf_counter(), False
        try:
            with self.guard:
                recognised = self._check_kind(own)
                result = self._stored(own, make(own))
        except SampleError as error:
            result = Extraction.failed(error)
        except Exception as error:
            failure = f"{self.spec.name} failed on it: {describe(error)}"
            result = Extraction(None, failure, cause="matcher_error")
        seconds = time.perf_counter() - started
        quick = seconds < parameters.QUICK_EXTRACTION_SECONDS
        self._quick_extractions = self._quick_extractions + 1 if quick else 0
        return replace(
            result,
            notes=tuple(own.notes),
            seconds=seconds,
            decode_seconds=own.decode_seconds,
            recognised=recognised,
        )

    def is_of_kind(self, sample: Sample) -> bool | None:
        """None if the matcher cannot tell, or cannot read the sample."""
        try:
            with self.guard:
                return self.matcher.is_of_kind(sample)
        except SampleError as error:
            return False if error.cause == "wrong_kind" else None
        except Exception:
            return None  # Extraction meets the same exception, and reports it.

    def _check_kind(self, sample: Sample) -> bool:
        matcher = self.matcher
        if not sample.data:
            raise UnreadableSample("the file is empty")
        if (fits := matcher.is_of_kind(sample)) is not None and not fits:
            raise SampleError(
                f"not a {matcher.kind}: no {matcher.kind} found in it", cause="wrong_kind"
            )
        return bool(fits)

    def _stored(self, sample: Sample, template: Any) -> Extraction:
        matcher = self.matcher
        data, quality = storable(matcher.dump(template)), matcher.assess_quality(sample, template)
        if quality:
            quality = Quality(min(max(round(quality.value), 0), 100), quality.advice)
        others = () if sample.given_dpi else tuple(matcher.other_resolutions(sample))
        return Extraction(data, quality=quality, other_resolutions=others)

    def load(self, data: bytes | Fault | None) -> Any:
        return self._guarded(self.matcher.load, data)

    def prepare(self, template: Any) -> Any:
        return self._guarded(self.matcher.prepare, template)

    def batch(self, templates: Sequence[Any]) -> Batch:
        whole = self.batches and all(map(usable, templates))
        return Batch(templates, self._guarded(self.matcher.pack, templates) if whole else None)

    def sketch(self, template: Any) -> bytes | Fault | None:
        return self._guarded(self._screen.sketch, template)

    def code(self, template: Any) -> bytes | Fault | None:
        def encode(own: Any) -> bytes:
            assert self.space
            return codes.encode(self.space, self.matcher.vector(own))

        return self._guarded(encode, template)

    def stored_sketch(self, template: Any) -> bytes | Fault | None:
        """The code of any vector, and then the sketch for any screen."""
        code = self.code(template) if self.space else b""
        if not isinstance(code, bytes) or not self.matcher.screen:
            return code
        return code + sketch if isinstance(sketch := self.sketch(template), bytes) else sketch

    def export(
        self, data: bytes, standard: str, trait: str, quality: int | None
    ) -> bytes | Fault | None:
        def write(template: Any) -> bytes | None:
            record = self.matcher.export(template, standard, trait)
            if record is None or quality is None:
                return record
            return self.matcher.with_quality(record, standard, quality)

        return self._guarded(write, self.load(data))

    def picture(self, data: bytes | None, sample: Sample | None) -> Picture | None:
        found = self._guarded(lambda own: self.matcher.picture(*own), (self.load(data), sample))
        return found if usable(found) else None

    def matched_marks(self, probe: bytes, template: bytes) -> list[tuple[int, int]]:
        both = self.load(probe), self.load(template)
        found = self._guarded(lambda own: list(self.matcher.matched_marks(*own)), both)
        return found if usable(found) else []

    def mirror(self, data: bytes) -> bytes | None:
        found = self._guarded(
            self.matcher.dump, self._guarded(self.matcher.mirror, self.load(data))
        )
        return found if usable(found) else None

    def warm_up_screen(self) -> None:
        """A failure is not reported: if it matters, the screen fails again in a search."""
        if self.matcher.screen and not self._screen_is_warm:
            self._screen_is_warm = True
            self._guarded(lambda screen: screen.warm_up(), self._screen)

    def pack_sketches(self, sketches: JoinedSketches) -> Sketches:
        def pack(ends: Any) -> Any:
            return self._screen.pack_joined(sketches.data, ends)

        self.warm_up_screen()
        ends = sketches.ends if len(sketches.ends) else None
        return Sketches(sketches.present, self._guarded(pack, ends))

    def pack_first_stage(self, stored: JoinedSketches) -> Sketches:
        """What a search passes over whole: codes, as the rows of a matrix, or else sketches."""
        if not self.space:
            return self.pack_sketches(stored)
        rows = np.frombuffer(stored.data, np.uint8).reshape(-1, self.code_bytes)
        return Sketches(stored.present, rows)

    def prepare_screen(
        self, template: Any, reference: Sketches, templates: int, *, thorough: bool = False
    ) -> Any:
        """The probe as `screen` takes it."""

        def prepare(packed: Any) -> Any:
            if thorough:
                return self._screen.prepare_thorough_probe(template, packed, templates)
            return self._screen.prepare_probe(template, packed, templates)

        return self._guarded(prepare, reference.packed) if usable(template) else None

    def screen(self, probe: Any, sketches: Sketches) -> Scores:
        """One value for each template; NaN wherever the screen has none."""
        present = sketches.present

        def ask(packed: Any) -> Floats:
            given = np.array(self._screen.values(probe, packed), dtype=float)
            if given.shape == present.shape and np.isfinite(given).all():
                return given
            values = np.full(len(present), np.nan)
            values[present] = np.where(np.isinf(given), np.nan, given)
            return values

        found = self._guarded(ask, sketches.packed) if usable(probe) else probe
        if usable(found):
            return Scores(found)
        return Scores(np.full(len(present), np.nan), found, len(present) if found else 0)

    def screen_alone(self, template: Any, sketches: Sketches, *, thorough: bool = False) -> Scores:
        """For sketches that are a whole gallery."""
        probe = self.prepare_screen(template, sketches, len(sketches.present), thorough=thorough)
        return self.screen(probe, sketches)

    def scores(self, probe: Any, batch: Batch) -> Scores:
        """One for each template; NaN wherever the matcher raised or gave no finite number."""
        if not usable(probe):
            count = len(batch.templates)
            return Scores(np.full(count, np.nan), probe, count if probe else 0)
        with self.guard:
            scores = self._together(probe, batch) or self._singly(probe, batch.templates)
        values = scores.values
        if not np.isfinite(values).all():
            values[np.isinf(values)] = np.nan
        if self.matcher.distance:
            np.negative(values, out=values)
        return scores

    @property
    def _screen(self) -> Screen:
        assert self.matcher.screen
        return self.matcher.screen

    def _guarded(self, call: Callable[[Any], Any], argument: Any) -> Any:
        """A `Fault` if the plugin raises. An argument that is None or a `Fault` is passed back."""
        if not usable(argument):
            return argument
        try:
            with self.guard:
                return call(argument)
        except Exception as error:
            return Fault(describe(error))

    def _together(self, probe: Any, batch: Batch) -> Scores | None:
        """None if the batch fails, so that one bad pair does not cost the others their scores."""

        def ask(packed: Any) -> Floats:
            scores = np.asarray(self.matcher.score_many(probe, packed))
            return scores.astype(np.float32 if scores.dtype == np.float32 else np.float64)

        values = self._guarded(ask, batch.packed)
        return Scores(values) if np.shape(values) == (len(batch.templates),) else None

    def _singly(self, probe: Any, templates: Sequence[Any]) -> Scores:
        scores = [math.nan] * len(templates)
        faults: list[Fault] = []
        score = self.matcher.score

        def fill(at: int) -> None:
            template = templates[at]
            try:
                if isinstance(template, Fault):
                    faults.append(template)
                elif template is not None:
                    scores[at] = float(score(probe, template))
            except Exception as error:
                faults.append(faults[0] if faults else Fault(describe(error)))

        workers.share_out(
            fill, len(templates), wanted=self.matcher.thread_safe and len(templates) > 2
        )
        return Scores(np.array(scores), faults[0] if faults else None, len(faults))


class LoadedProbe:
    """A probe's template. It is prepared once, for all the modalities that it is compared with."""

    def __init__(self, stored: bytes | Fault | None, runner: Runner) -> None:
        self.stored = stored if isinstance(stored, bytes) else b""
        self.template, self.runner = runner.load(stored), runner
        self._prepared: Future[Any] | None = None
        self._code: bytes | Fault | None = None

    @property
    def code(self) -> bytes | Fault | None:
        self._code = self._code or self.runner.code(self.template)
        return self._code

    def prepare_soon(self) -> None:
        """Have another core prepare the probe, if the matcher allows it."""
        if self._prepared is None:
            self._prepared = self.runner.start(self.runner.prepare, self.template)

    def prepared(self) -> Any:
        if self._prepared is None or self._prepared.cancel():
            self._prepared = workers.done(self.runner.prepare(self.template))
        return self._prepared.result()

    def scores(self, batch: Batch) -> Scores:
        return self.runner.scores(self.prepared(), batch)


def usable(value: Any) -> bool:
    """False for what is absent, and for what a plugin failed to make."""
    return value is not None and not isinstance(value, Fault)


class Runners:
    """Starts each matcher once, when it is first asked for."""

    def __init__(self) -> None:
        self._started: dict[Spec, Runner] = {}
        self._lock = threading.Lock()

    def __getitem__(self, spec: Spec) -> Runner:
        workers.claim_process()
        with self._lock:
            if spec not in self._started:
                self._started[spec] = Runner(spec)
            return self._started[spec]


def storable(data: bytes) -> bytes:
    """Loading a pickle runs code, so a gallery from someone else must never hold one."""
    if not isinstance(data, bytes):
        raise TypeError("dump must return bytes")
    if data[:1] == b"\x80" and data[-1:] == b".":
        try:
            *_, (_, _, end) = pickletools.genops(data)
        except ValueError:
            return data
        if end == len(data) - 1:
            raise TypeError("dump gave a pickle, which a gallery never holds")
    return data


def _extract(runner: Runner, sample: Sample, base: bytes | None) -> Extraction:
    return runner.extract(sample, base)


#: In a cluster's worker, each matcher starts once for all tasks.
WORKER_RUNNERS = Runners()


@dataclass(frozen=True)
class _Remote:
    """What a runner becomes in another process. It starts on first use, so never in a scheduler."""

    spec: Spec
    version: str

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        runner = WORKER_RUNNERS[self.spec]
        if runner.version != self.version:
            raise MatcherError(
                f"a worker has {self.spec.name} {runner.version}, not {self.version}"
            )
        return getattr(runner, name)
