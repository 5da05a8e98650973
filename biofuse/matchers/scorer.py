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


class Scorer:
    """One probe against one modality's templates, by id. Each is asked for at most once."""

    def __init__(self, probe: bytes, runner: Runner) -> None:
        self.stored, self.template, self._runner = probe, runner.load(probe), runner
        self.computed = 0
        #: Pairs that gave no score. Of those, the pairs for which the matcher raised, and those
        #: whose template has left the gallery since the search began.
        self.missing = self.raised = self.gone = 0
        self.fault: Fault | None = None
        self._prepared: Future[Any] | None = None
        self._known: dict[int, float] = {}

    def prepare_soon(self) -> None:
        """Have another core prepare the probe, if the matcher allows it."""
        if self._prepared is None:
            self._prepared = self._runner.start(self._runner.prepare, self.template)

    def prepared(self) -> Any:
        if self._prepared is None or self._prepared.cancel():
            self._prepared = workers.done(self._runner.prepare(self.template))
        return self._prepared.result()

    def scores(self, ids: Ints, load: Callable[[Ints], Batch]) -> Floats:
        """Similarities for distinct ids, NaN where the matcher gave none."""
        wanted, known = ids.tolist(), self._known
        if new := [id_ for id_ in wanted if id_ not in known]:
            batch = load(np.array(new))
            scores = self._runner.scores(self.prepared(), batch)
            self.count(scores, sum(template is None for template in batch.templates))
            known.update(zip(new, scores.values.tolist(), strict=True))
        return np.array([known[id_] for id_ in wanted], dtype=np.float64)

    def count(self, scores: Scores, gone: int) -> None:
        self.computed += len(scores.values)
        self.missing += int(np.count_nonzero(np.isnan(scores.values)))
        self.raised += scores.raised
        self.gone += gone
        self.fault = self.fault or scores.fault
