"""Impostor scores for a refiner's threshold, from shortlists like those of a search.

Shortlisted impostors are the ones most like the probe. Random pairs would understate their scores.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from biofuse import progress
from biofuse.arrays import Bools, Floats, positions
from biofuse.engine.parameters import FEWEST_FOR_REFERENCE, REFERENCE_PROBES, REFERENCE_SHORTLIST
from biofuse.index.templates import TemplateCache
from biofuse.matchers.runner import Runner
from biofuse.matchers.scorer import Scorer
from biofuse.storage import scores, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store


def update_shortlists(
    store: Store, refiner: Modality, runner: Runner, base: Modality, base_runner: Runner
) -> list[str]:
    """They are made again only when the gallery has doubled. Returns warnings."""
    with store.reading() as db:
        stored = scores.read_shortlists(db, refiner.id)
        size = templates.count(db, refiner.id, enrolled_only=True)
    enough = 4 * len(set(stored.probes.tolist())) >= min(size // 2, REFERENCE_PROBES)
    if size < FEWEST_FOR_REFERENCE or (enough and 2 * stored.compared.max(initial=0) > size):
        return []
    with store.reading() as db:
        own = TemplateCache(store, runner, templates.read_rows(db, refiner.id, enrolled=True))
        theirs = TemplateCache(store, base_runner, templates.read_rows(db, base.id, enrolled=True))
    # For each of the refined matcher's rows, the refiner's row of the same sample.
    own_row = positions(own.rows.samples, theirs.rows.samples)
    rows: list[tuple[int, int, float, float, int]] = []
    fault = None
    for probe, likeness in _likenesses(store, base, theirs, own_row >= 0):
        others = np.flatnonzero(
            np.isfinite(likeness)
            & (own_row >= 0)
            & (theirs.rows.people != theirs.rows.people[probe])
        )
        count = min(REFERENCE_SHORTLIST, runner.matcher.shortlist_size)
        best = others[np.argsort(-likeness[others], kind="stable")[:count]]
        refining, scoring = _scorer(own, int(own_row[probe])), _scorer(theirs, probe)
        pairs = zip(
            own.rows.ids[own_row[best]], refining(own_row[best]), scoring(best), strict=True
        )
        rows += [
            (
                int(own.rows.ids[own_row[probe]]),
                int(id_),
                float(score),
                float(base_score),
                len(others),
            )
            for id_, score, base_score in pairs
            if np.isfinite(score + base_score)
        ]
        fault = fault or refining.fault or scoring.fault
    if fault:
        return [f"{refiner.name} has no threshold of its own yet: {fault.description}"]
    with store.writing() as db:
        scores.replace_shortlists(db, refiner.id, rows)
    return []


def _scorer(cache: TemplateCache, row: int) -> Scorer:
    return Scorer(cache.stored(np.array([row]))[0] or b"", cache, prepare_ahead=False)


def _likenesses(
    store: Store, base: Modality, cache: TemplateCache, eligible: Bools
) -> Iterator[tuple[int, Floats]]:
    """Some enrolled templates as probes: each one's row, and its likeness to every template.

    That is the screen's value or, without a screen, a pivot's stored score.
    """
    ids, runner = cache.rows.ids, cache.runner
    if runner.matcher.screen is None:
        with store.reading() as db:
            pivots = positions(ids, scores.read_pivots(db, base.id)[:REFERENCE_PROBES])
            vectors = scores.read_vectors(db, ids, len(pivots))
        yield from ((int(row), vectors[:, at]) for at, row in enumerate(pivots) if eligible[row])
        return
    with store.reading() as db:
        sketches = templates.read_sketches(db, ids)
    packed = runner.pack_sketches(sketches)
    probes = np.random.default_rng(len(ids)).permutation(np.flatnonzero(eligible))[
        :REFERENCE_PROBES
    ]
    with progress.bar(f"Shortlisting {base.name}", len(probes), "templates") as bar:
        for row in probes.tolist():
            yield row, _scorer(cache, row).screen(packed)
            bar.update()
