"""Fitting each modality's model from the scores that the gallery holds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.calibration import (
    FEWEST_FOR_GUIDE,
    GuideModel,
    equal_error_rate,
    fit_guide,
    fit_scores,
)
from biofuse.engine.tails import FEWEST_IMPOSTORS, fit_tail, implausible
from biofuse.errors import BiofuseError
from biofuse.gallery import tables
from biofuse.gallery.indexing import Indexer
from biofuse.gallery.modalities import Modality, Model, read_modalities
from biofuse.gallery.store import Store
from biofuse.matchers import starting
from biofuse.matchers.runner import Runner, Runners
from biofuse.text import plural

_MOST_TEMPLATES = 25_000
_SCREEN_PAIRS, _SCREEN_IMPOSTORS = 500, 1000


@dataclass(frozen=True)
class _Impostors:
    """Scores, each under a key that names its two samples."""

    keys: Ints
    scores: Floats


def bring_up_to_date(store: Store, runners: Runners) -> list[str]:
    """Index and fit every trait that has changed. Returns warnings for the user."""
    with store.reading() as db:
        modalities = read_modalities(db)
    warnings = []
    for trait in dict.fromkeys(modality.trait for modality in modalities if modality.stale):
        try:
            family = [(m, m.runner(runners)) for m in modalities if m.trait == trait]
        except BiofuseError as error:
            # Erasing someone, or enrolling another trait, must not depend on this matcher.
            warnings.append(f"the index of {trait} is not up to date: {error}")
            continue
        for modality, runner in family:
            indexer = Indexer(store, modality, runner)
            indexer.update()
            if indexer.missing and not indexer.between_templates:
                warnings.append(
                    f"{modality.name} gives no scores between enrolled templates, "
                    "so it is searched without pivots"
                )
            elif indexer.missing:
                warnings.append(f"{modality.name} gave no score for {indexer.missing} pairs")
        models = _fit_family(store, family)
        warnings += [
            f"in {modality.name}, {plural(model.implausible_pairs, 'pair')} of different people "
            "scored like mates; `biofuse duplicates` finds people who are enrolled twice"
            for (modality, _), model in zip(family, models, strict=True)
            if model and model.implausible_pairs
        ]
        with store.writing() as db:
            for (modality, _), model in zip(family, models, strict=True):
                db.execute(
                    "UPDATE modalities SET model = ?, stale = 0 WHERE id = ?",
                    (model and model.to_json(), modality.id),
                )
    return warnings


def _fit_family(store: Store, family: list[tuple[Modality, Runner]]) -> list[Model | None]:
    """One trait's matchers err together, so their sum gets a tail of its own."""
    fitted = [_fit(store, modality, runner) for modality, runner in family]
    models = [model for model, _ in fitted]
    if len(family) > 1 and models[0] and all(models):
        shared = reduce(np.intersect1d, (impostors.keys for _, impostors in fitted))
        if len(shared) >= FEWEST_IMPOSTORS:
            ratios = [
                model.scores.ratio(impostors.scores[tables.positions(impostors.keys, shared)])
                for model, impostors in fitted
                if model
            ]
            joint = {frozenset(m.name for m, _ in family): fit_tail(np.sum(ratios, axis=0))}
            models[0] = replace(models[0], tails=models[0].tails | joint)
    return models


def _fit(store: Store, modality: Modality, runner: Runner) -> tuple[Model | None, _Impostors]:
    with store.reading() as db:
        gallery = tables.read_templates(db, modality.id, enrolled=True)
        labelled = tables.read_templates(db, modality.id, enrolled=False)
        pivots = tables.read_pivots(db, modality.id)
        pairs = tables.read_pairs(db, modality.id)
        ids = np.concatenate([gallery.ids, labelled.ids])
        samples = np.concatenate([gallery.samples, labelled.samples])
        chosen = slice(None, None, 1 + len(ids) // _MOST_TEMPLATES)
        vectors = tables.read_vectors(db, ids[chosen], len(pivots))
    # Two pivots have been scored both ways; that is one observation.
    theirs, own = samples[tables.positions(ids, pivots)], samples[chosen, None]
    keys = (np.minimum(own, theirs) << 32 | np.maximum(own, theirs))[np.isfinite(vectors)]
    keys, first = np.unique(keys, return_index=True)
    impostors = _Impostors(keys, vectors[np.isfinite(vectors)][first].astype(np.float64))

    scores = fit_scores(pairs.scores, impostors.scores, starting.score_model(runner))
    if scores is None or scores.ratio.slope <= 0:
        return None, impostors
    given = runner.matcher.calibration
    known_decay = scores.ratio.slope * abs(given.impostor_decay) if given else 0.0
    tail = fit_tail(scores.ratio(impostors.scores), known_decay)
    model = Model(
        scores,
        equal_error_rate(scores, tail, pairs.scores, len(gallery.ids)),
        len(pairs.scores),
        len(impostors.scores),
        {frozenset([modality.name]): tail},
        _fit_screen(store, runner, gallery, labelled, pairs),
        implausible(impostors.scores),
    )
    return model, impostors


def _fit_screen(
    store: Store,
    runner: Runner,
    gallery: tables.TemplateRows,
    labelled: tables.TemplateRows,
    pairs: tables.Pairs,
) -> GuideModel | None:
    """Screen each labelled probe against its mate among a sample of the gallery."""
    screen = runner.matcher.screen
    if screen is None or len(pairs.scores) < FEWEST_FOR_GUIDE:
        return None
    chosen = slice(None, None, 1 + len(pairs.scores) // _SCREEN_PAIRS)
    probes, mates = pairs.probes[chosen], pairs.mates[chosen]
    ids = np.union1d(mates, gallery.ids[:: 1 + len(gallery.ids) // _SCREEN_IMPOSTORS])
    with store.reading() as db:
        packed = runner.pack_sketches(tables.read_blobs(db, "sketches", ids))
        templates = tables.read_blobs(db, "templates", probes)
    all_ids = np.concatenate([gallery.ids, labelled.ids])
    people = np.concatenate([gallery.people, labelled.people])
    values = np.array([runner.screen(runner.load(template), packed) for template in templates])
    probe_people = people[tables.positions(all_ids, probes)]
    unrelated = probe_people[:, None] != people[tables.positions(all_ids, ids)]
    genuine = values[np.arange(len(probes)), tables.positions(ids, mates)]
    return fit_guide(genuine, values[unrelated], pairs.scores[chosen])
