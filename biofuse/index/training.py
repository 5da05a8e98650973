"""Gathering the scores that a gallery holds, in the form that models are fitted to."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from biofuse.arrays import positions
from biofuse.index import parameters
from biofuse.index.degenerate import degenerate_groups
from biofuse.matchers.registry import registry
from biofuse.matchers.runner import Runner
from biofuse.matchers.sketching import JoinedSketches
from biofuse.matchers.starting import starting_model
from biofuse.models.calibration import believed
from biofuse.models.fit import RefinerScores, ScreenValues, TrainingScores
from biofuse.models.parameters import FEWEST_FOR_GUIDE
from biofuse.storage import scores, segments, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store
from biofuse.storage.templates import TemplateRows


def training_scores(store: Store, modality: Modality, runner: Runner) -> TrainingScores:
    """Impostor scores are the pivot scores, and genuine ones those of calibration samples."""
    with store.reading() as db:
        gallery = segments.read_enrolled(db, modality.id)
        labelled = templates.read_labelled(db, modality.id)
        pivots = scores.read_pivots(db, modality.id)
        pairs = scores.read_pairs(db, modality.id)
        ids = np.concatenate([gallery.ids, labelled.ids])
        samples = np.concatenate([gallery.samples, labelled.samples])
        chosen = np.flatnonzero(np.isin(ids, scores.with_vectors(db, modality.id)))
        chosen = chosen[:: 1 + len(chosen) // parameters.MOST_FITTED]
        vectors = scores.read_vectors(db, ids[chosen], len(pivots))
    # Two people who have been merged keep the scores that they had against each other.
    people, columns = np.concatenate([gallery.people, labelled.people]), positions(ids, pivots)
    vectors = np.where(people[chosen, None] == people[columns], np.float32(np.nan), vectors)
    start, holders = starting_model(runner.matcher), len(np.unique(gallery.people))
    # The built-in ones are known to hold, so their high scores are of duplicates or faulty samples.
    is_known = runner.spec.name in registry().built_in and not start.typical
    start, contradicted = (start, False) if is_known else believed(start, vectors, holders)
    training = TrainingScores(
        name=modality.name,
        templates=len(gallery.ids),
        people=holders,
        genuine=pairs.scores,
        impostor=vectors,
        row_samples=samples[chosen],
        column_samples=samples[columns],
        start=start,
        contradicted=contradicted,
        distance=runner.matcher.distance,
        screen=_screen_values(store, runner, gallery, labelled, pairs),
    )
    return replace(training, degenerate=degenerate_groups(store, modality, runner, training))


def _screen_values(
    store: Store, runner: Runner, gallery: TemplateRows, labelled: TemplateRows, pairs: scores.Pairs
) -> ScreenValues | None:
    """Screen each labelled probe against its mate among a sample of the gallery."""
    if runner.matcher.screen is None or len(pairs.scores) < FEWEST_FOR_GUIDE:
        return None
    chosen = slice(None, None, 1 + len(pairs.scores) // parameters.SCREEN_PAIRS)
    probes, mates = pairs.probes[chosen], pairs.mates[chosen]
    ids = np.union1d(mates, gallery.ids[:: 1 + len(gallery.ids) // parameters.SCREEN_IMPOSTORS])
    with store.reading() as db:
        sketches = templates.read_sketches(db, ids).cut(runner.sketcher.code_bytes)
        stored = templates.read(db, probes)
    packed = runner.sketcher.pack(JoinedSketches.of(sketches))
    all_ids = np.concatenate([gallery.ids, labelled.ids])
    people = np.concatenate([gallery.people, labelled.people])
    values = np.array(
        [runner.sketcher.values_in_gallery(runner.load(data), packed).values for data in stored]
    )
    unrelated = people[positions(all_ids, probes), None] != people[positions(all_ids, ids)]
    genuine = values[np.arange(len(probes)), positions(ids, mates)]
    return ScreenValues(genuine, values[unrelated], pairs.scores[chosen])


def refiner_scores(
    store: Store, modality: Modality, runner: Runner, base: TrainingScores
) -> RefinerScores:
    """Without the shortlisted pairs that hold one of the refined matcher's degenerate samples."""
    with store.reading() as db:
        pairs, shortlists = (
            scores.read_pairs(db, modality.id),
            scores.read_shortlists(db, modality.id),
        )
        left_out = templates.ids_of_samples(db, modality.id, base.degenerate_samples)
    if (start := starting_model(runner.matcher)).typical:
        start, _ = believed(start, base.impostor, base.people)
    kept = ~np.isin(shortlists.probes, left_out) & ~np.isin(shortlists.templates, left_out)
    return RefinerScores(
        name=modality.name,
        base=base.name,
        genuine=pairs.scores,
        probes=shortlists.probes[kept],
        scores=shortlists.scores[kept],
        base_scores=shortlists.base_scores[kept],
        compared=shortlists.compared[kept],
        start=start,
    )
