"""The lazy, cached, counting scorer. Penetration is what it counts."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np

from biofuse import workers
from biofuse.arrays import Floats, Ints
from biofuse.matchers.faults import Fault
from biofuse.matchers.runner import Batch, Runner, Scores


class LoadedProbe:
    """A probe's template. It is prepared once, for all the modalities that it is compared with."""

    def __init__(self, stored: bytes | Fault, runner: Runner) -> None:
        self.stored = stored if isinstance(stored, bytes) else b""
        self.template, self.runner = runner.load(stored), runner
        self._prepared: Future[Any] | None = None

    def prepare_soon(self) -> None:
        """Have another core prepare the probe, if the matcher allows it."""
        if self._prepared is None:
            self._prepared = self.runner.start(self.runner.prepare, self.template)

    def prepared(self) -> Any:
        if self._prepared is None or self._prepared.cancel():
            self._prepared = workers.done(self.runner.prepare(self.template))
        return self._prepared.result()


class Scorer:
    """One probe against one modality's templates, by id. Each is asked for at most once."""

    def __init__(self, probe: LoadedProbe) -> None:
        self.probe = probe
        self.computed = 0
        #: Pairs that gave no score. Of those, the pairs for which the matcher raised, and those
        #: whose template has left the gallery since the search began.
        self.missing = self.raised = self.gone = 0
        self.fault: Fault | None = None
        self._known: dict[int, float] = {}

    def scores(self, ids: Ints, load: Callable[[Ints], Batch]) -> Floats:
        """Similarities for distinct ids, NaN where the matcher gave none."""
        wanted, known = ids.tolist(), self._known
        if new := [id_ for id_ in wanted if id_ not in known]:
            batch = load(np.array(new))
            scores = self.probe.runner.scores(self.probe.prepared(), batch)
            self.count(scores, sum(template is None for template in batch.templates))
            known.update(zip(new, scores.values.tolist(), strict=True))
        return np.array([known[id_] for id_ in wanted], dtype=np.float64)

    def count(self, scores: Scores, gone: int) -> None:
        self.computed += len(scores.values)
        self.missing += int(np.count_nonzero(np.isnan(scores.values)))
        self.raised += scores.raised
        self.gone += gone
        if scores.fault and (self.fault is None or scores.fault.damaged):
            self.fault = scores.fault
