"""What an answer and the log say about a search."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence

from biofuse.engine.decision import Verdict
from biofuse.engine.fusion import Fusion
from biofuse.engine.search import Method
from biofuse.errors import SampleCause
from biofuse.gallery.candidates import Searched, candidates
from biofuse.gallery.pairing import Comparison
from biofuse.gallery.probe import Probe
from biofuse.gallery.results import Cause, Identification, Seconds, Stages
from biofuse.gallery.scoring import ProbeScorers
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.scorer import Scorer

_log = logging.getLogger(__name__)
# When samples fail in several ways, the first of these is the answer's cause.
_CAUSES: tuple[SampleCause, ...] = ("matcher_error", "poor_sample", "wrong_kind", "unreadable")


class Reporter:
    """For one search. The log gets numbers and modalities, never a person's or a file's name."""

    def __init__(self, snapshot: Snapshot, probe: Probe, paired: Sequence[Comparison]) -> None:
        self._snapshot, self._probe, self._paired = snapshot, probe, paired
        self._failures = {f"{name}: {error}": error.cause for name, error in probe.failures}
        self._notes = [f"{note.path}: {note.reason}" for note in probe.notes]
        unpaired = []
        for sample in probe.samples:
            own = [
                comparison.index.modality for comparison in paired if comparison.sample is sample
            ]
            unpaired += [] if own else [sample]
            results = [sample.extractions[spec] for spec in dict.fromkeys(m.spec for m in own)]
            failed = [result for result in results if result.template is None]
            # A sample of unknown trait is expected to be refused by matchers of other kinds.
            if not sample.trait and len(failed) < len(results):
                failed = [
                    result
                    for result in failed
                    if result.cause == "matcher_error" and len({m.kind for m in own}) == 1
                ]
            elif not sample.trait:
                failed = [result for result in failed if result.recognised] or failed
            self._failures |= {f"{sample.name}: {r.failure}": r.cause for r in failed}
            self._notes += [f"{sample.name}: {note}" for r in results for note in r.remarks]
        if unpaired and snapshot.traits:
            name = unpaired[0].name if len(unpaired) == 1 else probe.label
            traits = ", ".join(dict.fromkeys(str(sample.trait) for sample in unpaired))
            failure = f"{name}: nobody has enrolled {traits}; there is {', '.join(snapshot.traits)}"
            self._failures[failure] = "wrong_kind"

    def nothing_compared(self, claimed: str | None) -> Identification:
        if claimed is not None and any(one.template is not None for one in self._paired):
            snapshot, person = self._snapshot, self._snapshot.person(claimed) or 0
            held = (
                m.trait for m in snapshot.modalities if len(snapshot.members(m).of_person(person))
            )
            failure = f"{claimed} has enrolled none of these traits"
            self._failures[f"{failure}, only {', '.join(dict.fromkeys(held))}"] = "wrong_kind"
        failed = [cause for cause in _CAUSES if cause in self._failures.values()]
        answer = Identification(
            probe=self._probe.label,
            decision="failed" if failed else "no_match",
            cause=failed[0] if failed else "stranger",
            quality=self._quality(),
            seconds=Seconds(extract=self._probe.seconds, search=0.0),
            warnings=tuple(self._notes if failed else ["the gallery is empty"]),
            reason="; ".join(self._failures) or None,
        )
        _log.info("%s (%s): there was nothing to compare", answer.decision, answer.cause)
        return answer

    def not_covered(self, reason: object) -> Identification:
        _log.warning("failed: part of the gallery could not be searched")
        return Identification(
            probe=self._probe.label,
            decision="failed",
            cause="matcher_error",
            quality=self._quality(),
            seconds=Seconds(extract=self._probe.seconds, search=0.0),
            reason=f"part of the gallery could not be searched: {reason}",
        )

    def answer(
        self, searched: Searched, scorers: ProbeScorers, top: int, method: Method, started: float
    ) -> Identification:
        fusion, verdict, comparisons = searched.fusion, searched.verdict, searched.comparisons
        listed = candidates(searched, top)
        refiner_failures = self._refiner_failures(comparisons)
        cause, reason = self._cause(searched, scorers, refiner_failures)
        seconds, stages = self._times(fusion, time.perf_counter() - started)
        # One sample may be in several guesses, but is scored once. A full scan also refines.
        possible = {
            (c.sample, c.index): channel.templates
            for c, channel in zip(comparisons, fusion.channels, strict=True)
        }
        refined = sum(p.scorer.computed for p in scorers.used if p.index.modality.is_refiner)
        answer = Identification(
            probe=self._probe.label,
            decision="failed" if cause == "matcher_error" else "no_match" if cause else "match",
            cause=cause,
            reason=reason,
            person=None if cause else listed[0].person,
            stranger_chance=verdict.stranger_chance,
            posterior=listed[0].posterior if listed else 0.0,
            candidates=listed,
            quality=self._quality(),
            scores_computed=scorers.computed,
            scores_possible=sum(possible.values()) + refined,
            screened=sum(probing.screened_count for probing in scorers.used),
            seconds=seconds,
            stages=stages,
            warnings=(
                *self._failures,
                *self._notes,
                *refiner_failures,
                *(
                    f"{trait} does not support the best candidate, and --penetration left too few "
                    "scores to see whether it is someone else's"
                    for trait in verdict.unchecked
                ),
                *_matcher_warnings(scorers),
                *self._index_warnings(fusion, method),
            ),
        )
        _log_search(answer, fusion, verdict, scorers)
        return answer

    def _cause(
        self, searched: Searched, scorers: ProbeScorers, refiner_failures: dict[str, SampleCause]
    ) -> tuple[Cause | None, str | None]:
        """A claimant is a stranger only after good samples were compared without a fault."""
        verdict, comparisons = searched.verdict, searched.comparisons
        if verdict.cause is None:
            return None, None
        broken = [
            _missing_scores(name, scorer)
            for name, scorer in ((name, probing.scorer) for name, probing in scorers.faulty())
            if scorer.gone < scorer.missing == scorer.computed
            or 2 * scorer.raised > scorer.computed
            or (scorer.fault and scorer.fault.damaged)
        ]
        broken += [
            text
            for text, cause in (self._failures | refiner_failures).items()
            if cause == "matcher_error"
        ]
        if broken and verdict.cause != "conflict":
            return "matcher_error", "; ".join(broken)
        if verdict.traits_at_fault:
            best = searched.name(verdict.leaders[0].hypothesis)
            traits = ", ".join(verdict.traits_at_fault)
            if verdict.rival:
                rival = searched.name(verdict.rival.assessment.hypothesis)
                return "conflict", f"{traits} points to {rival}, but the rest to {best}"
            if verdict.cause == "conflict":
                return "conflict", f"{best} is contradicted by {traits}"
            poor = any(s.poor and s.trait in verdict.traits_at_fault for s in self._probe.samples)
            return (
                "poor_sample" if poor else "uncertain",
                f"{best} does not pass by the required {traits} alone",
            )
        if verdict.degenerate:
            best = searched.name(verdict.leaders[0].hypothesis)
            return "uncertain", (
                f"it scores high against the {', '.join(verdict.degenerate)} of {best}, but so do "
                "several other people, since that sample is degenerate; see `biofuse info`"
            )
        if all(comparison.sample.poor for comparison in comparisons):
            return "poor_sample", None
        return "uncertain" if any(p.scorer.raised for p in scorers.used) else verdict.cause, None

    def _refiner_failures(self, comparisons: Sequence[Comparison]) -> dict[str, SampleCause]:
        return {
            f"{one.sample.name}: {result.failure}": result.cause
            for one in comparisons
            for refiner in self._snapshot.refiners(one.index.modality)
            if (result := one.sample.extractions.get(refiner.modality.spec))
            and result.failure
            and one.sample.sample
        }

    def _index_warnings(self, fusion: Fusion, method: Method) -> Iterator[str]:
        for channel in fusion.channels:
            if method.needs_pivots and not channel.pivots:
                yield f"{channel.name} has no pivots; it was searched without"
        for index in dict.fromkeys(one.index for one in self._paired if one.template is not None):
            yield from filter(
                None, (i.notice for i in (index, *self._snapshot.refiners(index.modality)))
            )

    def _quality(self) -> dict[str, int]:
        """Of a trait's best sample. One that names no trait goes under its matcher's kind."""
        found: dict[str, int] = {}
        for one in self._paired:
            modality = one.index.modality
            if quality := one.sample.extractions[modality.spec].quality:
                trait = one.sample.trait or modality.kind
                found[trait] = max(found.get(trait, 0), quality.value)
        return found

    def _times(self, fusion: Fusion, search: float) -> tuple[Seconds, Stages]:
        extract, decoding = self._probe.seconds, sum(s.decode_seconds for s in self._probe.samples)
        guiding, scoring = fusion.clock.pseudo_scores.seconds, fusion.clock.matcher.seconds
        return Seconds(extract=extract, search=search), Stages(
            decoding=decoding,
            extraction=extract - decoding,
            pseudo_scores=guiding,
            matcher=scoring,
            engine=search - guiding - scoring,
        )


def _matcher_warnings(scorers: ProbeScorers) -> Iterator[str]:
    for name, probing in scorers.faulty():
        scorer = probing.scorer
        if probing.screen_fault:
            _log.warning("the screen of %s raised", name)
            yield (
                f"the screen of {name} failed, and the search went on without it: "
                f"{probing.screen_fault.description}"
            )
        if scorer.missing > scorer.gone:
            _log.warning("%s gave no score for %d pairs", name, scorer.missing)
            yield _missing_scores(name, scorer)


def _missing_scores(name: str, scorer: Scorer) -> str:
    cause = f": {scorer.fault.description}" if scorer.fault else ""
    return f"{name} gave no score for {scorer.missing} of {scorer.computed} pairs{cause}"


def _log_search(
    answer: Identification, fusion: Fusion, verdict: Verdict, scorers: ProbeScorers
) -> None:
    if not _log.isEnabledFor(logging.INFO):
        return
    for one in scorers.used:
        counts = (one.screened_count, one.scorer.computed, one.index.members.count)
        _log.info("%s: screened %d and scored %d of %d", one.index.modality.name, *counts)
    for trait, own in verdict.leaders[0].traits.items() if verdict.leaders else ():
        _log.info("%s of the best candidate: -ln FMR is %.1f", trait, own.neg_log_fmr)
    _log.info(
        "%s%s: the stranger chance is %.2g in %d tries; stopped because %s",
        answer.decision,
        f" ({answer.cause})" if answer.cause else "",
        answer.stranger_chance,
        fusion.hypotheses,
        verdict.outcome.reason,
    )
