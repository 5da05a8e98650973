"""One search for some samples: screen, score and refine, until someone passes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.adaptive import AdaptiveSearch, information
from biofuse.engine.evidence import Stage
from biofuse.engine.fusion import Fusion
from biofuse.engine.rules import FpirRule, PosteriorRule
from biofuse.engine.search import Exhaustive, Guide, Method, Outcome
from biofuse.engine.table import Assessment, Scope
from biofuse.errors import InputError
from biofuse.index.members import SearchSet
from biofuse.index.modality import ModalityIndex
from biofuse.index.snapshot import Snapshot
from biofuse.search import parameters
from biofuse.search.filling import Filling
from biofuse.search.options import Request
from biofuse.search.probe import extract
from biofuse.search.scoring import Scorer
from biofuse.search.shortlisting import Sighting, fused, worth_listing


def guide_of(
    snapshot: Snapshot, index: ModalityIndex, modalities: int, request: Request, method: Method
) -> Guide:
    """In a search of so many modalities."""
    refined = any(refiner.calibrated for refiner in snapshot.refiners(index.modality))
    return method.guide(index.scan_cost(modalities, limited=request.limited, refined=refined))


class Cascade:
    """It gives a row of the table to everyone who stands out. It is also its method's rule."""

    def __init__(self, filling: Filling, scope: Scope) -> None:
        self._filling, self._scope = filling, scope
        self._table, self._request, self._snapshot = (
            filling.table,
            filling.request,
            filling.snapshot,
        )
        self._first, self._method = not self._table.searched, self._request.method
        self._reading = self._table.samples[min(scope.samples)].reading
        if scope.claimed:
            self._method = Exhaustive()
        elif self._reading:
            # Every stranger pays for this, so it may end after the screen, with nobody scored.
            self._method = AdaptiveSearch(parameters.MIRRORED_MISS_BUDGET, candidates=0)
        self._guesses = filling.pairing.fused(scope.samples)
        #: For each of the fusion's channels: its trait guess, its scorer and its guide.
        own = [
            (guess, filling.scorer(cell[0], index))
            for guess, cells in enumerate(self._guesses)
            for cell in cells
            for index in filling.pairing.cells[cell]
        ]
        self._channels = [(guess, one, self._guide(one.index, len(own))) for guess, one in own]
        self._prepare = not (self._reading or self._request.policy.every)
        self._by_fpir = FpirRule(self._request.policy.fpir, self._snapshot.impostors)
        self._passing: dict[int, bool] = {}
        # A search for duplicates never ends early, so a quick pass would be wasted.
        for one in self._could_be_thorough() if self._request.policy.every else ():
            one.thorough, one.screened = True, None
        #: Of the latest pass.
        self.people = SearchSet(np.empty(0, dtype=np.int64))
        self.fusion: Fusion | None = None
        self.outcome = Outcome("there was nobody to compare")

    def run(self) -> None:
        for _, scorer, guide in self._channels:
            self._filling.load(scorer.index, guide)
        for people, most_refined in self._passes():
            self.people = people
            if len(people.people) and (fusion := self._fusion()).listed:
                self.fusion = fusion
                self._search(fusion, most_refined)
                if self._found():
                    break
        self._table.searched[self._scope] = not self.outcome.cut_short or self._found()

    def listing_best(self) -> list[Scorer]:
        """All of its scorers if it lists only the best-screened people, and otherwise none."""
        scorers = list(dict.fromkeys(scorer for _, scorer, _ in self._channels))
        screened = all(g == "screen" and one.index.screen_model for _, one, g in self._channels)
        unlimited = self._method.gives_up and not self._request.limited
        return scorers if screened and unlimited and self._is_few(parameters.LISTED) else []

    def settled(self, fusion: Fusion) -> bool:
        """Only on a leader whose scores are all in. A search for duplicates goes on after one."""
        leader = fusion.leader()
        if leader is None or self._request.policy.every or fusion.unscored(leader):
            return False
        if leader not in self._passing:
            self._filling.fill([person := self._person(leader)], (), Stage.SCORED)
            self._passing[leader] = self._passes_alone(person)
        return self._passing[leader]

    def floor(self, fusion: Fusion) -> float:
        return self._by_fpir.floor(fusion)

    def _guide(self, index: ModalityIndex, modalities: int) -> Guide:
        if self._scope.claimed:
            return None
        return guide_of(self._snapshot, index, modalities, self._request, self._method)

    def _person(self, hypothesis: int) -> int:
        return int(self.people.people[hypothesis % len(self.people.people)])

    def _passes_alone(self, person: int) -> bool:
        assessed = self._table.assess(person, self._scope.samples, as_claimed=self._scope.claimed)
        return self._request.policy.passes(assessed)

    def _found(self) -> bool:
        if self._first and self._table.nominated:
            return self._table.nominated[1]
        return not self._request.policy.every and any(map(self._passes_alone, self._table.rows))

    def _passes(self) -> Iterator[tuple[SearchSet, float]]:
        """Whom each pass lists, and the most that it refines."""
        if slower := self._could_be_thorough():
            yield from self._lists(parameters.REFINED_AFTER_QUICK_PASS)
            for one in slower:
                one.thorough, one.screened = True, None
        yield from self._lists(self._request.most_refined)

    def _could_be_thorough(self) -> list[Scorer]:
        """Those whose screen has a slower pass, where one trait has to choose a whole shortlist."""
        worthwhile = (
            all(len(cells) == 1 for cells in self._guesses)
            and all(guide == "screen" for _, _, guide in self._channels)
            and self._shortlist_size(1)
            and not (self._request.limited or self._request.quick)
        )
        scorers = (one for _, one, _ in self._channels if worthwhile and not one.thorough)
        return [s for s in scorers if s.index.runner.screens_thoroughly and not s.index.vectors]

    def _lists(self, most_refined: float) -> Iterator[tuple[SearchSet, float]]:
        """In a large gallery, the best-screened, and more while a mate may be among the rest."""
        if self._scope.claimed:
            yield SearchSet(np.array([self._table.claimed])), most_refined
            return
        if self._by_vectors():
            yield from self._shortlists(most_refined)
            return
        keep, scorers = parameters.LISTED, self.listing_best()
        scorers.sort(key=lambda one: -information(one.index.modality.error_rate) / one.index.cost)
        for scorer in () if self._request.policy.every else scorers[:-1]:
            if not all(one.screened for one in scorers) and len(
                likely := self._likely_mate(scorer)
            ):
                yield self._listed([likely]), 0
        while scorers and self._is_few(keep):
            best = [scorer.screen(keep, prepare=self._prepare).best for scorer in scorers]
            if any(one.scores.fault for one in best):
                break
            yield self._listed([one.people for one in best]), most_refined
            if not self.outcome.cut_short:
                return
            keep *= parameters.LISTED_GROWTH
        yield self._snapshot.everyone(), most_refined

    def _by_vectors(self) -> bool:
        """Whether every cell has vectors, and any is worth the while."""
        guides = {guide for _, _, guide in self._channels}
        if self._request.limited or not self._method.gives_up or not guides & {"screen", "vectors"}:
            return False
        return all(one.index.vectors for _, one, _ in self._channels)

    def _shortlists(self, most_refined: float) -> Iterator[tuple[SearchSet, float]]:
        """The best few as soon as one is likely; and then all who are worth their cost."""
        request, scorers = self._request, list(dict.fromkeys(one for _, one, _ in self._channels))
        extract((one.sample, one.index.runner) for one in scorers)
        # Another reading of a sample may give no template.
        if not (scorers := [one for one in scorers if one.probe]):
            return
        listed, sightings = request.shortlist, list[Sighting]()
        for one in scorers if listed is None else ():
            self._filling.load(one.index, "vectors")
            nearest = one.nearest(parameters.NEAREST // len(scorers), prepare=self._prepare)
            if nearest is None:
                listed = np.concatenate([one.index.members.rows.people for one in scorers])
                break
            as_named = one.sample.trait == one.index.modality.trait
            sightings.append(Sighting(one.sample, as_named, one.index, nearest))
            if request.policy.every and one is not scorers[-1]:
                continue
            _, people, chances = fused(sightings, self._table.people)
            chances[np.isin(people, request.excluded)] = 0
            if not request.policy.every and chances.max(initial=0) > parameters.LIKELY_BY_VECTORS:
                rivals = np.count_nonzero(chances > parameters.RIVAL_SHARE * chances.max())
                count = max(min(rivals, parameters.LISTED_TENTATIVELY), request.options.top)
                best = np.argsort(-chances, kind="stable")[:count]
                yield self._screened(people[best], scorers), 0
        if listed is None:
            assert isinstance(self._method, AdaptiveSearch)
            fewest = max(request.options.top, parameters.LISTED_TENTATIVELY) * bool(
                self._method.candidates
            )
            indexes = [one.index for one in scorers]
            listed = worth_listing(people, chances, indexes, self._method.miss_budget, fewest)
        yield self._screened(listed, scorers), most_refined

    def _screened(self, people: Ints, scorers: Sequence[Scorer]) -> SearchSet:
        listed = SearchSet(self._listed([people]).people, closed=False, by_vectors=True)
        for one in scorers if len(people) else ():
            one.screen_among(listed.people)
        return listed

    def _is_few(self, keep: int) -> bool:
        largest = max(scorer.index.members.count for _, scorer, _ in self._channels)
        return parameters.UNLISTED_AT_LEAST * keep < largest

    def _listed(self, people: Sequence[Ints]) -> SearchSet:
        excluded = np.array(self._request.excluded, dtype=np.int64)
        return SearchSet(np.unique(np.concatenate([*people, excluded])), closed=False)

    def _likely_mate(self, scorer: Scorer) -> Ints:
        """The best-screened few, if the first of them is likelier than not to be the claimant."""
        model, best = scorer.index.screen_model, scorer.screen(parameters.LISTED, prepare=True).best
        assert model
        ratios = np.nan_to_num(model.ratio(best.scores.values), nan=-np.inf)
        likely = ratios.max() > math.log(scorer.index.members.holders)
        return best.people[
            np.lexsort((best.ids, -ratios))[: parameters.LISTED_TENTATIVELY * likely]
        ]

    def _fusion(self) -> Fusion:
        people, self._passing = self.people, {}
        channels = [
            one.channel(people, guess, guide, prepare=self._prepare)
            for guess, one, guide in self._channels
        ]
        unlisted = []
        for guess in () if people.closed else range(len(self._guesses)):
            own = [one.index for at, one, _ in self._channels if at == guess]
            listed = np.logical_or.reduce([people.listed(i.members).owners.enrolled for i in own])
            unlisted.append(self._snapshot.holders(i.modality for i in own) - int(listed.sum()))
        return Fusion(
            channels,
            stranger_prior=self._request.options.prior,
            excluded=people.places(self._request.excluded),
            unlisted=unlisted,
        )

    def _search(self, fusion: Fusion, most_refined: float) -> None:
        filling, request = self._filling, self._request
        size = self._shortlist_size(fusion.hypotheses)
        if size and not (filling.refined_share or self._scope.claimed):
            filling.refined_share = min(size / fusion.hypotheses, 1.0) ** (
                1 / self._refined_traits()
            )
        size = self._shortlist_size(fusion.hypotheses, most_refined)
        if request.limited:
            self._limit(fusion, size)
        threshold, on_lines = request.options.threshold, request.on_lines and not self._reading
        paper = self._by_fpir if threshold is None else PosteriorRule(threshold)
        self.outcome = self._method.search(fusion, paper if on_lines else self)
        filling.work.screening += fusion.pivot_seconds

        count = max(
            request.options.top * self._first, parameters.ASSESSED * (len(fusion.channels) > 1)
        )
        ranked = fusion.ranked(max(count, 1) * len(self._guesses))
        leading = list(dict.fromkeys(map(self._person, ranked)))[: max(count, 1)]
        others = 0 if self._reading else parameters.MOST_ALSO
        outstanding = map(self._person, fusion.outstanding(others))
        filling.fill({*leading, *outstanding}, (), Stage.SCORED)
        if on_lines and self._first and ranked:
            chance = self._by_fpir.stranger_chance(fusion, ranked[0])
            nominee = Assessment(leading[0], 0.0, chance, float(fusion.evidence[ranked[0]]))
            accepted = (
                paper.match(fusion) is not None if threshold else request.policy.passes(nominee)
            )
            self._table.nominated = nominee, accepted
        elif not on_lines and self._found():
            # Whoever else is likely in their own right may be a second record of the claimant.
            estimates = self.outcome.estimates
            self._complete(estimates.likely(others).tolist() if estimates else [])
        elif size:
            self._refine(fusion, fusion.promising(size))

    def _limit(self, fusion: Fusion, refined: int) -> None:
        left = int(self._filling.scores_left)
        fewest = min(int(c.owners.samples[c.owners.enrolled].min()) for c in fusion.channels)
        if self._first and left < fewest and not self._scope.claimed:
            raise InputError(
                f"--penetration is a percentage, and this allows nobody any of the "
                f"{fusion.possible:,} scores"
            )
        reserved = min(refined, int(left * parameters.REFINING_BUDGET_SHARE))
        fusion.budget = min(fusion.possible, left - reserved)

    def _refined_traits(self) -> int:
        return max(sum(bool(self._filling.refiners[c]) for c in own) for own in self._guesses)

    def _shortlist_size(self, hypotheses: int, at_most: float = math.inf) -> int:
        """It grows with the gallery. Several traits order people better, and share it."""
        refiners = [
            r for own in self._guesses for cell in own for r in self._filling.refiners[cell]
        ]
        if not refiners:
            return 0
        most = max(refiner.runner.matcher.shortlist_size for refiner in refiners)
        size = min(most, at_most, parameters.SHORTLIST_PER_ROOT * math.sqrt(hypotheses))
        return math.ceil(max(size / self._refined_traits(), min(size, parameters.FIRST_REFINED)))

    def _complete(self, hypotheses: Sequence[int]) -> None:
        for hypothesis in hypotheses:
            cells = self._guesses[hypothesis // len(self.people.people)]
            self._filling.fill([self._person(hypothesis)], cells, Stage.SCORED)

    def _refine(self, fusion: Fusion, shortlist: Ints) -> None:
        """In growing rounds. The best of each, and anyone promising, get all their scores."""
        start, count = 0, parameters.FIRST_REFINED
        while start < len(shortlist) and not self._found():
            hypotheses = shortlist[start : start + count]
            totals = self._refined_totals(hypotheses, start)
            totals += np.maximum(fusion.evidence[hypotheses], 0) / 2
            promising = np.count_nonzero(
                totals > math.log(fusion.hypotheses) + parameters.PROMISING
            )
            taken = max(promising, 2 - self._request.policy.every - self._request.quick)
            self._complete(hypotheses[np.argsort(-totals, kind="stable")[:taken]].tolist())
            start, count = start + count, min(3 * count, parameters.MOST_REFINED)
        reason = (
            f"{self.outcome.reason}, and {min(start, len(shortlist))} candidates were then refined"
        )
        self.outcome = replace(self.outcome, reason=reason)

    def _refined_totals(self, hypotheses: Ints, first_place: int) -> Floats:
        """Each refiner is asked about those within its own shortlist. A rough total of each."""
        guesses, places = np.divmod(hypotheses, len(self.people.people))
        totals, ranks = np.zeros(len(hypotheses)), first_place + np.arange(len(hypotheses))
        for guess in np.unique(guesses).tolist():
            for cell in self._guesses[guess]:
                best = np.zeros(len(hypotheses))
                for refiner in self._filling.refiners[cell]:
                    asked = (guesses == guess) & (ranks < refiner.runner.matcher.shortlist_size)
                    if not asked.any():
                        continue
                    people, own = self.people.people[places[asked]], refiner.calibration
                    ratios = own.model.ratio(self._filling.ask(cell[0], refiner, people))
                    for base in self._filling.pairing.cells[cell] if own.start.base_weight else ():
                        if base.modality.name == own.base:
                            theirs = base.score_model.ratio(
                                self._filling.ask(cell[0], base, people)
                            )
                            ratios += own.start.base_weight * (theirs - ratios)
                    best[asked] = np.fmax(best[asked], -np.log(own.tail.chance(ratios)))
                totals += best
        return totals
