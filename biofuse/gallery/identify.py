"""The one search path, which identify, verify, exchanges and duplicates all take."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from biofuse.engine.channel import Channel, TemplateOwners
from biofuse.engine.fusion import Fusion
from biofuse.engine.search import Exhaustive, Guide, Method, Outcome
from biofuse.errors import InputError
from biofuse.gallery import parameters, reporting
from biofuse.gallery.options import Options, method_of, rule_of
from biofuse.gallery.pairing import Comparison, Pairing, as_presented
from biofuse.gallery.probe import Probe, ProbeSample, extract
from biofuse.gallery.results import Identification, Seconds
from biofuse.index.snapshot import Snapshot
from biofuse.index.templates import TemplateCache
from biofuse.matchers.scorer import Scorer
from biofuse.storage.store import GalleryBusy

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """How to search, and among whom."""

    options: Options
    method: Method
    #: The only person to compare with, in a verification.
    claimed: str | None = None
    #: People who are not compared with, by their place in the snapshot.
    excluded: tuple[int, ...] = ()

    @classmethod
    def of(cls, options: Options, claimed: str | None = None) -> Request:
        return cls(options, method_of(options) if claimed is None else Exhaustive(), claimed)


@dataclass(frozen=True)
class Result:
    answer: Identification
    outcome: Outcome
    #: The log-likelihood ratio of the person who matched.
    evidence: float = 0.0
    #: Whether a template left the gallery before it could be scored.
    outdated: bool = False


class ProbeSearch:
    """One probe's searches. Templates and scores are kept, so a later one pays only for more."""

    def __init__(
        self, probe: Probe, pairing: Pairing = as_presented, *, prepare_ahead: bool = True
    ) -> None:
        self.probe, self._pairing, self._prepare_ahead = probe, pairing, prepare_ahead
        self._scorers: dict[tuple[ProbeSample, str], tuple[Scorer, TemplateCache]] = {}
        self._computed_earlier = 0

    def run(self, snapshot: Snapshot, request: Request) -> Result:
        """Pair, extract, load the indexes, search, decide, report."""
        (paired,) = extract_ahead(snapshot, [self], request)
        failures, notes = reporting.sample_problems(snapshot, self.probe, paired)
        comparisons = _comparable(snapshot, paired, request.claimed, failures)
        if not comparisons:
            return self._nothing_to_compare(failures, notes)
        guides = [_guide(one, len(comparisons), request) for one in comparisons]
        for comparison, guide in zip(comparisons, guides, strict=True):
            comparison.index.load(guide)

        started = time.perf_counter()
        scorers = [self._scorer(comparison) for comparison in comparisons]
        fusion = _fusion(snapshot, request, comparisons, scorers, guides)
        if not fusion.hypotheses:
            return self._nothing_to_compare([], notes)
        rule = rule_of(request.options, snapshot.impostors)
        outcome = request.method.search(fusion, rule)
        match = rule.match(fusion)

        names = snapshot.names if request.claimed is None else [request.claimed]
        candidates = reporting.candidates(fusion, comparisons, names, request.options.top)
        broken = None if match is not None else reporting.matcher_failure(comparisons, scorers)
        seconds, stages = reporting.times(self.probe, fusion, time.perf_counter() - started)
        answer = Identification(
            probe=self.probe.label,
            decision="match" if match is not None else "failed" if broken else "no_match",
            person=None if match is None else names[match % fusion.people],
            posterior=candidates[0].posterior if candidates else 0.0,
            candidates=candidates,
            scores_computed=self._computed_earlier
            + sum(s.computed for s, _ in self._scorers.values()),
            scores_possible=fusion.possible,
            screened=sum(scorer.screened for scorer in scorers),
            seconds=seconds,
            stages=stages,
            warnings=(
                *failures,
                *notes,
                *reporting.matcher_warnings(comparisons, scorers),
                *reporting.index_warnings(paired, fusion, request.method),
            ),
            reason=broken,
        )
        reporting.log_search(answer, fusion, rule, outcome, guides)
        evidence = 0.0 if match is None else float(fusion.evidence[match])
        return Result(answer, outcome, evidence, any(scorer.gone for scorer in scorers))

    def pair(self, snapshot: Snapshot) -> list[Comparison]:
        return self._pairing(snapshot, self.probe.samples)

    def _scorer(self, comparison: Comparison) -> Scorer:
        """An earlier search's scores still hold if the modality's templates have not changed."""
        key = (comparison.sample, comparison.index.modality.name)
        templates = comparison.index.templates
        scorer, scored = self._scorers.get(key, (None, templates))
        if scorer is None or not (scored is templates or scored.holds(templates.rows)):
            self._computed_earlier += scorer.computed if scorer else 0
            probe = comparison.template or b""
            scorer = Scorer(probe, templates, prepare_ahead=self._prepare_ahead)
            self._scorers[key] = scorer, templates
        return scorer

    def _nothing_to_compare(self, failures: list[str], notes: list[str]) -> Result:
        answer = Identification(
            probe=self.probe.label,
            decision="failed" if failures else "no_match",
            seconds=Seconds(extract=sum(s.seconds for s in self.probe.samples), search=0.0),
            warnings=tuple(notes if failures else ["the gallery is empty"]),
            reason="; ".join(failures) or None,
        )
        outcome = Outcome("no sample can be compared" if failures else "the gallery is empty")
        _log.info("%s: %s", answer.decision, outcome.reason)
        return Result(answer, outcome)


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
    paired = [search.pair(snapshot) for search in searches]
    for own in paired:
        for comparison in own:
            if comparison.index.screen and _guide(comparison, len(own), request) == "screen":
                comparison.index.screen.load()
    extract(((one.sample, one.index.runner) for own in paired for one in own), executor)
    return paired


