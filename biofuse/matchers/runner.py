"""A started matcher. Its exceptions become missing scores with a stated cause."""

from __future__ import annotations

import inspect
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from biofuse import workers
from biofuse.arrays import Floats
from biofuse.contract.matcher import Matcher, Picture
from biofuse.contract.sample import Sample
from biofuse.errors import BiofuseError, MatcherError
from biofuse.matchers import approvals, parameters
from biofuse.matchers.extraction import Extraction, TemplateExtractor
from biofuse.matchers.faults import Fault, Guard, Scores, describe, usable
from biofuse.matchers.registry import PLUGIN_FILE, Spec, registry
from biofuse.matchers.sketching import Sketcher

Result = TypeVar("Result")


@dataclass(frozen=True)
class Batch:
    """Loaded templates, None where one is gone and a `Fault` where it cannot be loaded."""

    templates: Sequence[Any]
    packed: Any = None


class Runner:
    """Threads may share one. Its scores are always similarities."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        approvals.load_plugin(spec)
        kind = registry().find(spec.name)
        if kind.runs_programs:
            approvals.require(spec)
        try:
            settings = dict(spec.settings)
            settings.pop(PLUGIN_FILE, None)
            refines = settings.pop("refines", None)
            _check_settings(kind, settings)
            self.matcher = kind(**settings)
            if refines:
                self.matcher.refines = refines
            self.version = str(self.matcher.version)
        except BiofuseError:
            raise
        except Exception as error:
            raise MatcherError(f"the matcher {spec} cannot start: {describe(error)}") from error
        self._guard = Guard(thread_safe=self.matcher.thread_safe)
        self.extractor = TemplateExtractor(spec.name, self.matcher, self._guard)
        self.sketcher = Sketcher(self.matcher, self._guard)
        self.sign = -1.0 if self.matcher.distance else 1.0
        #: The names of the modalities whose stored scores it has been seen to repeat.
        self.checked: set[str] = set()
        self.batches = kind.score_many is not Matcher.score_many
        #: Whether it gives so many scores at once that a threshold may be fitted on far more.
        self.in_bulk = self.batches and (self.matcher.cost or 0) <= parameters.CHEAP_SCORE_SECONDS
        self.mirrors = kind.mirror is not Matcher.mirror
        #: For an evaluation: the pivots that its index has, whatever the gallery's size.
        self.fixed_pivots: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Remote, (replace(self.spec, from_user=True), self.version)

    def start(self, call: Callable[[Any], Result], argument: Any) -> Future[Result]:
        """Run one of our methods on another core if the matcher allows it, else right here."""
        if self.matcher.thread_safe:
            return workers.POOL.submit(call, argument)
        return workers.done(call(argument))

    def map(self, call: Callable[[Any], Result], arguments: Sequence[Any]) -> list[Result]:
        """On all cores if the matcher allows it."""
        found: dict[int, Result] = {}

        def work(at: int) -> None:
            found[at] = call(arguments[at])

        workers.share_out(work, len(arguments), wanted=self.matcher.thread_safe)
        return [found[at] for at in range(len(arguments))]

    def submit(
        self, sample: Sample, executor: Executor | None = None, base: bytes | None = None
    ) -> Future[Extraction]:
        """Start an extraction, on a cluster's worker if there is an `executor`."""
        if executor:
            return executor.submit(_extract, self, sample, base)
        return self.extractor.submit(sample, base)

    def submit_for_gallery(self, sample: Sample, executor: Executor | None) -> Future[Extraction]:
        """As `submit`, and a worker makes the stored sketch too."""
        return executor.submit(_sketched, self, sample) if executor else self.submit(sample)

    def load(self, data: bytes | Fault | None) -> Any:
        return self._guard.call(self.matcher.load, data)

    def stored_sketch(self, data: bytes | None) -> bytes | Fault | None:
        """None if the matcher has neither vectors nor a screen."""
        is_sketched = self.sketcher.version is not None
        return self.sketcher.stored_sketch(self.load(data)) if is_sketched else None

    def prepare(self, template: Any) -> Any:
        return self._guard.call(self.matcher.prepare, template)

    def batch(self, templates: Sequence[Any]) -> Batch:
        whole = self.batches and all(map(usable, templates))
        return Batch(templates, self._guard.call(self.matcher.pack, templates) if whole else None)

    def export(
        self, data: bytes, standard: str, trait: str, quality: int | None
    ) -> bytes | Fault | None:
        def write(template: Any) -> bytes | None:
            record = self.matcher.export(template, standard, trait)
            if record is None or quality is None:
                return record
            return self.matcher.with_quality(record, standard, quality)

        return self._guard.call(write, self.load(data))

    def picture(self, data: bytes | None, sample: Sample | None) -> Picture | None:
        found = self._guard.call(lambda own: self.matcher.picture(*own), (self.load(data), sample))
        return found if usable(found) else None

    def matched_marks(self, probe: bytes, template: bytes) -> list[tuple[int, int]]:
        both = self.load(probe), self.load(template)
        found = self._guard.call(lambda own: list(self.matcher.matched_marks(*own)), both)
        return found if usable(found) else []

    def mirror(self, data: bytes) -> bytes | None:
        found = self._guard.call(
            self.matcher.dump, self._guard.call(self.matcher.mirror, self.load(data))
        )
        return found if usable(found) else None

    def scores(self, probe: Any, batch: Batch) -> Scores:
        """One for each template; NaN wherever the matcher raised or gave no finite number."""
        if not usable(probe):
            count = len(batch.templates)
            return Scores(np.full(count, np.nan), probe, count if probe else 0)
        with self._guard.lock:
            scores = self._together(probe, batch) or self._singly(probe, batch.templates)
        values = scores.values
        if not np.isfinite(values).all():
            values[np.isinf(values)] = np.nan
        if self.matcher.distance:
            np.negative(values, out=values)
        return scores

    def _together(self, probe: Any, batch: Batch) -> Scores | None:
        """None if the batch fails, so that one bad pair does not cost the others their scores."""

        def ask(packed: Any) -> Floats:
            scores = np.asarray(self.matcher.score_many(probe, packed))
            return scores.astype(np.float32 if scores.dtype == np.float32 else np.float64)

        values = self._guard.call(ask, batch.packed)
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


