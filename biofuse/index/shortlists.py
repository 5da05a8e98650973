"""Impostor scores for a refiner's threshold, from shortlists like those of a search.

Shortlisted impostors are the ones most like the probe. Random pairs would understate their scores.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from biofuse.arrays import Floats, Ints, positions
from biofuse.index.members import Members
from biofuse.index.protocol import Reach
from biofuse.index.screen import prepare, screen_all, screen_some
from biofuse.index.shards import LocalShards
from biofuse.index.templates import TemplateSource
from biofuse.index.vectors import Vectors
from biofuse.matchers.runner import LoadedProbe, Runner
from biofuse.models.parameters import FEWEST_FOR_REFERENCE, REFERENCE_PROBES, REFERENCE_SHORTLIST
from biofuse.storage import scores, segments
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store

# Best-screened templates to choose from, some of which may be the probe's own or lack a refiner's.
_SCREENED = 32 * REFERENCE_SHORTLIST


def update_shortlists(
    store: Store, refiner: Modality, runner: Runner, base: Modality, base_runner: Runner
) -> list[str]:
    """They are made again only when the gallery has doubled. Returns warnings."""
    with store.reading() as db:
        stored = scores.read_shortlists(db, refiner.id)
        own = segments.read_enrolled(db, refiner.id)
    size = len(own.ids)
    enough = 4 * len(set(stored.probes.tolist())) >= min(size // 2, REFERENCE_PROBES)
    if size < FEWEST_FOR_REFERENCE or (enough and 2 * stored.compared.max(initial=0) > size):
        return []
    with store.reading() as db:
        members = Members.of(list(segments.read_stretches(db, base.id)))
    refining, scoring = (TemplateSource(store, store.history, one) for one in (runner, base_runner))
    # For each of the refined matcher's rows, the id of the refiner's template of the same sample.
    theirs = members.rows
    own_ids = np.append(own.ids, 0)[positions(own.samples, theirs.samples)]
    likenesses = _screened if base_runner.matcher.screen else _scored_by_pivots
    count = min(REFERENCE_SHORTLIST, runner.matcher.shortlist_size)
    rows: list[tuple[int, int, float, float, int]] = []
    for probe, others, likeness, whole in likenesses(store, base, scoring, members, own_ids):
        eligible = (own_ids > 0) & (theirs.people != theirs.people[probe])
        kept = np.isfinite(likeness) & eligible[others]
        compared = int(eligible.sum() if whole else kept.sum())
        best = others[kept][np.lexsort((others[kept], -likeness[kept]))[:count]]
        found = []
        for source, ids in ((refining, own_ids), (scoring, theirs.ids)):
            scored = _loaded(source, ids[probe]).scores(source.batch(ids[best]))
            found.append(scored.values.tolist())
            if scored.fault:
                return [
                    f"{refiner.name} has no threshold of its own yet: {scored.fault.description}"
                ]
        rows += [
            (int(own_ids[probe]), id_, score, base_score, compared)
            for id_, score, base_score in zip(own_ids[best].tolist(), *found, strict=True)
            if np.isfinite(score + base_score)
        ]
    with store.writing() as db:
        scores.replace_shortlists(db, refiner.id, rows)
    return []


def _loaded(source: TemplateSource, id_: int) -> LoadedProbe:
    return LoadedProbe(source.stored(np.array([id_]))[0], source.runner)


# A probe's row, other rows, their likeness to it, and whether those are the best of all rows.
_Likenesses = Iterator[tuple[int, Ints, Floats, bool]]


def _screened(
    store: Store, base: Modality, source: TemplateSource, members: Members, own_ids: Ints
) -> _Likenesses:
    ids, rng = members.rows.ids, np.random.default_rng(members.count)
    probes = rng.permutation(np.flatnonzero(own_ids))[:REFERENCE_PROBES].tolist()
    shards = LocalShards()
    for row in probes:
        probe = _loaded(source, ids[row])
        prepared = prepare(source, members, probe)
        if not source.runner.sketcher.space:
            values = screen_all(source, members, shards, probe, prepared).in_order_of(ids)
            best = np.argsort(-values)[:_SCREENED]
            yield row, best, values[best], True
        elif (vector := probe.values) is not None:
            index = Vectors(source, members, shards, _SCREENED)
            bits = index.bits(Reach(fpir=0, miss_budget=0))
            nearest = index.nearest(vector[None], bits, _SCREENED)[0].ids
            yield (
                row,
                positions(ids, nearest),
                screen_some(source, members, nearest, prepared).values,
                True,
            )


def _scored_by_pivots(
    store: Store, base: Modality, source: TemplateSource, members: Members, own_ids: Ints
) -> _Likenesses:
    ids = members.rows.ids
    with store.reading() as db:
        pivots = positions(ids, scores.read_pivots(db, base.id)[:REFERENCE_PROBES])
        scored = np.flatnonzero(np.isin(ids, scores.with_vectors(db, base.id)))
        vectors = scores.read_vectors(db, ids[scored], len(pivots))
    for column, row in enumerate(pivots.tolist()):
        if own_ids[row]:
            yield row, scored, vectors[:, column], False
