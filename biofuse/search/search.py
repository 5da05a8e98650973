"""One probe's search of one revision of the gallery: its scores, and the table that they fill."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from biofuse.arrays import Ints
from biofuse.errors import InputError
from biofuse.index.modality import OpenModality
from biofuse.index.protocol import Candidates, Index, Reach
from biofuse.models.evidence import Stage, thresholds
from biofuse.search import parameters
from biofuse.search.candidates import CandidateList
from biofuse.search.pairing import Pairing
from biofuse.search.probe import ProbeSample
from biofuse.search.rows import RowMaker
from biofuse.search.scores import SampleScores, Scores, score_budget
from biofuse.search.table import Assessment, Cell, Samples, Table, Wanted


class Stop(Enum):
    """Why a search ended."""

    MATCH = "someone matches"
    NOBODY_LEFT = "whoever is left holds less than the miss budget"
    BUDGET = "the score budget is spent"


class Method(Protocol):
    """A way to choose the scores that are computed."""

    #: Whether refiners have a say, and whether a refused sample's mirror image is tried.
    asks_refiners: ClassVar[bool]
    tries_mirrored: ClassVar[bool]

    def fill(self, search: Search, samples: Samples, wanted: Wanted) -> Stop:
        """Search among everyone for these samples."""

    def nominate(self, search: Search, fpir: float) -> None:
        """Name the leader in the table, if the method has a rule of its own for that."""


class Search:
    """`claimed` is the person whom a verification is about. `excluded` are not compared with.

    `listed_ahead` is what an index has found already, for many searches at once.
    """

    def __init__(
        self,
        pairing: Pairing,
        scores: Scores,
        method: Method,
        *,
        claimed: int | None = None,
        excluded: Sequence[int] = (),
        rows: type[RowMaker] = RowMaker,
        listed_ahead: Mapping[tuple[ProbeSample, OpenModality], Candidates] | None = None,
    ) -> None:
        self.pairing, self.snapshot, self.method = pairing, pairing.snapshot, method
        self.budget, self.clock, self.excluded = scores.budget, scores.clock, excluded
        #: The scores of each cell's matchers, and of their refiners.
        self.matchers: dict[Cell, list[SampleScores]] = {}
        self.refiners: dict[Cell, list[SampleScores]] = {}
        for cell, modalities in pairing.cells.items():
            sample = pairing.samples[cell[0]]
            refiners = pairing.refiners(cell) if method.asks_refiners else []
            self.matchers[cell] = [scores.of(sample, modality) for modality in modalities]
            self.refiners[cell] = [scores.of(sample, modality) for modality in refiners]
        self.table = Table(
            samples=pairing.witnesses,
            guesses=pairing.guesses,
            holders=pairing.holders_by_trait(),
            people=self._enrolled(self.queries(range(len(pairing.samples)))),
            claimed=claimed,
        )
        self._listed_ahead = listed_ahead or {}
        #: What the method has to tell the user.
        self.warnings: list[str] = []
        self._rows = rows(pairing, {c: own + self.refiners[c] for c, own in self.matchers.items()})

    def queries(self, samples: Collection[int]) -> list[SampleScores]:
        return [query for (s, _), own in self.matchers.items() if s in samples for query in own]

    @property
    def scores(self) -> list[SampleScores]:
        """Those of every matcher and refiner."""
        return [one for cell, own in self.matchers.items() for one in own + self.refiners[cell]]

    def refiners_of(self, query: SampleScores) -> list[SampleScores]:
        own = self.refiners[self.pairing.samples.index(query.sample), query.modality.trait]
        return [one for one in own if one.modality.calibration.base == query.modality.name]

    def among_everyone(self, samples: Samples, wanted: Wanted) -> Stop:
        return self.method.fill(self, samples, wanted)

    def index_of(self, modality: OpenModality) -> Index:
        """A limited budget does not allow a scan."""
        return modality.guide if self.budget.is_limited else modality.index

    def load(self, modality: OpenModality, index: Index | None = None) -> None:
        """It is done once a process, and is no part of any one search's time."""
        with self.clock.timing("loading"):
            modality.load(index)

    def reach(self, queries: Sequence[SampleScores], wanted: Wanted) -> Reach:
        return Reach(
            fpir=wanted.fpir,
            miss_budget=wanted.miss_budget,
            fewest=wanted.scored_at_least,
            lists=len(queries),
            samples=len({query.sample for query in queries}),
        )

    def list_candidates(self, samples: Samples, wanted: Wanted) -> CandidateList:
        """By each modality's index."""
        return self.listed_by({q: self.index_of(q.modality) for q in self.queries(samples)}, wanted)

    def listed_by(self, indexes: dict[SampleScores, Index], wanted: Wanted) -> CandidateList:
        reach, lists = self.reach(list(indexes), wanted), {}
        for query, index in indexes.items():
            self.load(query.modality, index)
            with self.clock.timing(index.stage):
                ahead = self._listed_ahead.get((query.sample, query.modality))
                lists[query] = ahead or index.search(query, reach)
        return CandidateList(lists, self._enrolled(indexes), self.excluded)

    def scored(self, queries: Sequence[SampleScores]) -> CandidateList:
        """Everyone who has a score, by their scores alone."""
        lists = {query: query.known() for query in queries}
        return CandidateList(lists, self._enrolled(queries), self.excluded)

    def standing_out(self, queries: Sequence[SampleScores], people: Ints, count: int) -> Ints:
        """The best few of these people by their scores, and whomever one sample alone favours."""
        if len(people) <= (count := max(count, parameters.LEADING)):
            return people
        scored = self.scored(queries)
        scored.log_ratio[~np.isin(scored.people, people)] = -np.inf
        return np.intersect1d(scored.leading(count), people)

    def shortlist(self, candidates: CandidateList, samples: Samples, wanted: Wanted) -> Ints:
        """The places of those whom refiners should score, by the indexes and the scores."""
        if not (size := min(self._shortlist_size(samples), wanted.most_refined)):
            return np.empty(0, np.intp)
        lists = {}
        for query in candidates.queries:
            # Only the best-listed have a score. A low one must not put them behind the rest.
            known = query.known()
            lists[query] = known._replace(unlisted=float(known.log_ratio.min(initial=0)))
        return candidates.best_with(lists, int(size))

    def compare(self, people: Collection[int], samples: Collection[int], stage: Stage) -> None:
        """Bring these people's cells of these samples up to a stage."""
        if not samples:
            return
        for cell, own in self.matchers.items():
            for scores in (
                own + self.refiners[cell] * (stage == Stage.FINAL) if cell[0] in samples else ()
            ):
                self.load(scores.modality)
                scores.score_people(np.array(list(people), dtype=np.int64))
        self.add_rows(people)

    def add_rows(self, people: Iterable[int] | Ints) -> None:
        """From the scores that are known. It asks for none."""
        for person in map(int, people):
            share = 1.0 if person == self.table.claimed else self._refined_share
            self.table.rows[person] = self._rows.row(person, share)

    def scores_of(self, candidate: Assessment) -> dict[str, float]:
        """Those that the assessment rests on, by modality and in the matchers' own units."""
        return {
            one.modality.name: one.modality.runner.sign * best[0]
            for cell in candidate.cells
            for one in self.matchers[cell] + self.refiners[cell]
            if (best := one.best(candidate.person)) and not math.isnan(best[0])
        }

    def thresholds(self, fpir: float) -> dict[str, float]:
        """By modality, and in the matchers' own units: the score at which one sample matches."""
        claimed = self.table.claimed is not None
        found: dict[str, float] = {}
        for (sample, trait), own in self.matchers.items():
            modalities = [one.modality for one in own + self.refiners[sample, trait]]
            traits = sum(other == sample for other, _ in self.matchers)
            needed = math.log(traits * (1 if claimed else max(self.table.people, 1)) / fpir)
            share = 1.0 if claimed else self._refined_share
            levels = thresholds([one.calibration for one in modalities], needed, share)
            found |= {
                m.name: m.runner.sign * levels[m.name] for m in modalities if m.name in levels
            }
        return found

    def limit(self, penetration: float) -> None:
        """Allow this share of the scores of a full scan, from now on."""
        most = score_budget(self.possible, penetration) if penetration < 1 else math.inf
        if most < 1 and self.table.claimed is None:
            raise InputError(
                f"--penetration is a percentage, and this allows nobody any of the "
                f"{self.possible:,} scores"
            )
        shortlist = self._shortlist_size(self.table.presented)
        self.budget.allow(most, int(min(shortlist, most * parameters.REFINING_BUDGET_SHARE)))

    @cached_property
    def possible(self) -> int:
        """The scores of a full scan, or those of the claimed person."""
        claimed, members = (
            self.table.claimed,
            (q.modality.members for q in self.queries(self.table.presented)),
        )
        return sum(one.count if claimed is None else len(one.of_person(claimed)) for one in members)

    def _enrolled(self, queries: Iterable[SampleScores]) -> int:
        stored = (query.modality.stored for query in queries)
        return self.snapshot.holders(stored) - len(self.excluded)

    def _shortlist_size(self, samples: Samples) -> int:
        """It grows with the gallery. Several samples order people better, and share it."""
        cells = [cell for cell, own in self.refiners.items() if own and cell[0] in samples]
        if not cells:
            return 0
        most = max(
            r.modality.runner.matcher.shortlist_size for c in cells for r in self.refiners[c]
        )
        refined = len({sample for sample, _ in cells})
        size = min(most, parameters.SHORTLIST_PER_ROOT * math.sqrt(self._tries))
        return math.ceil(max(size / refined, min(size, parameters.FIRST_REFINED)))

    @cached_property
    def _tries(self) -> int:
        """The people, times the traits that a sample may be of."""
        places = [sample for sample, _ in self.matchers]
        return max(self.table.people, 1) * max(map(places.count, places))

    @cached_property
    def _refined_share(self) -> float:
        """The share of one sample's pairs that a shortlist holds."""
        refined = len({sample for (sample, _), own in self.refiners.items() if own})
        size = self._shortlist_size(self.table.presented)
        return min(size / self._tries, 1.0) ** (1 / refined) if refined else 0.0
