"""A started matcher behind guards: its faults become missing scores, never matches."""

from __future__ import annotations

import math
import pickletools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from biofuse import workers
from biofuse.arrays import Bools, Floats
from biofuse.errors import BiofuseError, MatcherError, SampleError
from biofuse.matchers.contract import Matcher, Screen
from biofuse.matchers.registry import Spec, registry
from biofuse.samples.sample import Sample

Result = TypeVar("Result")


@dataclass(frozen=True)
class Extraction:
    """A template as bytes, or why there is none."""

    template: bytes | None
    failure: str = ""
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    decode_seconds: float = 0.0


@dataclass(frozen=True)
class Batch:
    """Loaded templates, None where one is gone or unreadable, and their packed form."""

    templates: Sequence[Any]
    packed: Any = None


@dataclass(frozen=True)
class Sketches:
    """Which templates have a sketch, and those sketches as the screen packed them."""

    present: Bools
    packed: Any


class Runner:
    """Threads may share one. Its scores are always similarities."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        kind = registry().find(spec.name)
        try:
            self.matcher = kind(**dict(spec.settings))
            self.version = str(self.matcher.version)
        except BiofuseError:
            raise
        except Exception as error:
            raise MatcherError(f"the matcher {spec} cannot start: {describe(error)}") from error
        self.sign = -1.0 if self.matcher.distance else 1.0
        self.batches = kind.score_many is not Matcher.score_many
        self.guard: AbstractContextManager[Any] = (
            nullcontext() if self.matcher.thread_safe else threading.RLock()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _Remote, (self.spec, self.version)

    def start(self, call: Callable[[Any], Result], argument: Any) -> Future[Result]:
        """Run one of our methods on another core if the matcher allows it, else right here."""
        if self.matcher.thread_safe:
            return workers.POOL.submit(call, argument)
        return workers.done(call(argument))

    def submit(self, sample: Sample, executor: Executor | None = None) -> Future[Extraction]:
        if executor is None:
            return self.start(self.extract, sample)
        return executor.submit(_extract, self, sample)

    def extract(self, sample: Sample) -> Extraction:
        own = Sample(sample.data, sample.name, dpi=sample.given_dpi)
        started = time.perf_counter()
        template, failure = None, ""
        try:
            if not own.data:
                raise SampleError("the file is empty")
            with self.guard:
                template = storable(self.matcher.dump(self.matcher.extract(own)))
        except SampleError as error:
            failure = str(error)
        except Exception as error:
            failure = f"{self.spec.name} failed on it: {describe(error)}"
        seconds = time.perf_counter() - started
        return Extraction(template, failure, tuple(own.notes), seconds, own.decode_seconds)

    def load(self, data: bytes | None) -> Any:
        return self._attempt(self.matcher.load, data)

    def prepare(self, template: Any) -> Any:
        return self._attempt(self.matcher.prepare, template)

    def batch(self, templates: Sequence[Any]) -> Batch:
        whole = self.batches and all(template is not None for template in templates)
        return Batch(templates, self._attempt(self.matcher.pack, templates) if whole else None)

    def sketch(self, template: Any) -> bytes | None:
        return self._attempt(self._screen.sketch, template)

    def pack_sketches(self, sketches: Sequence[bytes | None]) -> Sketches:
        self._attempt(lambda screen: screen.warm_up(), self._screen)
        present = np.array([sketch is not None for sketch in sketches], dtype=bool)
        made = [sketch for sketch in sketches if sketch is not None]
        return Sketches(present, self._attempt(self._screen.pack, made or None))

    def screen(self, template: Any, sketches: Sketches) -> Floats:
        """One value for each sketch. NaN, which steers nowhere, wherever the screen has none."""
        values = np.full(len(sketches.present), np.nan)

        def fill(packed: Any) -> None:
            values[sketches.present] = self._screen.values(template, packed)

        self._attempt(fill, sketches.packed)
        values[np.isinf(values)] = np.nan
        return values

    def scores(self, probe: Any, batch: Batch) -> Floats:
        """One for each template; NaN wherever the matcher raised or gave no finite number."""
        if probe is None:
            return np.full(len(batch.templates), np.nan)
        with self.guard:
            scores = self._together(probe, batch)
            if scores is None:
                scores = self._singly(probe, batch.templates)
        if not np.isfinite(scores).all():
            scores[np.isinf(scores)] = np.nan
        return -scores if self.matcher.distance else scores

    @property
    def _screen(self) -> Screen:
        assert self.matcher.screen
        return self.matcher.screen

    def _attempt(self, call: Callable[[Any], Any], argument: Any) -> Any:
        """None if the argument is None or the plugin raises."""
        try:
            with self.guard:
                return None if argument is None else call(argument)
        except Exception:
            return None

    def _together(self, probe: Any, batch: Batch) -> Floats | None:
        """None if the batch fails, so that one bad pair does not cost the others their scores."""

        def ask(packed: Any) -> Floats:
            scores = np.asarray(self.matcher.score_many(probe, packed))
            return scores.astype(np.float32 if scores.dtype == np.float32 else np.float64)

        scores = self._attempt(ask, batch.packed)
        return scores if np.shape(scores) == (len(batch.templates),) else None

    def _singly(self, probe: Any, templates: Sequence[Any]) -> Floats:
        scores = [math.nan] * len(templates)
        score = self.matcher.score

        def fill(at: int) -> None:
            try:
                if templates[at] is not None:
                    scores[at] = float(score(probe, templates[at]))
            except Exception:
                scores[at] = math.nan

        if self.matcher.thread_safe and len(templates) > 2:
            workers.share_out(fill, len(templates))
        else:
            for at in range(len(templates)):
                fill(at)
        return np.array(scores)


class Runners:
    """Starts each matcher once, when it is first asked for."""

    def __init__(self) -> None:
        self._started: dict[Spec, Runner] = {}
        self._lock = threading.Lock()

    def __getitem__(self, spec: Spec) -> Runner:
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


def describe(error: BaseException) -> str:
    """Cut short, since a plugin's message might quote a template."""
    return f"{type(error).__name__}: {str(error).partition(chr(10))[0][:160]}"


def _extract(runner: Runner, sample: Sample) -> Extraction:
    return runner.extract(sample)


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
