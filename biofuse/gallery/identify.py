"""The one search path, which identify, verify, exchanges and duplicates all take."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from biofuse.engine.clock import Clock
from biofuse.engine.decision import Policy, Verdict, decide
from biofuse.engine.fusion import Fusion
from biofuse.engine.search import Exhaustive, Guide, Method
from biofuse.errors import DamagedRecord, GalleryBusy, InputError, ShardsUnavailable
from biofuse.gallery import parameters
from biofuse.gallery.candidates import Searched
from biofuse.gallery.options import Options, method_of, policy_of
from biofuse.gallery.pairing import Comparison, Pairing, as_presented
from biofuse.gallery.probe import Probe, extract
from biofuse.gallery.reporting import Reporter
from biofuse.gallery.results import Identification
from biofuse.gallery.scoring import ProbeScorers
from biofuse.gallery.shortlisting import Shortlist, shortlists, worth_shortlisting
from biofuse.index.modality import ModalityIndex
from biofuse.index.probing import Probing, screen_together
from biofuse.index.search_set import SearchSet
from biofuse.index.snapshot import Snapshot
from biofuse.samples.names import spelled_as


@dataclass(frozen=True)
class Request:
    """How to search and decide, and among whom."""

    options: Options
    method: Method
    policy: Policy
    #: The only person to compare with, in a verification.
    claimed: str | None = None
    #: People who are not compared with, by id.
    excluded: tuple[int, ...] = ()

    @classmethod
    def of(cls, options: Options, claimed: str | None = None) -> Request:
        method = method_of(options) if claimed is None else Exhaustive()
        return cls(options, method, policy_of(options), claimed)


@dataclass(frozen=True)
class Result:
    answer: Identification
    #: None if there was nothing to compare.
    verdict: Verdict | None = None
    #: Whether someone left the gallery before they could be scored or named.
    outdated: bool = False
    #: The id of the person who matched.
    person: int | None = None


class ProbeSearch:
    """One probe's searches. Templates and scores are kept, so a later one pays only for more."""

    def __init__(
        self, probe: Probe, pairing: Pairing = as_presented, *, prepare_ahead: bool = True
    ) -> None:
        self.probe, self.pairing = probe, pairing
        #: Its share of a pass that screened several probes.
        self.screened_seconds = 0.0
        self._scorers = ProbeScorers(prepare_ahead=prepare_ahead)

    def run(self, snapshot: Snapshot, request: Request) -> Result:
        """Pair, extract, load the indexes, search and decide, report."""
        request = _as_spelled(snapshot, request)
        claimed = _check_request(snapshot, request)
        (paired,) = extract_ahead(snapshot, [self], request)
        reporter = Reporter(snapshot, self.probe, paired)
        comparisons = _comparable(paired, claimed)
        if not comparisons:
            return Result(reporter.nothing_compared(request.claimed))
        guides = [_guide(snapshot, one, len(comparisons), request) for one in comparisons]
        try:
            for comparison, guide in zip(comparisons, guides, strict=True):
                comparison.index.load(guide)
            started, extracted = time.perf_counter(), self.probe.seconds
            searched = self._search(snapshot, request, comparisons, guides, claimed)
        except ShardsUnavailable as error:
            return Result(reporter.not_covered(error))
        if searched is None:
            return Result(reporter.nothing_compared(request.claimed))

        # A refiner's extraction happens during the search, but counts as extraction.
        late, early = self.probe.seconds - extracted, self.screened_seconds
        searched.fusion.clock.matcher.seconds -= late
        searched.fusion.clock.pseudo_scores.seconds += early
        self.screened_seconds = 0.0
        try:
            answer = reporter.answer(
                searched, self._scorers, request.options.top, request.method, started + late - early
            )
        except DamagedRecord as error:
            return Result(reporter.not_covered(error))
        gone = searched.lost_a_name or any(one.scorer.gone for one in self._scorers.used)
        best = searched.verdict.match
        return Result(
            answer, searched.verdict, gone, None if best is None else searched.person(best)
        )

    def probings(self, comparisons: list[Comparison]) -> list[Probing]:
        return [self._scorers.probing(one.sample, one.index) for one in comparisons]

    def _search(
        self,
        snapshot: Snapshot,
        request: Request,
        comparisons: list[Comparison],
        guides: list[Guide],
        claimed: int | None,
    ) -> Searched | None:
        """None if there is nobody to compare.

        Where a screen has a thorough pass, the quick one gets only the first rounds of refining.
        """
        self._scorers.used, clock = {}, Clock()
        probings = self.probings(comparisons)
        if _worth_two_passes(snapshot, request, comparisons, guides) and any(
            probing.can_be_more_thorough for probing in probings
        ):
            policy = replace(request.policy, most_refined=parameters.REFINED_AFTER_QUICK_PASS)
            quick = replace(request, policy=policy)
            searched = self._pass(snapshot, quick, comparisons, guides, claimed, clock)
            if searched is None or searched.verdict.cause is None:
                return searched
            for probing in probings:
                probing.become_thorough()
        return self._pass(snapshot, request, comparisons, guides, claimed, clock)

    def _pass(
        self,
        snapshot: Snapshot,
        request: Request,
        comparisons: list[Comparison],
        guides: list[Guide],
        claimed: int | None,
        clock: Clock,
    ) -> Searched | None:
        """Among the first set of people that is enough."""
        probings = self.probings(comparisons)
        tries: Iterable[Shortlist]
        if claimed is not None:
            tries = [Shortlist(SearchSet(np.array([claimed])))]
        elif _may_shortlist(request, comparisons, guides):
            tries = shortlists(snapshot, probings, request.excluded, clock.pseudo_scores)
        else:
            tries = [Shortlist(snapshot.everyone())]
        for shortlist in tries:
            people, policy = shortlist.people, request.policy
            fusion = self._fusion(snapshot, request, comparisons, guides, people)
            fusion.clock = clock
            if not fusion.listed:
                continue
            policy = replace(policy, most_refined=0) if shortlist.tentative else policy
            verdict = decide(fusion, request.method, snapshot.impostors, policy)
            if people.closed or not (verdict.cut_short or (shortlist.tentative and verdict.cause)):
                return Searched(snapshot, people, comparisons, fusion, verdict)
        return None

    def _fusion(
        self,
        snapshot: Snapshot,
        request: Request,
        comparisons: list[Comparison],
        guides: list[Guide],
        people: SearchSet,
    ) -> Fusion:
        guesses = list(dict.fromkeys(comparison.trait_guess for comparison in comparisons))
        channels = [
            self._scorers.channel(
                one, _refiners(snapshot, one), people, guesses.index(one.trait_guess), guide
            )
            for one, guide in zip(comparisons, guides, strict=True)
        ]
        if not request.policy.discounts_groups:
            channels = [channel.without_groups() for channel in channels]
        fusion = Fusion(
            channels,
            penetration=request.options.penetration or 1,
            stranger_prior=request.options.prior,
            excluded=people.places(request.excluded),
            unlisted=[_unlisted(snapshot, people, comparisons, guess) for guess in guesses],
        )
        fewest = (
            min(int(c.owners.samples[c.owners.enrolled].min()) for c in channels)
            if fusion.limited
            else 1
        )
        if fusion.budget < fewest:
            raise InputError(
                f"--penetration is a percentage, and this allows nobody any of the "
                f"{fusion.possible:,} scores"
            )
        return fusion


