"""Who is who in a table whose ids are those of samples, from its labels or a list of true pairs."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from biofuse.arrays import Bools
from biofuse.errors import InputError
from biofuse.scores import parameters
from biofuse.scores.table import ScoreLists, ScoreTable, Side

_FILE_NAME = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,4}$")


def by_labels(table: ScoreTable, genuine: Bools) -> ScoreTable | ScoreLists:
    """Without people if no grouping of the samples agrees with every label."""
    same = _same_person(table)
    if (same == genuine).all():
        return table
    if genuine[same].all():
        table, genuine = table.only(~same), genuine[~same]
    rows, columns = table.rows[genuine].tolist(), table.columns[genuine].tolist()
    pairs = [
        (table.probes.people[row], table.templates.people[column])
        for row, column in zip(rows, columns, strict=True)
    ]
    for shared in (True, False):
        if (_same_person(grouped := _grouped(table, pairs, shared=shared)) == genuine).all():
            return grouped
    return ScoreLists(table.values[genuine], table.values[~genuine])


def by_pairs(table: ScoreTable, pairs: Collection[tuple[str, str]]) -> ScoreTable:
    if shared := any(a != b for a, b in pairs) and _own_id_is_best(table):
        table = table.only(~_same_person(table))
    return _grouped(table, pairs, shared=shared)


def refuse_self_comparisons(table: ScoreTable, name: object) -> None:
    """They would pass for mates that never fail, and the true mates for impostors."""
    files = all(map(_FILE_NAME.search, table.probes.people))
    if _own_id_is_best(table) and (files or _is_symmetric(table)):
        raise InputError(
            f"{name} seems to score each sample against itself, and its ids to be those of "
            "samples; give people's ids and leave those scores out, or add a column `label` "
            "with 1 for mates and 0 for others"
        )


def _same_person(table: ScoreTable) -> Bools:
    _, probes, templates = table.people()
    return probes == templates


def _own_id_is_best(table: ScoreTable) -> bool:
    """Whether nearly every probe has its highest score, and only one score, under its own id."""
    same = _same_person(table)
    best = np.full(len(table.probes.ids), -np.inf)
    np.fmax.at(best, table.rows, table.values)
    once = len(set(table.probes.people)) == len(best) >= same.sum()
    leading = np.count_nonzero(table.values[same] >= best[table.rows[same]])
    return bool(once and leading >= parameters.SELF_COMPARED_SHARE * len(best))


def _is_symmetric(table: ScoreTable) -> bool:
    names, probes, templates = table.people()
    others = probes != templates
    first, second = (side[others].astype(np.int64) for side in (probes, templates))
    _, there, back = np.intersect1d(
        first * len(names) + second, second * len(names) + first, return_indices=True
    )
    values = table.values[others]
    return (
        len(np.unique(values[there])) >= parameters.FEWEST_FOR_SYMMETRY
        and np.corrcoef(values[there], values[back])[0, 1] > parameters.SELF_COMPARED_SHARE
    )


def _grouped(table: ScoreTable, pairs: Collection[tuple[str, str]], *, shared: bool) -> ScoreTable:
    """Each group is named after a template. With `shared`, an id means the same on both sides."""
    from scipy.cluster.hierarchy import DisjointSet

    probes = [(not shared, id_) for id_ in table.probes.people]
    templates = [(False, id_) for id_ in table.templates.people]
    groups = DisjointSet([*probes, *templates])
    for probe, template in pairs:
        if (not shared, probe) in groups:
            groups.add((False, template))
            groups.merge((not shared, probe), (False, template))
    names = {one: first for group in groups.subsets() for first in [min(group)[1]] for one in group}
    return replace(
        table,
        probes=Side(table.probes.ids, [names[one] for one in probes]),
        templates=Side(table.templates.ids, [names[one] for one in templates]),
    )
