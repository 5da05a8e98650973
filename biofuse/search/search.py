"""The one search: pair, extract, fill the table until it decides, and report."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

from biofuse import workers
from biofuse.contract.traits import comparable
from biofuse.engine.decision import Comparison, Verdict, decide
from biofuse.engine.search import Outcome
from biofuse.engine.table import Scope, Table
from biofuse.errors import DamagedRecord, GalleryBusy, InputError, ShardsUnavailable
from biofuse.index.modality import ModalityIndex
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.registry import registry
from biofuse.samples.attempts import Attempt
from biofuse.search import parameters
from biofuse.search.answers import Identification
from biofuse.search.cascade import Cascade, guide_of
from biofuse.search.filling import Filling
from biofuse.search.options import Request
from biofuse.search.pairing import Pairing, Pairs, pairs_of
from biofuse.search.probe import Probe, ProbeSample, extract
from biofuse.search.report import Reporter
from biofuse.search.scoring import Scorer, Work, screen_together


@dataclass(frozen=True)
class Result:
    answer: Identification
    #: None if there was nothing to compare. The outcome is that of the search for all samples.
    verdict: Verdict | None = None
    outcome: Outcome | None = None
    #: Whether a record changed before it could be scored or named.
    outdated: bool = False
    table: Table | None = None


class Search:
    """One probe's. Templates and scores are kept, so a later run pays only for more."""

    def __init__(self, probe: Probe) -> None:
        self.probe, self._work = probe, Work()
        self._scorers: dict[tuple[ProbeSample, str], Scorer] = {}

    def run(self, snapshot: Snapshot, request: Request) -> Result:
        request, claimed = _checked(snapshot, request)
        (pairs,) = extract_ahead(snapshot, [self], request)
        reporter = Reporter(snapshot, self.probe, pairs)
        started, extracted = time.perf_counter() - self._work.screening, self.probe.seconds
        filling = self._filling(snapshot, request, pairs, claimed)
        if not (filling and filling.possible):
            return Result(reporter.nothing_compared(request.claimed))
        cascades = []
        try:
            while (verdict := decide(filling.table, request.policy)).wanted:
                if isinstance(wanted := verdict.wanted, Comparison):
                    cells = [cell for cell in filling.pairing.cells if cell[0] in wanted.samples]
                    filling.fill(wanted.people, cells, wanted.stage)
                elif _too_large_to_mirror(filling, wanted):
                    filling.table.searched[wanted] = True
                else:
                    cascades.append(Cascade(filling, wanted))
                    cascades[-1].run()
            # A refiner's extraction happens during the search, but counts as extraction.
            started += self.probe.seconds - extracted + self._work.waiting
            answer = reporter.answer(filling, verdict, cascades[0], started)
        except (ShardsUnavailable, DamagedRecord) as error:
            return Result(reporter.not_covered(error))
        finally:
            self._work.scoring = self._work.screening = self._work.waiting = self._work.vectors = (
                0.0
            )
        gone = reporter.lost_a_name or any(one.gone for one in filling.scorers.values())
        return Result(answer, verdict, cascades[0].outcome, gone, filling.table)

    def of_current(self, current: Callable[[], Snapshot], request: Request) -> Result:
        """Of the gallery as it is now, and again if the answer's records changed meanwhile."""
        for _ in range(parameters.MOST_SEARCHES):
            if not (result := self.run(current(), request)).outdated:
                return result
        raise GalleryBusy("the gallery kept changing during the search; try again")

    def to_screen(self, snapshot: Snapshot, request: Request) -> list[Scorer]:
        """Once it is extracted: the scorers whose screens will choose the people to list."""
        pairs = pairs_of(snapshot, self.probe.samples, relabelled=request.policy.every)
        if not (filling := self._filling(snapshot, request, pairs, None)):
            return []
        scorers = Cascade(filling, Scope(filling.table.presented)).listing_best()
        # A search that stops at a match may never need all of several modalities.
        return scorers if len(scorers) == 1 or request.policy.every else []

    def _filling(
        self, snapshot: Snapshot, request: Request, pairs: Pairs, claimed: int | None
    ) -> Filling | None:
        every, options = request.policy.every, request.options
        readings = not (every or request.method.sums_lines) and options.penetration is None
        pairing = Pairing.of(snapshot, pairs, relabelled=every, readings=readings)
        if not pairing.cells:
            return None
        return Filling(snapshot, pairing, request, claimed, self._scorer, self._work)

    def _scorer(self, sample: ProbeSample, index: ModalityIndex) -> Scorer:
        """Scores are kept as long as template ids mean the same."""
        earlier = self._scorers.get(key := (sample, index.modality.name))
        if earlier and earlier.index.members is index.members and not earlier.gone:
            earlier.index = index
            return earlier
        scorer = self._scorers[key] = Scorer(sample, index, self._work)
        if earlier and earlier.index.source is index.source and not earlier.missing:
            scorer.known = earlier.known
        return scorer


