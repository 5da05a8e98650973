"""What an answer and the log say about a search."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Sequence

from biofuse.engine.fusion import Fusion
from biofuse.engine.rules import Rule
from biofuse.engine.search import Guide, Method, Outcome
from biofuse.gallery.pairing import Comparison
from biofuse.gallery.probe import Probe
from biofuse.gallery.results import Candidate, Identification, Seconds, Stages
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.scorer import Scorer

_log = logging.getLogger(__name__)


def sample_problems(
    snapshot: Snapshot, probe: Probe, paired: Sequence[Comparison]
) -> tuple[list[str], list[str]]:
    """Why samples were left out, and the matchers' notes on them."""
    failures, notes = [], []
    for sample in probe.samples:
        own = [comparison for comparison in paired if comparison.sample is sample]
        if not own and snapshot.traits:
            failures.append(
                f"{sample.name}: nobody has enrolled {sample.trait}; "
                f"there is {', '.join(snapshot.traits)}"
            )
        results = [sample.extractions[s] for s in dict.fromkeys(c.index.modality.spec for c in own)]
        # A sample of unknown trait is expected to fail under matchers of other kinds.
        if sample.trait or all(result.template is None for result in results):
            reasons = dict.fromkeys(r.failure for r in results if r.template is None)
            failures += [f"{sample.name}: {reason}" for reason in reasons]
        if sample.trait or len({comparison.index.modality.kind for comparison in own}) == 1:
            notes += [f"{sample.name}: {note}" for result in results for note in result.notes]
    return failures, notes


def candidates(
    fusion: Fusion, comparisons: Sequence[Comparison], names: Sequence[str], top: int
) -> tuple[Candidate, ...]:
    """The best people, each under their best trait guess. A posterior is over all guesses."""
    log_total = fusion.log_total()
    found: dict[int, Candidate] = {}
    for hypothesis in fusion.ranked(top * len(fusion.trait_guesses)):
        person = hypothesis % fusion.people
        scores = fusion.best_scores(hypothesis)
        if scores and person not in found and len(found) < top:
            evidence = fusion.evidence[person :: fusion.people].tolist()
            indexes = {m: comparisons[m].index for m in scores}
            found[person] = Candidate(
                person=names[person],
                posterior=min(1.0, sum(math.exp(z - log_total) for z in evidence)),
                scores={i.modality.name: i.runner.sign * scores[m] for m, i in indexes.items()},
            )
    return tuple(found.values())


def matcher_failure(comparisons: Sequence[Comparison], scorers: Sequence[Scorer]) -> str | None:
    """Why "nobody" cannot be said: a matcher gave no score at all, or mostly raised."""
    reasons = [
        _missing_scores(comparison, scorer)
        for comparison, scorer in zip(comparisons, scorers, strict=True)
        if scorer.gone < scorer.missing == scorer.computed or 2 * scorer.raised > scorer.computed
    ]
    return "; ".join(reasons) or None


def matcher_warnings(comparisons: Sequence[Comparison], scorers: Sequence[Scorer]) -> Iterator[str]:
    for comparison, scorer in zip(comparisons, scorers, strict=True):
        name = comparison.index.modality.name
        if scorer.screen_fault:
            _log.warning("the screen of %s raised", name)
            yield (
                f"the screen of {name} failed, and the search went on without it: "
                f"{scorer.screen_fault.description}"
            )
        if scorer.missing > scorer.gone:
            _log.warning("%s gave no score for %d pairs", name, scorer.missing)
            yield _missing_scores(comparison, scorer)


def index_warnings(paired: Sequence[Comparison], fusion: Fusion, method: Method) -> Iterator[str]:
    for channel in fusion.channels:
        if method.needs_pivots and not channel.pivots:
            yield f"{channel.name} has no pivots; it was searched without"
    for index in dict.fromkeys(one.index for one in paired if one.template is not None):
        if notice := index.notice:
            yield notice


def times(probe: Probe, fusion: Fusion, search: float) -> tuple[Seconds, Stages]:
    extract = sum(sample.seconds for sample in probe.samples)
    decoding = sum(sample.decode_seconds for sample in probe.samples)
    guiding, scoring = fusion.clock.pseudo_scores.seconds, fusion.clock.matcher.seconds
    return Seconds(extract=extract, search=search), Stages(
        decoding=decoding,
        extraction=extract - decoding,
        pseudo_scores=guiding,
        matcher=scoring,
        engine=search - guiding - scoring,
    )


def log_search(
    answer: Identification, fusion: Fusion, rule: Rule, outcome: Outcome, guides: Sequence[Guide]
) -> None:
    """Numbers and modalities only: a person's or a file's name never enters the log."""
    if not _log.isEnabledFor(logging.INFO):
        return
    for m, (channel, guide) in enumerate(zip(fusion.channels, guides, strict=True)):
        scored = int(channel.owners.samples[fusion.scored[m]].sum())
        how = f"guided by its {guide}" if guide else "not guided"
        _log.info("%s, %s: scored %d of %d", channel.name, how, scored, len(channel.owners.person))
    _log.info(
        "%s: the best evidence is %.1f, and a match takes at least %.1f; stopped because %s",
        answer.decision,
        max(fusion.evidence[fusion.ranked(1)].tolist(), default=0.0),
        rule.floor(fusion),
        outcome.reason,
    )


def _missing_scores(comparison: Comparison, scorer: Scorer) -> str:
    cause = f": {scorer.fault.description}" if scorer.fault else ""
    name = comparison.index.modality.name
    return f"{name} gave no score for {scorer.missing} of {scorer.computed} pairs{cause}"
