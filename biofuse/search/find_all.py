"""`find_all`: every record that a probe matches, whatever traits its samples were named as."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from biofuse.errors import DamagedRecord, ShardsUnavailable
from biofuse.index.modality import OpenModality
from biofuse.index.protocol import Candidates
from biofuse.index.snapshot import Snapshot
from biofuse.models.degenerate import DegenerateGroup
from biofuse.search.methods import Default
from biofuse.search.pairing import Pairing, as_any_trait
from biofuse.search.probe import Probe, ProbeSample
from biofuse.search.problems import Problems
from biofuse.search.rows import RowMaker
from biofuse.search.scores import Scores
from biofuse.search.search import Search
from biofuse.search.table import Assessment, Wanted


@dataclass(frozen=True)
class Found:
    search: Search
    problems: Problems
    #: Best first. No sample vetoes a match here.
    matches: list[Assessment]
    #: Why the search failed, if it did.
    error: str | None


def find_all(
    snapshot: Snapshot,
    samples: list[ProbeSample],
    wanted: Wanted,
    excluded: Sequence[int] = (),
    listed_ahead: Mapping[tuple[ProbeSample, OpenModality], Candidates] | None = None,
) -> Found:
    """The last two are as for a `Search`."""
    pairing = Pairing(snapshot, as_any_trait(snapshot, samples))
    search = Search(
        pairing,
        Scores(),
        Default(),
        excluded=excluded,
        rows=_GroupsAsPeople,
        listed_ahead=listed_ahead,
    )
    problems, table = Problems(Probe("sought", samples), pairing), search.table
    try:
        if table.people > 0:
            search.among_everyone(table.presented, wanted)
        error = problems.matcher_error(search)
    except (ShardsUnavailable, DamagedRecord) as raised:
        error = f"part of the gallery could not be searched: {raised}"
    matches = [m for m in table.ranked(table.presented) if m.stranger_chance <= wanted.fpir]
    return Found(search, problems, matches, error)


class _GroupsAsPeople(RowMaker):
    """Templates that all match one another may be one person under many names, so they count."""

    def ceiling(self, group: DegenerateGroup, score: float) -> float:
        return group.neg_log_fmr(score) if len(group.samples) == 1 else math.inf