def answer_each(
    current: Callable[[], Snapshot],
    attempts: Iterable[Attempt],
    request: Request,
    dpi: float | None,
    executor: Executor | None,
    cluster: Executor | None,
) -> Iterator[Identification]:
    """A block of attempts is extracted on all cores, and then each is searched in turn."""
    waiting = iter(attempts)
    first = list(islice(waiting, 2))
    # Sending one attempt to a worker takes longer than extracting it here.
    executor = executor or (cluster if len(first) > 1 else None)
    waiting = chain(first, waiting)
    while taken := list(islice(waiting, workers.ahead(executor))):
        snapshot = current()
        block = [Search(Probe.of(one, snapshot, dpi)) for one in taken]
        if len(block) > 1 or executor:
            extract_ahead(snapshot, block, request, executor)
        for done in range(len(block)):
            if len(block) > 1 and request.claimed is None and done % parameters.PROBES_A_PASS == 0:
                screen_ahead(current(), block[: parameters.PROBES_A_PASS], request)
            yield block.pop(0).of_current(current, request).answer


def extract_ahead(
    snapshot: Snapshot,
    searches: Sequence[Search],
    request: Request,
    executor: Executor | None = None,
) -> list[Pairs]:
    """Pair several probes and extract them side by side, while the screens load."""
    every = request.policy.every
    paired = [pairs_of(snapshot, search.probe.samples, relabelled=every) for search in searches]
    for own in paired if request.claimed is None else ():
        for _, index in own:
            guide = guide_of(snapshot, index, len(own), request, request.method)
            if index.first_stage and guide in ("screen", "vectors"):
                index.first_stage.load()
    extract(((sample, index.runner) for own in paired for sample, index in own), executor)
    return paired


def screen_ahead(snapshot: Snapshot, searches: Sequence[Search], request: Request) -> None:
    """Screen extracted probes in one pass over a large gallery."""
    scorers = [scorer for search in searches for scorer in search.to_screen(snapshot, request)]
    # Each search meets the same error, and reports it.
    with suppress(ShardsUnavailable):
        for index in dict.fromkeys(scorer.index for scorer in scorers):
            index.load("screen")
        screen_together(scorers, parameters.LISTED)


def _too_large_to_mirror(filling: Filling, scope: Scope) -> bool:
    """A mirror image costs a stranger one more pass of the screen."""
    snapshot = filling.snapshot
    templates = sum(snapshot.members(modality).count for modality in snapshot.modalities)
    own = [filling.pairing.samples[s] for s in scope.samples]
    mirrored = all(sample.reads and not sample.sample for sample in own)
    return mirrored and not scope.claimed and templates > parameters.MOST_SEARCHED_MIRRORED


def _checked(snapshot: Snapshot, request: Request) -> tuple[Request, int | None]:
    """With the required traits as the gallery spells them; and the claimed person's id."""
    claimed = None if request.claimed is None else snapshot.person(request.claimed)
    if request.claimed is not None and claimed is None:
        raise InputError(f"{request.claimed} is not enrolled; `biofuse info --people` lists who is")
    if not request.policy.required:
        return request, claimed
    declared, held = registry().traits, snapshot.traits
    required = tuple(declared.spelled_as(trait, held) for trait in request.policy.required)
    for trait in required:
        if held and not any(comparable(declared.of(trait), one) for one in held.values()):
            raise InputError(f"--require names {trait}, but the gallery has {', '.join(held)}")
    return replace(request, policy=replace(request.policy, required=required)), claimed
