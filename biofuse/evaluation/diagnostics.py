"""Why the index works or does not (Figs. 6 and 7, and Table 3), and whether quality predicts."""

from __future__ import annotations

from typing import Any

import numpy as np

from biofuse.arrays import Bools, Floats
from biofuse.evaluation import parameters, trials
from biofuse.evaluation.corpus import TEMPLATE, Corpus
from biofuse.evaluation.protocol import Settings, Split
from biofuse.evaluation.recorded import RecordedGallery
from biofuse.evaluation.tracing import Tracer
from biofuse.models.ratios import Line
from biofuse.paper.pseudo import LpNorm

DISCARDED = np.linspace(0, 0.5, 26)


def examine(
    corpus: Corpus, split: Split, settings: Settings, draws: int
) -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, float]]]:
    """Each modality's distributions; and each method's retrieval error over draws of the pivots."""
    most = parameters.ATTEMPTS_A_DRAW if settings.most_attempts else None
    members = split.members.thinned(most, np.random.default_rng(split.seed))
    limit, errors = trials.budget(split, settings), dict[str, list[float]]()
    with RecordedGallery.of(corpus, split, settings, calibrated=True) as gallery:
        for tracer in (Tracer.of(gallery, draw) for draw in range(draws if split.pivots else 0)):
            for name in trials.INDEXED:
                reached = np.concatenate([tracer.retrieval(name, *one, limit) for one in members])
                errors.setdefault(name, []).append(float(np.mean(reached > limit)))
        return _distributions(Tracer.of(gallery, 0)), {n: _spread(e) for n, e in errors.items()}


def _distributions(tracer: Tracer) -> dict[str, dict[str, Any]]:
    """By modality and kind of value: histograms of the test pairs, and the fitted line."""
    found, members = {}, tracer.gallery.split.members
    for modality, (columns, channel) in tracer.channels.items():
        tested = modality.acquired[members.samples, members.people]
        rows = (members.samples[tested], members.people[tested])
        mates, scores = rows[1][:, None] == columns, modality.scores[rows][:, columns]
        ratio = channel.model.ratio
        kinds = {
            "score": (modality.sign * scores, Line(modality.sign * ratio.slope, ratio.intercept))
        }
        if channel.pivots and len(scores):
            guide = channel.pivots.guide(LpNorm)
            distances = np.array([guide.distances(row[guide.rows]) for row in scores])
            kinds["PIΦ pseudo-score"] = (distances, guide.model.ratio)
        if modality.screen is not None and (screen := tracer.gallery.opened(modality).screen):
            kinds["screen"] = modality.screen[rows][:, columns], screen.guide.ratio
        found[modality.name] = {
            kind: _histograms(values, mates) | {"slope": line.slope, "intercept": line.intercept}
            for kind, (values, line) in kinds.items()
            if np.isfinite(values[mates]).any() and np.isfinite(values[~mates]).any()
        }
    return found


def _histograms(values: Floats, mates: Bools) -> dict[str, Any]:
    genuine, impostor = (values[kind & np.isfinite(values)] for kind in (mates, ~mates))
    ends = np.r_[np.quantile(genuine, [0.001, 0.97]), np.quantile(impostor, [1e-4, 0.9999])]
    edges = np.histogram_bin_edges(ends, parameters.SCORE_BINS)
    ahead = np.searchsorted(np.sort(impostor), genuine).mean() / len(impostor)
    return {
        "edges": edges.tolist(),
        "genuine": np.histogram(genuine, edges)[0].tolist(),
        "impostor": np.histogram(impostor, edges)[0].tolist(),
        "totals": [len(genuine), len(impostor)],
        "separation": float(max(ahead, 1 - ahead)),
    }


def _spread(errors: list[float]) -> dict[str, float]:
    mean, deviation = float(np.mean(errors)), float(np.std(errors, ddof=1))
    return {"mean": mean, "std": deviation, "cv": deviation / mean if mean else 0.0}


def error_versus_discard(corpus: Corpus) -> dict[str, dict[str, list[float]]]:
    """By modality: its FNMR as the genuine pairs of lowest quality are left out."""
    found = {}
    for modality in corpus.modalities:
        if modality.quality is None:
            continue
        mates, scores = np.eye(len(corpus.people), dtype=bool), modality.scores[1:]
        genuine, impostor = scores[:, mates], scores[:, ~mates]
        quality = np.minimum(modality.quality[1:], modality.quality[TEMPLATE])
        known = np.isfinite(genuine + quality)
        if known.any() and np.isfinite(impostor).any():
            missed = genuine[known] <= np.nanquantile(impostor, 1 - parameters.DISCARD_FMR)
            fnmr = fnmr_after_discarding(missed, quality[known], DISCARDED)
            found[modality.name] = {"discarded": DISCARDED.tolist(), "fnmr": fnmr.tolist()}
    return found


def fnmr_after_discarding(missed: Bools, quality: Floats, shares: Floats) -> Floats:
    ordered = missed[np.argsort(quality, kind="stable")]
    return np.array([ordered[int(share * len(ordered)) :].mean() for share in shares])
