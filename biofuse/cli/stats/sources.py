"""Reading score files for the statistics commands, and what those commands print alike."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from biofuse import InputError
from biofuse.scores.mates import refuse_self_comparisons
from biofuse.scores.table import ScoreLists, ScoreTable
from biofuse.text import plural

if TYPE_CHECKING:
    from biofuse.stats import Scores

file = click.Path(exists=True, path_type=Path)
distance = click.option("--distance", is_flag=True, help="Lower scores mean more alike.")
missing = click.option(
    "--missing", type=float, metavar="V", help="The score that marks a failure, such as -1."
)
by = click.option(
    "--by", metavar="COLUMN", help="Give rates for each value of this column of --people."
)
level = click.option("--level", default=0.95, show_default=True, help="The confidence level.")
replicates = click.option(
    "--replicates", default=1000, show_default=True, help="Bootstrap replicates."
)
seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True, metavar="N")


@dataclass(frozen=True)
class SampleSource:
    scores: Scores
    missing: int
    warnings: list[str]


def source(name: object, read: ScoreTable | ScoreLists, *, distances: bool) -> SampleSource:
    import numpy as np

    from biofuse.stats import Scores

    if isinstance(read, ScoreTable):
        refuse_self_comparisons(read, name)
    warnings = []
    try:
        if isinstance(read, ScoreLists):
            scores = Scores.anonymous(read.genuine, read.impostor)
            warnings.append(
                f"{name} has no person ids, so its decisions are taken as independent; "
                "if people recur in them, the intervals are too narrow"
            )
        else:
            names, probes, templates = read.people()
            scores = Scores.by_people(read.values, probes, templates).named(np.array(names))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if read.missing:
        marked = "" if read.marker is None else f" ({read.marker:g} marks a failure)"
        warnings.append(f"{name}: left out {plural(read.missing, 'missing score')}{marked}")
    if scores.look_like_distances:
        advice = "similarities; leave out" if distances else "distances; add"
        warnings.append(f"{name}: the scores look like {advice} --distance")
    return SampleSource(scores, read.missing, warnings)


def similarity(threshold: float, *, distances: bool) -> float:
    if not math.isfinite(threshold):
        raise InputError("--threshold must be a number")
    return -threshold if distances else threshold


def share(value: float) -> str:
    return f"{100 * value:.3g}%"


def spread(rate: dict[str, float]) -> str:
    return f"{share(rate['estimate'])} ({share(rate['low'])} to {share(rate['high'])})"


def exact(threshold: float) -> str:
    """With as many digits as it takes to give the same decisions when it is typed in again."""
    return repr(float(threshold) + 0).removesuffix(".0")
