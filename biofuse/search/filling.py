"""One search's table, and the scores that its cells are filled from."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property, partial
from itertools import product

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.decision import refutes
from biofuse.engine.evidence import Evidence, Stage, weigh
from biofuse.engine.fusion import score_budget
from biofuse.engine.search import Guide
from biofuse.engine.table import Cell, Table
from biofuse.index.modality import ModalityIndex
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.registry import registry
from biofuse.search import parameters
from biofuse.search.options import Request
from biofuse.search.pairing import Pairing
from biofuse.search.probe import ProbeSample, enrolled_probe
from biofuse.search.scoring import PairScorer, Scorer, Work, lowest

_PENDING = Evidence(stage=Stage.PENDING)


class Filling:
    """Of one revision of the gallery. `scorer` gives the probe's own, which may know scores."""

    def __init__(
        self,
        snapshot: Snapshot,
        pairing: Pairing,
        request: Request,
        claimed: int | None,
        scorer: Callable[[ProbeSample, ModalityIndex], Scorer],
        work: Work,
    ) -> None:
        self.snapshot, self.pairing, self.request, self.work = snapshot, pairing, request, work
        self._scorer = scorer
        #: Those that this search has used.
        self.scorers: dict[tuple[int, ModalityIndex], Scorer] = {}
        #: By cell. The paper's methods ask none, and neither does a mirror image.
        self.refiners = {
            (s, trait): [
                r for index in own for r in snapshot.refiners(index.modality) if r.calibrated
            ]
            * (not (request.on_lines or pairing.witnesses[s].reading))
            for (s, trait), own in pairing.cells.items()
        }
        modalities = {
            index.modality.id: index.modality for own in pairing.cells.values() for index in own
        }
        self.table = Table(
            samples=pairing.witnesses,
            guesses=pairing.guesses,
            holders={
                trait: snapshot.holders(m for m in modalities.values() if m.trait == trait)
                for _, trait in pairing.cells
            },
            people=snapshot.holders(modalities.values()) - len(request.excluded),
            claimed=claimed,
            between=cache(self._between),
            suspected=cache(snapshot.suspected),
            shared=cache(self._shared),
        )
        #: The scores of a full scan, or of the claimed person.
        self.possible = sum(
            index.members.count if claimed is None else len(index.members.of_person(claimed))
            for (s, _), own in pairing.cells.items()
            for index in own * (not pairing.witnesses[s].reading)
        )
        budget = score_budget(self.possible, request.options.penetration or 1)
        self._most_scores = work.scores + budget if request.limited else math.inf
        #: The share of the pairs that refiners are asked about, by the first search among everyone.
        self.refined_share = 0.0

    @property
    def scores_left(self) -> float:
        return max(self._most_scores - self.work.scores, 0)

    def scorer(self, sample: int, index: ModalityIndex) -> Scorer:
        if (sample, index) not in self.scorers:
            self.scorers[sample, index] = self._scorer(self.pairing.samples[sample], index)
        return self.scorers[sample, index]

    def load(self, index: ModalityIndex, guide: Guide) -> None:
        started = time.perf_counter()
        index.load(guide)
        self.work.waiting += time.perf_counter() - started

    def ask(self, sample: int, index: ModalityIndex, people: Ints) -> Floats:
        """Each one's best score; NaN if they have none, or the budget does not reach them."""
        self.load(index, None)
        scorer, spans = self.scorer(sample, index), list(map(index.members.span, people.tolist()))
        due = scorer.unknown(np.concatenate([index.members.rows.ids[span] for span in spans]))
        self.table.out_of_budget |= len(due) > self.scores_left
        scorer.ask(due[: int(min(len(due), self.scores_left))])
        return np.array([_best(scorer.of_rows(span))[0] for span in spans])

    def fill(self, people: Collection[int], cells: Iterable[Cell], stage: Stage) -> None:
        """Bring these cells up to a stage, and give each of these people a row."""
        for cell in cells if people else ():
            for index in self.pairing.cells[cell] + self.refiners[cell] * (stage == Stage.FINAL):
                self.ask(cell[0], index, np.array(list(people)))
        for person in people:
            self.table.rows[person] = self._row(person)

    def scores(self, person: int, cells: Iterable[Cell]) -> dict[str, float]:
        """By modality, in the matchers' own units."""
        return {
            index.modality.name: index.runner.sign * score
            for cell in cells
            for index in self.pairing.cells[cell] + self.refiners[cell]
            if (scorer := self.scorers.get((cell[0], index)))
            if not math.isnan(score := _best(scorer.of_rows(index.members.span(person)))[0])
        }

    def _row(self, person: int) -> dict[Cell, Evidence]:
        spans = {
            index: span
            for cell, own in self.pairing.cells.items()
            for index in own + self.refiners[cell]
            if (span := index.members.span(person)).stop > span.start
        }
        held = {index.modality.trait for index in spans}
        return {
            cell: self._weigh(person, cell, spans, self._binds(cell, held))
            for cell, own in self.pairing.cells.items()
            if any(index in spans for index in own)
        }

    def _binds(self, cell: Cell, held: Collection[str]) -> bool:
        """Whether an honest sample must be of this trait, or of another that the person holds."""
        witness, traits = self.pairing.witnesses[cell[0]], self.snapshot.traits
        if not traits[cell[1]].single or self.request.policy.every:
            return False
        if witness.single is not False:
            return witness.trait == cell[1]
        every = {one for one in registry().traits if one.single and one.kind == witness.kind}
        return bool(every) and every <= {traits[name] for name in held}

    def _weigh(
        self, person: int, cell: Cell, spans: dict[ModalityIndex, slice], binds: bool
    ) -> Evidence:
        own = [index for index in self.pairing.cells[cell] + self.refiners[cell] if index in spans]
        scores, stage, ceiling = {}, Stage.FINAL, math.inf
        for index in own:
            scorer = self.scorers.get((cell[0], index))
            asked = scorer.of_rows(spans[index]) if scorer else None
            if asked is None:
                stage = min(stage, Stage.SCORED if index.runner.matcher.refines else Stage.PENDING)
            elif not math.isnan((best := _best(asked))[0]):
                scores[index.modality.name] = best[0]
                group = index.degenerate.get(int(index.members.rows.ids[spans[index]][best[1]]))
                # A group may be one person under many names, whom a search for duplicates lists.
                if group and (len(group.samples) == 1 or not self.request.policy.every):
                    ceiling = min(ceiling, group.neg_log_fmr(best[0]))
        if not scores and stage == Stage.PENDING:
            return _PENDING
        ids = own[0].members.rows.ids[spans[own[0]]]
        return weigh(
            [index.calibration for index in own],
            scores,
            self.snapshot.impostors,
            templates=len(ids),
            share=1.0 if person == self.table.claimed else self.refined_share,
            quality=partial(self._quality, cell[0], own[0], ids) if binds else None,
            stage=stage,
        ).at_most(ceiling)

    def _quality(self, sample: int, index: ModalityIndex, ids: Ints) -> int | None:
        quality = self.pairing.samples[sample].quality
        return None if quality is None else lowest(quality, index.source.best_quality(ids))

    @cached_property
    def _pairs(self) -> PairScorer:
        bases = [self.snapshot.index(modality) for modality in self.snapshot.modalities]
        refiners = [r for index in bases for r in self.snapshot.refiners(index.modality)]
        own = {
            i.modality.spec: i
            for i in bases + refiners * (not self.request.on_lines)
            if i.calibrated
        }
        models = {spec: index.score_model for spec, index in own.items()}
        return PairScorer([index.runner for index in own.values()], models, self.work)

    def _between(self, first: int, second: int) -> Evidence:
        samples = self.pairing.samples
        return self._pairs.evidence(samples[first], samples[second]) or Evidence()

    def _shared(self, person: int, other: int) -> Collection[str]:
        """Every trait if the records are of two people, and else those with a copied sample."""
        traits, pairs = self.snapshot.traits, self._pairs
        if self.table.suspected(person).get(other):
            return traits
        copied, chances = set(), dict[str, float]()
        records = (enrolled_probe(self.snapshot, one).samples for one in (person, other))
        for first, second in list(product(*records))[: parameters.MOST_COMPARED**2]:
            trait = first.trait or ""
            if trait != second.trait or not (evidence := pairs.evidence(first, second)):
                continue
            if traits[trait].single:
                chances[trait] = max(chances.get(trait, 0.0), evidence.mate_chance or 1.0)
            if evidence.mate_chance == 1 and self._is_copy(first, second):
                copied.add(trait)
        failing = [chance for chance in chances.values() if chance < 1]
        return traits if refutes(failing, len(failing)) else copied

    def _is_copy(self, first: ProbeSample, second: ProbeSample) -> bool:
        alike, itself = (
            self._pairs.weigh(self._pairs.scores(first, one, refined=False))
            for one in (second, first)
        )
        return bool(alike and itself and alike.ratio >= parameters.COPY_SHARE * itself.ratio)


def _best(scores: list[float] | None) -> tuple[float, int]:
    """The highest, and its place; NaN if there is none."""
    known = ((score, at) for at, score in enumerate(scores or ()) if not math.isnan(score))
    return max(known, default=(math.nan, 0))