def _comparable(
    snapshot: Snapshot, paired: list[Comparison], claimed: str | None, failures: list[str]
) -> list[Comparison]:
    """Those with a template. A matcher that awaits calibration does not stop the others."""
    extracted = [comparison for comparison in paired if comparison.template is not None]
    comparisons = [one for one in extracted if one.index.calibrated] or extracted
    if claimed is None:
        return comparisons
    if (person := snapshot.place(claimed)) is None:
        raise InputError(f"{claimed} is not enrolled; `biofuse info --people` lists who is")
    own = [one for one in comparisons if one.index.owners.enrolled[person]]
    if comparisons and not own:
        failures.append(f"{claimed} has enrolled none of these traits")
    return own


def _guide(comparison: Comparison, modalities: int, request: Request) -> Guide:
    limited = (request.options.penetration or 1) < 1
    return request.method.guide(comparison.index.scan_cost(modalities, limited=limited))


def _fusion(
    snapshot: Snapshot,
    request: Request,
    comparisons: list[Comparison],
    scorers: list[Scorer],
    guides: list[Guide],
) -> Fusion:
    guesses = list(dict.fromkeys(comparison.trait_guess for comparison in comparisons))
    channels = [
        comparison.index.channel(scorer, guesses.index(comparison.trait_guess), guide)
        for comparison, scorer, guide in zip(comparisons, scorers, guides, strict=True)
    ]
    if request.claimed is not None and (person := snapshot.place(request.claimed)) is not None:
        channels = [_of_one_person(channel, person) for channel in channels]
    fusion = Fusion(
        channels,
        penetration=request.options.penetration or 1,
        stranger_prior=request.options.prior,
        excluded=request.excluded,
    )
    if not fusion.budget:
        raise InputError(
            f"--penetration is a percentage, and this allows none of the {fusion.possible:,} scores"
        )
    return fusion


def _of_one_person(channel: Channel, person: int) -> Channel:
    """A verification is a search of a gallery of one."""
    own = channel.owners.rows(np.array([person]))
    return replace(
        channel,
        owners=TemplateOwners(np.zeros(len(own), dtype=int), 1),
        score=lambda rows: channel.score(own[rows]),
        score_all=None,
    )
