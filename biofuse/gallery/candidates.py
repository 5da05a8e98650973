"""The people that an answer lists."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from biofuse.engine.decision import Verdict
from biofuse.engine.fusion import Fusion
from biofuse.gallery.pairing import Comparison
from biofuse.gallery.results import Candidate
from biofuse.index.search_set import SearchSet
from biofuse.index.snapshot import Snapshot


@dataclass
class Searched:
    """A finished search. There is a comparison for each of the fusion's channels."""

    snapshot: Snapshot
    people: SearchSet
    comparisons: Sequence[Comparison]
    fusion: Fusion
    verdict: Verdict
    #: Whether someone was removed before their name could be read.
    lost_a_name: bool = False

    def person(self, hypothesis: int) -> int:
        return int(self.people.people[hypothesis % self.fusion.people])

    def name(self, hypothesis: int) -> str:
        name = self.snapshot.name(self.person(hypothesis))
        self.lost_a_name |= name is None
        return name or ""


def candidates(searched: Searched, top: int) -> tuple[Candidate, ...]:
    """The best, each under their best trait guess. In a conflict, the rival comes second."""
    snapshot, comparisons = searched.snapshot, searched.comparisons
    fusion, verdict = searched.fusion, searched.verdict
    log_total, ceiling = fusion.log_total(), 1.0
    found: dict[int, Candidate] = {}

    def add(person: int, scores: dict[str, float]) -> None:
        nonlocal ceiling
        if scores and person not in found:
            evidence = fusion.evidence[person :: fusion.people].tolist()
            # Only the leaders' evidence is worked out in full, and the rest may not pass them.
            ceiling = min(ceiling, sum(math.exp(z - log_total) for z in evidence))
            found[person] = Candidate(
                person=searched.name(person), posterior=ceiling, scores=scores
            )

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
