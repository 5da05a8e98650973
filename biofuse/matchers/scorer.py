"""The lazy, cached, counting scorer. Penetration is what it counts."""

from __future__ import annotations

from concurrent.futures import Future
from typing import Any, Protocol

import numpy as np

from biofuse import workers
from biofuse.arrays import Floats, Ints
from biofuse.matchers.faults import Fault
from biofuse.matchers.runner import Batch, Runner, Sketches


class Templates(Protocol):
    """A modality's templates, by row."""

    runner: Runner
    count: int

    def batch(self, rows: Ints) -> Batch: ...

    def everything(self) -> Batch: ...


class Scorer:
    """One probe against one modality. Each template is asked for at most once."""

    def __init__(self, probe: bytes, templates: Templates, *, prepare_ahead: bool = True) -> None:
        self._prepare_ahead = prepare_ahead
        self._runner, self.templates = templates.runner, templates
        self._template = self._runner.load(probe)
        self.computed = 0
        self.screened = 0
        #: Pairs that gave no score. Of those, the pairs for which the matcher raised, and those
        #: whose template has left the gallery since the search began.
        self.missing = self.raised = self.gone = 0
        self.fault: Fault | None = None
        self.screen_fault: Fault | None = None
        self._screen_values: Floats | None = None
        self._probe: Future[Any] | None = None
        self._scores: Floats | None = None
        self._known = np.zeros(templates.count, dtype=bool)

    def screen(self, sketches: Sketches) -> Floats:
        """The screen's value for each template."""
        if self._screen_values is None:
            # The best-screened are about to be scored, so another core prepares the probe.
            if self._prepare_ahead and self._probe is None:
                self._probe = self._runner.start(self._runner.prepare, self._template)
            screened = self._runner.screen(self._template, sketches)
            self._screen_values, self.screen_fault = screened.values, screened.fault
            self.screened = len(screened.values) - screened.raised
        return self._screen_values

    def everything(self) -> Floats:
        if self._scores is not None:
            return self(np.arange(self.templates.count))
        self._scores = self._ask(self.templates.everything())
        self._known[:] = True
        return self._scores

    def __call__(self, rows: Ints) -> Floats:
        """Similarities for distinct rows, NaN where the matcher gave none."""
        if self._scores is None:
            self._scores = np.empty(self.templates.count)
        new = rows[~self._known[rows]]
        if len(new):
            self._scores[new] = self._ask(self.templates.batch(new))
            self._known[new] = True
        return self._scores[rows]

    def _ask(self, batch: Batch) -> Floats:
        if self._probe is None or self._probe.cancel():
            self._probe = workers.done(self._runner.prepare(self._template))
        scores = self._runner.scores(self._probe.result(), batch)
        self.computed += len(scores.values)
        if missing := int(np.count_nonzero(np.isnan(scores.values))):
            self.missing += missing
            self.raised += scores.raised
            self.gone += sum(template is None for template in batch.templates)
            self.fault = self.fault or scores.fault
        return scores.values