def search_current(
    snapshot: Callable[[], Snapshot], search: ProbeSearch, request: Request
) -> Result:
    """Search the gallery as it is now, and again if it lost a template during the search."""
    for _ in range(parameters.MOST_SEARCHES):
        if not (result := search.run(snapshot(), request)).outdated:
            return result
    raise GalleryBusy("the gallery kept changing during the search; try again")


def extract_ahead(
    snapshot: Snapshot,
    searches: Sequence[ProbeSearch],
    request: Request,
    executor: Executor | None = None,
) -> list[list[Comparison]]:
    """Pair several probes and extract them side by side, while the screens load."""
    paired = [search.pairing(snapshot, search.probe.samples) for search in searches]
    for own in paired:
        for one in own:
            if one.index.screen and _guide(snapshot, one, len(own), request) == "screen":
                one.index.screen.load()
    extract(((one.sample, one.index.runner) for own in paired for one in own), executor)
    return paired


def screen_ahead(
    snapshot: Snapshot,
    searches: Sequence[ProbeSearch],
    request: Request,
    *,
    every_modality: bool = False,
) -> None:
    """Screen extracted probes in one pass over a large gallery.

    A probe with several modalities may never need them all, and waits unless `every_modality`.
    """
    due: dict[ProbeSearch, list[Probing]] = {}
    for search in searches:
        comparisons = _comparable(search.pairing(snapshot, search.probe.samples), None)
        guides = [_guide(snapshot, one, len(comparisons), request) for one in comparisons]
        wanted = len(guides) == 1 or (guides and every_modality)
        if wanted and _may_shortlist(request, comparisons, guides):
            due[search] = search.probings(comparisons)
    # Each search meets the same error, and reports it.
    with suppress(ShardsUnavailable):
        probings = [probing for own in due.values() for probing in own]
        for index in dict.fromkeys(probing.index for probing in probings):
            index.load("screen")
        started = time.perf_counter()
        screen_together(probings, parameters.LISTED)
        for search in due:
            search.screened_seconds += (time.perf_counter() - started) / len(due)


