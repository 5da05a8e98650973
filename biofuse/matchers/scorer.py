"""The lazy, cached, counting scorer. Penetration is what it counts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import Any

import numpy as np

from biofuse import workers
from biofuse.arrays import Floats, Ints
from biofuse.matchers.runner import Batch, Runner, Sketches


class Templates:
    """A modality's templates by row, each fetched and loaded when it is first scored."""

    def __init__(
        self, runner: Runner, count: int, fetch: Callable[[Ints], Sequence[bytes | None]]
    ) -> None:
        self.runner, self.count, self.fetch = runner, count, fetch
        self._loaded = np.full(count, None, dtype=object)
        self._present = np.zeros(count, dtype=bool)

    def batch(self, rows: Ints) -> Batch:
        absent = rows[~self._present[rows]]
        if len(absent):
            for row, data in zip(absent.tolist(), self.fetch(absent), strict=True):
                self._loaded[row] = self.runner.load(data)
            self._present[absent] = True
        return self.runner.batch(self._loaded[rows].tolist())

    @cached_property
    def everything(self) -> Batch:
        return self.batch(np.arange(self.count))

    def adopt(self, earlier: Templates, rows: Ints, earlier_rows: Ints) -> None:
        """Keep what an earlier state of the gallery had loaded."""
        self._present[rows] = earlier._present[earlier_rows]
        self._loaded[rows] = earlier._loaded[earlier_rows]


class Scorer:
    """One probe against one modality. Each template is asked for at most once."""

    def __init__(self, probe: bytes, templates: Templates, *, prepare_ahead: bool = True) -> None:
        self._prepare_ahead = prepare_ahead
        self._runner, self._templates = templates.runner, templates
        self.template = self._runner.load(probe)
        self.computed = 0
        self.missing = 0
        self.screened = 0
        self._screen_values: Floats | None = None
        self._probe: Future[Any] | None = None
        self._scores: Floats | None = None
        self._known = np.zeros(templates.count, dtype=bool)

    def screen(self, sketches: Sketches) -> Floats:
        """The screen's value for each template."""
        if self._screen_values is None:
            # The best-screened are about to be scored, so another core prepares the probe.
            if self._prepare_ahead and self._probe is None:
                self._probe = self._runner.start(self._runner.prepare, self.template)
            self._screen_values = self._runner.screen(self.template, sketches)
            self.screened = len(self._screen_values)
        return self._screen_values

    def everything(self) -> Floats:
        if self._scores is not None:
            return self(np.arange(self._templates.count))
        self._scores = self._ask(self._templates.everything)
        self._known[:] = True
        return self._scores

    def __call__(self, rows: Ints) -> Floats:
        """Similarities for distinct rows, NaN where the matcher gave none."""
        if self._scores is None:
            self._scores = np.empty(self._templates.count)
        new = rows[~self._known[rows]]
        if len(new):
            self._scores[new] = self._ask(self._templates.batch(new))
            self._known[new] = True
        return self._scores[rows]

    def _ask(self, batch: Batch) -> Floats:
        if self._probe is None or self._probe.cancel():
            self._probe = workers.done(self._runner.prepare(self.template))
        scores = self._runner.scores(self._probe.result(), batch)
        self.computed += len(scores)
        self.missing += int(np.count_nonzero(np.isnan(scores)))
        return scores
