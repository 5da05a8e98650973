"""The one search path, which identify, verify, exchanges and duplicates all take."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

from biofuse.engine.decision import Policy, Verdict, decide
from biofuse.engine.fusion import Fusion
from biofuse.engine.search import Exhaustive, Guide, Method
from biofuse.errors import InputError
from biofuse.gallery import parameters
from biofuse.gallery.options import Options, method_of, policy_of
from biofuse.gallery.pairing import Comparison, Pairing, as_presented
from biofuse.gallery.probe import Probe, extract
from biofuse.gallery.reporting import Reporter
from biofuse.gallery.results import Identification
from biofuse.gallery.scoring import ProbeScorers, of_one_person
from biofuse.index.modality import ModalityIndex
from biofuse.index.snapshot import Snapshot
from biofuse.storage.store import GalleryBusy


@dataclass(frozen=True)
class Request:
    """How to search and decide, and among whom."""

    options: Options
    method: Method
    policy: Policy
    #: The only person to compare with, in a verification.
    claimed: str | None = None
    #: People who are not compared with, by their place in the snapshot.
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
    #: Whether a template left the gallery before it could be scored.
    outdated: bool = False


class ProbeSearch:
    """One probe's searches. Templates and scores are kept, so a later one pays only for more."""

    def __init__(
        self, probe: Probe, pairing: Pairing = as_presented, *, prepare_ahead: bool = True
    ) -> None:
        self.probe, self.pairing = probe, pairing
        self._scorers = ProbeScorers(prepare_ahead=prepare_ahead)

    def run(self, snapshot: Snapshot, request: Request) -> Result:
        """Pair, extract, load the indexes, search and decide, report."""
        _check_request(snapshot, request)
        (paired,) = extract_ahead(snapshot, [self], request)
        reporter = Reporter(snapshot, self.probe, paired)
        comparisons = _comparable(snapshot, paired, request.claimed)
        guides = [_guide(snapshot, one, len(comparisons), request) for one in comparisons]
        for comparison, guide in zip(comparisons, guides, strict=True):
            comparison.index.load(guide)

        started, extracted = time.perf_counter(), self.probe.seconds
        fusion = self._fusion(snapshot, request, comparisons, guides) if comparisons else None
        if fusion is None or not fusion.hypotheses:
            return Result(reporter.nothing_compared(request.claimed))
        verdict = decide(fusion, request.method, snapshot.impostors, request.policy)
        # A refiner's extraction happens during the search, but counts as extraction.
        late = self.probe.seconds - extracted
        fusion.clock.matcher.seconds -= late

        names = snapshot.names if request.claimed is None else [request.claimed]
        answer = reporter.answer(
            fusion,
            verdict,
            comparisons,
            self._scorers,
            names,
            request.options.top,
            request.method,
            started + late,
        )
        return Result(answer, verdict, any(scorer.gone for scorer in self._scorers.used))

    def _fusion(
        self,
        snapshot: Snapshot,
        request: Request,
        comparisons: list[Comparison],
        guides: list[Guide],
    ) -> Fusion:
        guesses = list(dict.fromkeys(comparison.trait_guess for comparison in comparisons))
        self._scorers.used = {}
        channels = [
            self._scorers.channel(
                one, _refiners(snapshot, one), guesses.index(one.trait_guess), guide
            )
            for one, guide in zip(comparisons, guides, strict=True)
        ]
        if request.claimed is not None and (person := snapshot.place(request.claimed)) is not None:
            channels = [of_one_person(channel, person) for channel in channels]
        fusion = Fusion(
            channels,
            penetration=request.options.penetration or 1,
            stranger_prior=request.options.prior,
            excluded=request.excluded,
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


def _check_request(snapshot: Snapshot, request: Request) -> None:
    if request.claimed is not None and snapshot.place(request.claimed) is None:
        raise InputError(f"{request.claimed} is not enrolled; `biofuse info --people` lists who is")
    for trait in request.policy.required:
        if snapshot.traits and trait not in snapshot.traits:
            raise InputError(
                f"--require names {trait}, but the gallery has {', '.join(snapshot.traits)}"
            )


def _comparable(
    snapshot: Snapshot, paired: list[Comparison], claimed: str | None
) -> list[Comparison]:
    """Those with a template. A matcher that awaits calibration does not stop the others."""
    extracted = [comparison for comparison in paired if comparison.template is not None]
    comparisons = [one for one in extracted if one.index.calibrated] or extracted
    person = None if claimed is None else snapshot.place(claimed)
    return [one for one in comparisons if person is None or one.index.owners.enrolled[person]]


def _refiners(snapshot: Snapshot, comparison: Comparison) -> list[ModalityIndex]:
    return [index for index in snapshot.refiners(comparison.index.modality) if index.calibrated]


def _guide(snapshot: Snapshot, comparison: Comparison, modalities: int, request: Request) -> Guide:
    if request.claimed is not None:
        return None
    limited, refined = (request.options.penetration or 1) < 1, bool(_refiners(snapshot, comparison))
    return request.method.guide(
        comparison.index.scan_cost(modalities, limited=limited, refined=refined)
    )