def _may_shortlist(request: Request, comparisons: list[Comparison], guides: list[Guide]) -> bool:
    return (
        request.method.gives_up
        and (request.options.penetration or 1) == 1
        and all(guide == "screen" for guide in guides)
        and worth_shortlisting([comparison.index for comparison in comparisons])
    )


def _worth_two_passes(
    snapshot: Snapshot, request: Request, comparisons: list[Comparison], guides: list[Guide]
) -> bool:
    """For one trait that a refiner will be asked about in full. Several rank people well enough."""
    traits = {(one.trait_guess, one.index.modality.trait) for one in comparisons}
    return (
        len(traits) == len({one.trait_guess for one in comparisons})
        and all(guide == "screen" for guide in guides)
        and any(_refiners(snapshot, one) for one in comparisons)
        and (request.options.penetration or 1) == 1
        and request.policy.most_refined is None
        and request.policy.threshold is None
    )


def _unlisted(
    snapshot: Snapshot, people: SearchSet, comparisons: list[Comparison], guess: object
) -> int:
    """Those who have enrolled any of a trait guess's modalities, and are not in the set."""
    if people.closed:
        return 0
    own = [one.index for one in comparisons if one.trait_guess == guess]
    listed = np.logical_or.reduce([people.listed(index.members).owners.enrolled for index in own])
    return snapshot.holders(index.modality for index in own) - int(listed.sum())


def _as_spelled(snapshot: Snapshot, request: Request) -> Request:
    if not request.policy.required:
        return request
    required = tuple(spelled_as(trait, snapshot.traits) for trait in request.policy.required)
    return replace(request, policy=replace(request.policy, required=required))


def _check_request(snapshot: Snapshot, request: Request) -> int | None:
    """Returns the claimed person's id."""
    claimed = None if request.claimed is None else snapshot.person(request.claimed)
    if request.claimed is not None and claimed is None:
        raise InputError(f"{request.claimed} is not enrolled; `biofuse info --people` lists who is")
    for trait in request.policy.required:
        if snapshot.traits and trait not in snapshot.traits:
            raise InputError(
                f"--require names {trait}, but the gallery has {', '.join(snapshot.traits)}"
            )
    return claimed


def _comparable(paired: list[Comparison], claimed: int | None) -> list[Comparison]:
    """Those with a template. A matcher that awaits calibration does not stop the others."""
    extracted = [comparison for comparison in paired if comparison.template is not None]
    comparisons = [one for one in extracted if one.index.calibrated] or extracted
    return [c for c in comparisons if claimed is None or len(c.index.members.of_person(claimed))]


def _refiners(snapshot: Snapshot, comparison: Comparison) -> list[ModalityIndex]:
    return [index for index in snapshot.refiners(comparison.index.modality) if index.calibrated]


def _guide(snapshot: Snapshot, comparison: Comparison, modalities: int, request: Request) -> Guide:
    if request.claimed is not None:
        return None
    limited, refined = (request.options.penetration or 1) < 1, bool(_refiners(snapshot, comparison))
    return request.method.guide(
        comparison.index.scan_cost(modalities, limited=limited, refined=refined)
    )
