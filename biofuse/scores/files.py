"""One way in for every kind of score file."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from biofuse.arrays import Floats, without_infinities
from biofuse.errors import InputError
from biofuse.scores import parameters, text
from biofuse.scores.binary import read_numpy
from biofuse.scores.bssr1 import read_bssr1
from biofuse.scores.mates import by_pairs
from biofuse.scores.table import ScoreLists, ScoreTable


def read_scores(
    path: str | os.PathLike[str], *, distance: bool = False, missing: float | None = None
) -> ScoreTable:
    """A file of scores whose probes and templates have ids. Equal ids are mates.

    `missing` is the value that marks a failure. Without it, −1, −99, −999 or −9999 is taken as
    one if it stands well apart, below every other score.
    """
    scores = read_any(Path(path), distance=distance, missing=missing)
    if isinstance(scores, ScoreLists):
        raise InputError(f"{path} has no ids, so it does not say which probe met which template")
    return scores


def read_any(
    path: Path, *, distance: bool = False, missing: float | None = None, mates: Path | None = None
) -> ScoreTable | ScoreLists:
    if not path.exists():
        raise InputError(f"no score file {path}")
    if path.is_dir():
        scores: ScoreTable | ScoreLists = read_bssr1(path)
    elif path.suffix.lower() in (".npy", ".npz"):
        scores = read_numpy(path)
    else:
        scores = text.read_text(path)
    if isinstance(scores, ScoreLists):
        return _cleaned_lists(scores, distance, missing)
    marker = _marker(scores.values, missing)
    kept = ~np.isnan(scores.values) & (scores.values != marker)
    if not kept.any():
        raise InputError(f"{path} holds no scores")
    if not kept.all():
        scores = replace(scores.only(kept), missing=int(np.count_nonzero(~kept)), marker=marker)
    values = without_infinities(scores.values)
    scores = replace(scores, values=-values if distance else values)
    if mates:
        scores = by_pairs(scores, text.read_mates(mates))
    _check_case(path, scores)
    return scores


def read_lists(
    genuine: Path, impostor: Path, *, distance: bool = False, missing: float | None = None
) -> ScoreLists:
    lists = ScoreLists(text.read_list(genuine), text.read_list(impostor))
    return _cleaned_lists(lists, distance, missing)


def _cleaned_lists(lists: ScoreLists, distance: bool, missing: float | None) -> ScoreLists:
    every = np.concatenate([lists.genuine, lists.impostor])
    marker, sign = _marker(every, missing), -1 if distance else 1
    genuine, impostor = (
        sign * values[~np.isnan(values) & (values != marker)]
        for values in (lists.genuine, lists.impostor)
    )
    return ScoreLists(genuine, impostor, len(every) - len(genuine) - len(impostor), marker)


def _check_case(path: Path, scores: ScoreTable) -> None:
    """Mates whose ids differ in case would silently count as impostors."""
    probes, templates = set(scores.probes.people), set(scores.templates.people)
    unmated = {name.casefold(): name for name in templates - probes}
    for name in sorted(probes - templates):
        if other := unmated.get(name.casefold()):
            raise InputError(
                f"{path} has the probe {name!r} and the template {other!r}; spell mates alike"
            )


def _marker(values: Floats, given: float | None) -> float | None:
    if given is not None:
        return given
    lowest = float(values.min(where=np.isfinite(values), initial=np.inf))
    if (
        lowest in parameters.FAILURE_MARKERS
        and values.min(where=values > lowest, initial=np.inf) > 0.75 * lowest
    ):
        return lowest
    return None
