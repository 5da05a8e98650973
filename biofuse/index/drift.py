"""Noticing a matcher whose scores have changed although its version has not.

A threshold means nothing for such a matcher, and may accept every stranger.
"""

from __future__ import annotations

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.errors import MatcherError
from biofuse.index import parameters
from biofuse.matchers.runner import Runner
from biofuse.storage import scores, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.queries import Transaction
from biofuse.storage.store import Store


def refuse_if_drifted(store: Store, modality: Modality, runner: Runner) -> None:
    if has_drifted(store, modality, runner):
        raise MatcherError(
            f"{runner.spec.name} no longer gives the scores that {modality.name} was indexed "
            f"with, though its version is still {runner.version}; raise its version if its "
            "templates have changed too, and run `biofuse reextract` on the gallery"
        )


def has_drifted(store: Store, modality: Modality, runner: Runner) -> bool:
    """Repeats a few stored scores, until they have once come out right in this process."""
    if modality.name in runner.checked:
        return False
    with store.reading() as db:
        probe, others, expected = _stored_scores(db, modality)
        tolerance = parameters.DRIFT_TOLERANCE * float(np.std(expected)) if len(others) else 0.0
        # The highest, since a change of scale does not move a score of 0.
        chosen = np.argsort(-np.abs(expected), kind="stable")[: parameters.DRIFT_SCORES]
        stored = templates.read(db, np.r_[probe, others[chosen]].astype(int))
    if len(chosen):
        own, *loaded = map(runner.load, stored)
        found, expected = (
            runner.scores(runner.prepare(own), runner.batch(loaded)).values,
            expected[chosen],
        )
        tolerance += 1e-5 * float(np.abs(expected).max())
        for at in np.flatnonzero(np.abs(found - expected) > tolerance).tolist():
            # A calibration sample was the probe of its pivot scores.
            reverse = runner.scores(runner.prepare(loaded[at]), runner.batch([own])).values[0]
            if not abs(reverse - expected[at]) <= tolerance:
                return True
        if np.isnan(found).all():
            return False
    runner.checked.add(modality.name)
    return False


def _stored_scores(db: Transaction, modality: Modality) -> tuple[Ints, Ints, Floats]:
    """One probe's id, the ids of templates that it was scored against, and those scores."""
    if modality.is_refiner:
        lists = scores.read_shortlists(db, modality.id)
        own = lists.probes == lists.probes[:1]
        return lists.probes[:1], lists.templates[own], lists.scores[own]
    ids = scores.with_vectors(db, modality.id, parameters.DRIFT_TEMPLATES)
    column = scores.read_vectors(db, ids, 1)[:, 0].astype(np.float64)
    known = np.isfinite(column)
    return scores.read_pivots(db, modality.id)[:1], ids[known], column[known]
