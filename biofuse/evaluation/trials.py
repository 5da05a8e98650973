"""Running each method on each attempt, through the real engine."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from biofuse.arrays import Floats, Ints
from biofuse.engine.decision import Policy, decide
from biofuse.engine.fusion import Fusion
from biofuse.engine.methods import method_named
from biofuse.engine.rules import FpirRule
from biofuse.engine.search import Method
from biofuse.engine.shortlist import shortlist_size
from biofuse.evaluation import parameters
from biofuse.evaluation.corpus import Corpus
from biofuse.evaluation.protocol import Settings, Split, needs_labels
from biofuse.evaluation.simulation import ScoreCounter, SimulatedGallery

DEFAULT, UNIMODAL, EXHAUSTIVE, UNLIMITED = "default", "ub", "exhaustive", "pi-phi-nbs-nbf-100"
INDEXED = ("pi-phi-nbf", "pi-pi-nbf", "pi-phi-nbs-nbf", "pi-pi-nbs-nbf")
TITLES = {
    DEFAULT: "biofuse default",
    EXHAUSTIVE: "exhaustive NBF",
    UNIMODAL: "UB",
    **dict(zip(INDEXED, ("PIΦ-NBF", "PIΠ-NBF", "PIΦ-NBS-NBF", "PIΠ-NBS-NBF"), strict=True)),
    UNLIMITED: "PIΦ-NBS-NBF at 100%",
}
#: The thresholds A that the curves sweep, as log-odds.
SWEEP = np.arange(-12, 30, 0.25)
NOBODY, RIGHT, WRONG = 0, 1, 2


@dataclass
class Trial:
    """One method on one attempt."""

    person: int
    member: bool
    #: At the first FPIR: the mate's rank (0 if past `parameters.RANKS`), and the scores computed.
    rank: int = 0
    scores: int = 0
    possible: int = 0
    #: Who was named, and for how many scores: at each FPIR, and at each threshold of the sweep.
    named: list[int] = field(default_factory=list)
    swept: Ints = field(default_factory=lambda: np.zeros(len(SWEEP), np.int8))
    swept_scores: Ints = field(default_factory=lambda: np.zeros(len(SWEEP), np.int32))


@dataclass
class Results:
    trials: dict[str, list[Trial]] = field(default_factory=dict)
    #: For each genuine template: whose it is, and the penetration at which a method reached it.
    retrievals: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    def extend(self, other: Results) -> None:
        for name, trials in other.trials.items():
            self.trials.setdefault(name, []).extend(trials)
        for name, reached in other.retrievals.items():
            self.retrievals.setdefault(name, []).extend(reached)


def fpirs(settings: Settings) -> list[float]:
    return list(dict.fromkeys([settings.fpir, 0.001, 0.01, 0.1]))


def budget(split: Split, settings: Settings) -> float:
    """The paper's methods need room for their pivots and a little more."""
    return min(1.0, max(settings.penetration, (split.pivots + 2) / len(split.enrolled)))


def run_split(corpus: Corpus, split: Split, settings: Settings) -> Results:
    trained, results = SimulatedGallery(corpus, split, settings), Results()
    deployed = (
        trained
        if needs_labels(corpus, settings)
        else SimulatedGallery(corpus, split, settings, as_enrolled=True)
    )
    penetrations = dict.fromkeys((DEFAULT, EXHAUSTIVE, UNIMODAL), 1.0)
    if split.pivots:
        penetrations |= {**dict.fromkeys(INDEXED, budget(split, settings)), UNLIMITED: 1.0}
    for attempts in (split.members, split.strangers):
        for attempt in zip(attempts.samples.tolist(), attempts.people.tolist(), strict=True):
            for name, penetration in penetrations.items():
                method = method_named(name.removesuffix("-100"), candidates=3)
                simulated = trained if method.sums_lines else deployed
                run = _on_sum_of_lines if method.sums_lines else _as_deployed
                trial = run(simulated, name, method, penetration, fpirs(settings), attempt)
                results.trials.setdefault(name, []).append(trial)
                if trial.member and name in (DEFAULT, *INDEXED):
                    reached = retrieval(simulated, name, *attempt)
                    results.retrievals.setdefault(name, []).extend(
                        (attempt[1], at) for at in reached
                    )
    return results


def retrieval(
    simulated: SimulatedGallery, name: str, sample: int, person: int, limit: float = 1.0
) -> Floats:
    """The penetration at which each genuine template is scored, if nothing stops the search."""
    channels, counter = simulated.channels(sample, person)
    if not counter.mate_templates:
        return np.empty(0)
    fusion, method = Fusion(channels, penetration=limit), method_named(name, miss_budget=0)
    remaining = method.trace(fusion, _UntilFound(counter))
    counter.found_at += (counter.count + 1 + np.flatnonzero(remaining == counter.mate)).tolist()
    missed = [math.inf] * (counter.mate_templates - len(counter.found_at))
    return np.array(counter.found_at + missed) / fusion.possible


@dataclass(frozen=True)
class _UntilFound:
    counter: ScoreCounter

    def settled(self, fusion: Fusion) -> bool:
        return len(self.counter.found_at) == self.counter.mate_templates

    def match(self, fusion: Fusion) -> int | None:
        return None

    def floor(self, fusion: Fusion) -> float:
        return 0.0