def setting_names(matcher: type[Matcher]) -> list[str]:
    return list(inspect.signature(matcher).parameters)


def _check_settings(matcher: type[Matcher], settings: Mapping[str, str]) -> None:
    try:
        inspect.signature(matcher).bind(**settings)
    except TypeError as error:
        known = ", ".join(setting_names(matcher))
        raise MatcherError(
            f"the matcher {matcher.name} cannot start ({error}); "
            + (f"its settings are {known}" if known else "it has no settings")
        ) from None


class LoadedProbe:
    """A probe's template. It is prepared once, for all the modalities that it is compared with."""

    def __init__(self, stored: bytes | Fault | None, runner: Runner) -> None:
        self._stored = stored
        self.template, self.runner = runner.load(stored), runner
        self._prepared: Future[Any] | None = None
        self._values: Floats | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LoadedProbe, (self._stored, self.runner)

    @property
    def values(self) -> Floats | None:
        """One for each bit of a code. None if the matcher gives no vector for it."""
        if self._values is None:
            values = self.runner.sketcher.probe_values(self.template)
            self._values = values if isinstance(values, np.ndarray) else None
        return self._values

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


def _extract(runner: Runner, sample: Sample, base: bytes | None) -> Extraction:
    return runner.extractor.extract(sample, base)


def _sketched(runner: Runner, sample: Sample) -> Extraction:
    extraction = runner.extractor.extract(sample)
    return replace(extraction, sketch=runner.stored_sketch(extraction.template))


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
