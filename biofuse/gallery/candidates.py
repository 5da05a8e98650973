"""The people that an answer lists."""

from __future__ import annotations

import math
from collections.abc import Sequence

from biofuse.engine.decision import Verdict
from biofuse.engine.fusion import Fusion
from biofuse.gallery.pairing import Comparison
from biofuse.gallery.results import Candidate
from biofuse.index.snapshot import Snapshot


def candidates(
    snapshot: Snapshot,
    fusion: Fusion,
    verdict: Verdict,
    comparisons: Sequence[Comparison],
    names: Sequence[str],
    top: int,
) -> tuple[Candidate, ...]:
    """The best, each under their best trait guess. In a conflict, the rival comes second."""
    log_total, ceiling = fusion.log_total(), 1.0
    found: dict[int, Candidate] = {}

    def add(person: int, scores: dict[str, float]) -> None:
        nonlocal ceiling
        if scores and person not in found:
            evidence = fusion.evidence[person :: fusion.people].tolist()
            # Only the leaders' evidence is worked out in full, and the rest may not pass them.
            ceiling = min(ceiling, sum(math.exp(z - log_total) for z in evidence))
            found[person] = Candidate(person=names[person], posterior=ceiling, scores=scores)

    ranked = [leader.hypothesis for leader in verdict.leaders]
    for hypothesis in ranked + fusion.ranked(top * len(fusion.trait_guesses)):
        if len(found) >= top:
            break
        add(hypothesis % fusion.people, _scores(snapshot, fusion, comparisons, hypothesis))
        if (rival := verdict.rival) and len(found) == 1:
            alone, person = [comparisons[m] for m in rival.channels], rival.assessment.hypothesis
            add(person, _scores(snapshot, rival.fusion, alone, person))
    return tuple(found.values())


def _scores(
    snapshot: Snapshot, fusion: Fusion, comparisons: Sequence[Comparison], hypothesis: int
) -> dict[str, float]:
    """By modality, in the matchers' own units."""
    refined, scores = fusion.refined_scores(hypothesis), {}
    for m, score in fusion.best_scores(hypothesis).items():
        index = comparisons[m].index
        scores[index.modality.name] = index.runner.sign * score
        for r, refinement in enumerate(fusion.channels[m].refinements):
            if (m, r) in refined:
                (refiner,) = (
                    i
                    for i in snapshot.refiners(index.modality)
                    if i.modality.name == refinement.name
                )
                scores[refinement.name] = refiner.runner.sign * refined[m, r]
    return scores
