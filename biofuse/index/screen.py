"""A plugin's screen: as the index of a whole modality, or as the stage after its vectors."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.index import parameters
from biofuse.index.members import Members, Segment
from biofuse.index.parts import Layout, LiveParts, Values
from biofuse.index.protocol import Candidates, Query, Reach
from biofuse.index.shards import Shards
from biofuse.index.templates import TemplateSource
from biofuse.matchers.faults import Fault, Scores
from biofuse.matchers.runner import LoadedProbe, Runner
from biofuse.matchers.sketching import JoinedSketches, Sketches
from biofuse.models.calibration import GuideModel
from biofuse.models.evidence import Calibrated


class Screen:
    """`guide` is the screen's own model, and `matcher` that of the scores which it foretells."""

    stage = "pseudo_scores"

    def __init__(
        self,
        source: TemplateSource,
        members: Members,
        shards: Shards,
        guide: GuideModel,
        matcher: Calibrated,
    ) -> None:
        self._source, self._members, self._shards = source, members, shards
        self.guide, self._matcher = guide, matcher

    def load(self) -> None:
        self._source.runner.sketcher.warm_up()
        self._shards.load(self._source, self._members.segments, _SKETCHES)
        _reference(self._source, self._members)

    def among(self, query: Query, people: Ints, reach: Reach) -> Candidates:
        """Of these people alone."""
        rows = self._members.rows.take(self._members.rows_of(np.sort(people)))
        # Reading the reference sample would take longer than a first search.
        prepares = self._source.runner.sketcher.prepares
        prepared = self._prepared(query) if prepares else query.probe.template
        values = screen_some(self._source, self._members, rows.ids, prepared)
        return Candidates.of_templates(rows.people, self._log_ratios(query, values, reach))

    def search(self, query: Query, reach: Reach) -> Candidates:
        found = screen_all(
            self._source, self._members, self._shards, query.probe, self._prepared(query)
        )
        query.screened = self._members.count - found.scores.raised
        ratios = self._log_ratios(query, found.scores, reach)
        # Those below a ratio hold at most that share of the mates between them.
        negligible = parameters.NEGLIGIBLE_PER_MISS_BUDGET * reach.miss_budget
        count = min(max(parameters.LISTED, reach.fewest), len(ratios))
        kept = ratios >= min(
            math.log(negligible) if negligible else -np.inf, np.partition(ratios, -count)[-count]
        )
        return Candidates.of_templates(found.people[kept], ratios[kept])

    def _prepared(self, query: Query) -> Any:
        if query.prepared_for_screen is None:
            query.prepared_for_screen = prepare(self._source, self._members, query.probe)
        return query.prepared_for_screen

    def _log_ratios(self, query: Query, values: Scores, reach: Reach) -> Floats:
        """A template with no value is scored in every search, as if it were as likely as not."""
        query.screen_fault = query.screen_fault or values.fault
        count, matcher = self._members.count, self._matcher
        level = matcher.tail.level(reach.fpir / count) / reach.samples
        ratios = self.guide.ratio_of_match(values.values, matcher.model.ratio, level)
        return np.where(np.isnan(ratios), math.log(count), ratios)


def prepare(source: TemplateSource, members: Members, probe: LoadedProbe) -> Any:
    """The probe as the screen takes it."""
    return source.runner.sketcher.prepare(
        probe.template, _reference(source, members), members.count
    )


def screen_some(source: TemplateSource, members: Members, ids: Ints, prepared: Any) -> Scores:
    """The screen's values of these templates. One core reads sketches while another screens."""
    sketcher, size = source.runner.sketcher, parameters.SKETCHES_A_READ
    read = (
        source.sketches if members.count > parameters.MOST_SKETCHES_KEPT else source.kept_sketches
    )

    def screen(start: int) -> Scores:
        sketches = JoinedSketches.of(read(ids[start : start + size]))
        return sketcher.values(prepared, sketcher.pack(sketches))

    return Scores.joined(source.runner.map(screen, range(0, len(ids), size)))


def screen_all(
    source: TemplateSource, members: Members, shards: Shards, probe: LoadedProbe, prepared: Any
) -> Values:
    """The screen's value of every template."""
    # A plugin's loaded template need not be picklable, but what its screen prepares must be.
    task = partial(_screen, probe if prepared is probe.template else prepared)
    return Values.joined(shards.run(source, members.segments, _SKETCHES, task))


def _screen(probe: Any, runner: Runner, parts: LiveParts) -> Values:
    prepared = probe.template if isinstance(probe, LoadedProbe) else probe

    def screen(at: int) -> Values:
        part, live = parts[at]
        return Values.of(part, live, runner.sketcher.values(prepared, part.packed(runner)))

    return Values.joined(runner.map(screen, range(len(parts))))


def _reference(source: TemplateSource, members: Members) -> Sketches:
    return source.reference(members, source.sketches, _pack)


def _read(source: TemplateSource, segment: Segment) -> JoinedSketches:
    """Where a matcher has vectors, its stored segments hold only their codes."""
    if source.runner.sketcher.space:
        return JoinedSketches.of(source.sketches(segment.ids))
    return source.packed_segment(segment)


def _pack(runner: Runner, joined: JoinedSketches) -> tuple[Sketches, bool]:
    sketches = runner.sketcher.pack(joined)
    return sketches, not isinstance(sketches.packed, Fault)


_SKETCHES = Layout(_read, _pack)