def _on_sum_of_lines(
    simulated: SimulatedGallery,
    name: str,
    method: Method,
    penetration: float,
    rates: list[float],
    attempt: tuple[int, int],
) -> Trial:
    """One of the paper's methods. A single search serves every threshold."""
    channels, counter = simulated.channels(*attempt)
    trial = Trial(attempt[1], counter.mate is not None, named=[NOBODY] * len(rates))
    if channels:
        fusion = Fusion(channels, penetration=penetration)
        trial.possible = fusion.possible
        rules = [FpirRule(fpir, simulated.impostors) for fpir in rates]
        recorder = _Recorder(trial, counter, rules, by_posterior=name != UNIMODAL)
        method.search(fusion, recorder)
        recorder.finish(fusion)
    return trial


def _as_deployed(
    simulated: SimulatedGallery,
    name: str,
    method: Method,
    penetration: float,
    rates: list[float],
    attempt: tuple[int, int],
) -> Trial:
    """Decided as a gallery decides. What it scores depends on the FPIR, so each is a search."""
    channels, counter = simulated.channels(*attempt)
    trial = Trial(attempt[1], counter.mate is not None, named=[NOBODY] * len(rates))
    if not channels:
        return trial
    fusion = Fusion(channels, penetration=penetration)
    verdict = decide(fusion, method, simulated.impostors, Policy(fpir=rates[0]))
    leaders = [leader.hypothesis for leader in verdict.leaders]
    ranked = list(dict.fromkeys(leaders + fusion.ranked(parameters.RANKS)))[: parameters.RANKS]
    trial.rank = ranked.index(counter.mate) + 1 if counter.mate in ranked else 0
    trial.scores, trial.possible = counter.count, fusion.possible + counter.refined
    trial.swept_scores[:] = counter.count
    if leaders and verdict.cause != "conflict":
        log_odds = verdict.leaders[0].evidence - math.log(fusion.hypotheses)
        trial.swept[: np.searchsorted(SWEEP, log_odds)] = outcome(leaders[0], counter)
    trial.named[0] = outcome(verdict.match, counter)
    # With every score of one trait known and nothing to refine, another search would be the same.
    one_trait = len({simulated.impostors.families[channel.name] for channel in channels}) == 1
    final = one_trait and fusion.spent == fusion.possible and not shortlist_size(fusion)
    for at, fpir in enumerate(rates[1:], 1):
        if final:
            match = leaders[0] if verdict.stranger_chance <= fpir else None
        else:
            again = Fusion(simulated.channels(*attempt)[0], penetration=penetration)
            match = decide(again, method, simulated.impostors, Policy(fpir=fpir)).match
        trial.named[at] = outcome(match, counter)
    return trial


def outcome(person: int | None, counter: ScoreCounter) -> int:
    return NOBODY if person is None else RIGHT if person == counter.mate else WRONG


class _Recorder:
    """A rule for every threshold at once. It notes where each would have stopped, and on whom."""

    def __init__(
        self, trial: Trial, counter: ScoreCounter, rules: list[FpirRule], *, by_posterior: bool
    ) -> None:
        self._trial, self._counter, self._by_posterior = trial, counter, by_posterior
        self._open = dict(enumerate(rules))
        self._floor: float | None = None
        self._passed = 0

    def settled(self, fusion: Fusion) -> bool:
        leader = fusion.leader()
        if leader is not None:
            self._sweep(fusion, leader)
            if fusion.evidence[leader] >= self.floor(fusion):
                for at in [at for at, rule in self._open.items() if rule.settled(fusion)]:
                    self._close(fusion, at)
        return not self._open and self._passed == len(SWEEP)

    def match(self, fusion: Fusion) -> int | None:
        return None

    def floor(self, fusion: Fusion) -> float:
        if self._floor is None:
            self._floor = min(rule.floor(fusion) for rule in self._open.values())
        return self._floor

    def finish(self, fusion: Fusion) -> None:
        for at in list(self._open):
            self._close(fusion, at)
        leader = fusion.leader() if self._by_posterior else next(iter(fusion.ranked(1)), None)
        if leader is not None:
            self._sweep(fusion, leader)
        self._trial.swept_scores[self._passed :] = self._counter.count

    def _close(self, fusion: Fusion, at: int) -> None:
        self._trial.named[at] = outcome(self._open.pop(at).match(fusion), self._counter)
        if at == 0:
            ranked, mate = fusion.ranked(parameters.RANKS), self._counter.mate
            self._trial.rank = ranked.index(mate) + 1 if mate in ranked else 0
            self._trial.scores = self._counter.count

    def _sweep(self, fusion: Fusion, leader: int) -> None:
        if self._by_posterior:
            posterior = min(fusion.posterior_at_most(leader), 1 - 1e-15)
            log_odds = math.log(posterior / (1 - posterior))
        else:
            log_odds = fusion.evidence[leader] - math.log(fusion.hypotheses)
        passed = int(np.searchsorted(SWEEP, log_odds))
        if passed > self._passed:
            self._trial.swept[self._passed : passed] = outcome(leader, self._counter)
            self._trial.swept_scores[self._passed : passed] = self._counter.count
            self._passed = passed
