"""The scan: an index that simply asks for every score."""

from __future__ import annotations

from functools import partial

import numpy as np

from biofuse.arrays import Bools, Floats
from biofuse.index.members import Members, Segment
from biofuse.index.parts import Layout, LiveParts, Part, Values
from biofuse.index.protocol import Candidates, Query, Reach
from biofuse.index.shards import Shards
from biofuse.index.templates import TemplateSource
from biofuse.matchers.faults import Fault, Scores, usable
from biofuse.matchers.runner import Batch, LoadedProbe, Runner
from biofuse.models.ratios import Line


class Scan:
    stage = "matcher"

    def __init__(
        self, source: TemplateSource, members: Members, shards: Shards, ratio: Line
    ) -> None:
        self._source, self._members, self._shards, self._ratio = source, members, shards, ratio

    def load(self) -> None:
        self._shards.load(self._source, self._members.segments, _TEMPLATES)

    def search(self, query: Query, reach: Reach) -> Candidates:
        """A missing score counts as no evidence."""
        ratios = np.nan_to_num(self._ratio(query.scan()), copy=False)
        return Candidates.of_templates(self._members.rows.people, ratios)

    def scores(self, probe: LoadedProbe) -> Values:
        """Of every template. They are not counted here, so a search asks its query for them."""
        task = partial(_scan, probe)
        return Values.joined(
            self._shards.run(self._source, self._members.segments, _TEMPLATES, task)
        )


def _read(source: TemplateSource, segment: Segment) -> list[bytes | Fault | None]:
    return source.stored(segment.ids)


def _pack(runner: Runner, stored: list[bytes | Fault | None]) -> tuple[tuple[Bools, Batch], bool]:
    """Which of the templates are still there, and those as a batch."""
    batch = runner.batch([runner.load(data) for data in stored if data is not None])
    is_sound = all(map(usable, batch.templates)) and not isinstance(batch.packed, Fault)
    return (np.array([data is not None for data in stored], dtype=bool), batch), is_sound


_TEMPLATES = Layout(_read, _pack)


def _scan(probe: LoadedProbe, runner: Runner, parts: LiveParts) -> Values:
    prepared = probe.prepared()

    def scan(part: Part, live: Bools) -> Values:
        present, batch = part.packed(runner)
        if not runner.batches:
            pairs = zip(batch.templates, live[present].tolist(), strict=True)
            batch = Batch([template if wanted else None for template, wanted in pairs])
        scores = runner.scores(prepared, batch)
        if len(batch.templates) == len(live):
            return Values.of(part, live, scores)
        values: Floats = np.full(len(live), np.nan, scores.values.dtype)
        values[present] = scores.values
        gone = int((live & ~present).sum())
        return Values.of(part, live, Scores(values, scores.fault, scores.raised), gone)

    # Single scores are spread over the cores by the runner.
    spread = runner.map if runner.batches else map
    return Values.joined(list(spread(lambda own: scan(*own), parts)))
