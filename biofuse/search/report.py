"""What an answer and the log say about a search."""

from __future__ import annotations

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from biofuse.arrays import positions
from biofuse.engine.decision import Says, Verdict, says
from biofuse.engine.table import Assessment, Samples
from biofuse.errors import SampleCause
from biofuse.index.snapshot import Snapshot
from biofuse.search.answers import (
    Candidate,
    Cause,
    Identification,
    OtherRecord,
    Seconds,
    Stages,
    Testimony,
)
from biofuse.search.cascade import Cascade
from biofuse.search.filling import Filling
from biofuse.search.pairing import Pairs
from biofuse.search.probe import Probe, ProbeSample
from biofuse.search.scoring import Scorer

_log = logging.getLogger(__name__)
# When samples fail in several ways, the first of these is the answer's cause.
_CAUSES: tuple[SampleCause, ...] = ("matcher_error", "poor_sample", "wrong_kind", "unreadable")
_MIRRORED = (
    "its mirror image would match; if the scanner mirrors its images, flip them and try again"
)


class Reporter:
    """For one search. The log gets numbers and modalities, never a person's or a file's name."""

    def __init__(self, snapshot: Snapshot, probe: Probe, paired: Pairs) -> None:
        self._snapshot, self._probe, self._paired = snapshot, probe, paired
        #: Whether a record changed before its name could be read.
        self.lost_a_name = False
        self._failures = {f"{name}: {error}": error.cause for name, error in probe.failures}
        self._notes = [f"{note.path}: {note.reason}" for note in probe.notes]
        unpaired = []
        for sample in probe.samples:
            own = [index.modality for one, index in paired if one is sample]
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

    def nothing_compared(self, claimed: str | int | None) -> Identification:
        if claimed is not None and any(s.template(i.modality.spec) for s, i in self._paired):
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
            samples=self._samples({}),
            quality=self._quality(),
            box=self._probe.box,
            files=self._probe.files,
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
            samples=self._samples({}),
            quality=self._quality(),
            box=self._probe.box,
            files=self._probe.files,
            seconds=Seconds(extract=self._probe.seconds, search=0.0),
            reason=f"part of the gallery could not be searched: {reason}",
        )

    def answer(
        self, filling: Filling, verdict: Verdict, first: Cascade, started: float
    ) -> Identification:
        """`first` is the search for all samples, and `started` is by `time.perf_counter`."""
        leader, work, pairing = verdict.leader, filling.work, filling.pairing
        listed = _listed(filling, verdict, first)
        names = self._snapshot.names(listed.keys() | {one.person for one in verdict.also})
        self.lost_a_name = names is None
        name = defaultdict(str, names or {})
        said = says(filling.table, leader.person) if leader else {}
        failures = self._failures | _refiner_failures(filling)
        cause, reason = self._cause(filling, verdict, name, failures)
        if cause == "uncertain" and verdict.fault == "required":
            cause = "conflict" if any(said[s] == "against" for s in verdict.at_fault) else cause
        candidates = tuple(
            Candidate(
                person=name[person],
                id=person,
                posterior=posterior,
                scores=filling.scores(person, one.cells),
            )
            for person, (one, posterior) in listed.items()
        )
        # A full scan also refines, and reads the mirror image.
        scorers = list(filling.scorers.values())
        further = sum(
            s.computed for s in scorers if s.sample.reads or s.index.runner.matcher.refines
        )
        extract, decoding = self._probe.seconds, sum(s.decode_seconds for s in self._probe.samples)
        search = time.perf_counter() - started
        answer = Identification(
            probe=self._probe.label,
            decision="failed" if cause == "matcher_error" else "no_match" if cause else "match",
            cause=cause,
            reason=reason,
            person=None if cause else candidates[0].person,
            id=None if cause else candidates[0].id,
            also=tuple(OtherRecord(person=name[one.person], id=one.person) for one in verdict.also),
            samples=self._samples({pairing.samples[s]: own for s, own in said.items()}),
            stranger_chance=leader.stranger_chance if leader else 1.0,
            posterior=candidates[0].posterior if candidates else 0.0,
            candidates=candidates,
            quality=self._quality(),
            box=self._probe.box,
            files=self._probe.files,
            scores_computed=work.scores,
            scores_possible=max(filling.possible + further, work.scores),
            screened=sum(one.screened_count for one in scorers if not one.sample.reads),
            seconds=Seconds(extract=extract, search=search),
            stages=Stages(
                decoding=decoding,
                extraction=extract - decoding,
                vectors=work.vectors,
                pseudo_scores=work.screening,
                matcher=work.scoring,
                engine=search - work.vectors - work.screening - work.scoring,
            ),
            warnings=(*failures, *self._notes, *self._warnings(filling, verdict)),
        )
        _log_search(answer, filling, leader, first)
        return answer

    def _cause(
        self,
        filling: Filling,
        verdict: Verdict,
        name: Mapping[int, str],
        failures: dict[str, SampleCause],
    ) -> tuple[Cause | None, str | None]:
        """A claimant is a stranger only after good samples were compared without a fault."""
        fault, scorers = verdict.fault, filling.scorers.values()
        best = name[verdict.leader.person] if verdict.leader else ""
        own = _in_words(filling, verdict.at_fault)
        if fault is None:
            return None, None
        if verdict.rival:
            rest = (
                "but the rest to" if verdict.at_fault != filling.table.presented else "and not to"
            )
            return "conflict", f"{own} points to {name[verdict.rival.person]}, {rest} {best}"
        if fault == "against":
            return "conflict", f"{best} is contradicted by {own}"
        if fault == "different":
            return "conflict", f"{own} are not of one person"
        broken = [
            _missing_scores(one)
            for one in scorers
            if one.gone < one.missing == one.computed
            or 2 * one.raised > one.computed
            or (one.fault and one.fault.damaged)
        ]
        if broken := broken + [
            text for text, cause in failures.items() if cause == "matcher_error"
        ]:
            return "matcher_error", "; ".join(dict.fromkeys(broken))
        if fault == "required":
            poor = any(filling.table.samples[s].poor for s in verdict.at_fault)
            traits = own or ", ".join(filling.request.policy.required)
            reason = f"{best} does not pass by the required {traits} alone"
            return "poor_sample" if poor else "uncertain", reason
        if fault == "shared":
            return "uncertain", (
                f"{own} is like that of {best}, but other records share that sample, or it is "
                "degenerate; see `biofuse review` and `biofuse info`"
            )
        if fault == "reading":
            return _other_reading(filling, verdict)
        if self._too_poor(filling):
            return "poor_sample", None
        if fault == "budget":
            return "uncertain", "--penetration ended the search before everyone was ruled out"
        return "uncertain" if fault == "near" or any(
            one.raised for one in scorers
        ) else "stranger", None

    def _too_poor(self, filling: Filling) -> bool:
        """Whether someone could have been found only by a sample that was poor or unusable."""
        pairing = filling.pairing
        compared = [(pairing.samples[s], i) for (s, _), own in pairing.cells.items() for i in own]
        compared = [(sample, index) for sample, index in compared if not sample.reads]
        good = [index.modality for sample, index in compared if not sample.poor]
        unusable = [pair for pair in self._paired if pair[0] not in pairing.samples]
        every = [index.modality for _, index in compared + unusable]
        return not good or self._snapshot.holders(good) < self._snapshot.holders(every)

    def _warnings(self, filling: Filling, verdict: Verdict) -> Iterator[str]:
        if verdict.fault == "reading":
            yield f"{self._probe.label}: {_other_reading(filling, verdict)[1]}"
        if verdict.fault and filling.request.claimed is None and not filling.request.policy.every:
            snapshot = self._snapshot
            reached = snapshot.holders(index.modality for _, index in self._paired)
            if (everyone := snapshot.holders(snapshot.modalities)) > reached:
                yield (
                    f"{everyone - reached:,} of {everyone:,} people were not compared, since they "
                    "have enrolled none of these traits"
                )
        if verdict.unchecked:
            yield (
                f"{_in_words(filling, verdict.unchecked)} does not support the best candidate, and "
                "--penetration left too few scores to see whether it is someone else's"
            )
        for scorer in filling.scorers.values():
            name = scorer.index.modality.name
            if scorer.screen_fault:
                _log.warning("the screen of %s raised", name)
                yield (
                    f"the screen of {name} failed, and the search went on without it: "
                    f"{scorer.screen_fault.description}"
                )
            if scorer.missing > scorer.gone:
                _log.warning("%s gave no score for %d pairs", name, scorer.missing)
                yield _missing_scores(scorer)
        for index in dict.fromkeys(
            i for sample, i in self._paired if sample.template(i.modality.spec)
        ):
            if filling.request.method.needs_pivots and index.calibrated and not index.pivots():
                yield f"{index.modality.name} has no pivots; it was searched without"
            yield from filter(
                None, (i.notice for i in (index, *self._snapshot.refiners(index.modality)))
            )

    def _samples(self, said: dict[ProbeSample, Says]) -> tuple[Testimony, ...]:
        unread = [ProbeSample(None, name) for name, _ in self._probe.failures]
        return tuple(
            Testimony(
                file=s.name, trait=s.trait, quality=s.quality, says=said.get(s, "cannot_tell")
            )
            for s in self._probe.samples + unread
        )

    def _quality(self) -> dict[str, int]:
        """Of a trait's best sample. One that names no trait goes under its matcher's kind."""
        found: dict[str, int] = {}
        for sample, index in self._paired:
            if quality := sample.extractions[index.modality.spec].quality:
                trait = sample.trait or index.modality.kind
                found[trait] = max(found.get(trait, 0), quality.value)
        return found


def _listed(
    filling: Filling, verdict: Verdict, first: Cascade
) -> dict[int, tuple[Assessment, float]]:
    """The candidates and their posteriors: the leader, any rival, `also`, and the rest."""
    table, request, fusion = filling.table, filling.request, first.fusion
    named = [one for one in (verdict.leader, verdict.rival, *verdict.also) if one]
    others = [] if request.policy.every or table.claimed else table.ranked(table.presented)
    if fusion is None or not (named or others):
        return {}
    assessed = {one.person: one for one in [*others, *named]}
    evidence = {person: one.evidence for person, one in assessed.items()}
    places = positions(first.people.people, np.array(list(assessed)))
    if request.on_lines:
        totals = fusion.evidence.reshape(-1, fusion.people)[:, places].max(axis=0).tolist()
        evidence |= {
            p: total for p, at, total in zip(assessed, places, totals, strict=True) if at >= 0
        }
    log_total = fusion.log_total(without=places[places >= 0].tolist())
    log_total = float(np.logaddexp.reduce([log_total, *evidence.values()]))
    order = dict.fromkeys(
        [*(one.person for one in named), *sorted(evidence, key=lambda p: -evidence[p])]
    )
    count = len(named) if request.policy.every or verdict.rival else request.options.top
    listed, ceiling = {}, 1.0
    for person in list(order)[:count]:
        # The order is the decision's, and no candidate may seem likelier than one before it.
        ceiling = min(ceiling, math.exp(evidence[person] - log_total))
        listed[person] = assessed[person], ceiling
    return listed


def _other_reading(filling: Filling, verdict: Verdict) -> tuple[Cause, str]:
    if (image := filling.pairing.samples[min(verdict.at_fault)].sample) is None:
        return "uncertain", _MIRRORED
    across, down = image.stated_dpi or (0, 0)
    return "poor_sample", (
        f"it would match at about {across:.0f}{f' by {down:.0f}' * (across != down)} dpi, so it "
        "seems to have been resized; use the original, or give --dpi"
    )


def _in_words(filling: Filling, samples: Samples) -> str:
    """By trait, or by file where the trait does not say which sample it is."""
    presented = [filling.pairing.samples[s] for s in filling.table.presented]
    traits = [sample.trait for sample in presented]
    own = (filling.pairing.samples[s] for s in sorted(samples))
    return ", ".join(s.trait if s.trait and traits.count(s.trait) == 1 else s.name for s in own)


def _refiner_failures(filling: Filling) -> dict[str, SampleCause]:
    return {
        f"{one.sample.name}: {result.failure}": result.cause
        for one in filling.scorers.values()
        if one.index.runner.matcher.refines and one.sample.sample
        if (result := one.sample.extractions.get(one.index.modality.spec)) and result.failure
    }


def _missing_scores(scorer: Scorer) -> str:
    name, cause = (
        scorer.index.modality.name,
        f": {scorer.fault.description}" if scorer.fault else "",
    )
    return f"{name} gave no score for {scorer.missing} of {scorer.computed} pairs{cause}"


def _log_search(
    answer: Identification, filling: Filling, leader: Assessment | None, first: Cascade
) -> None:
    if not _log.isEnabledFor(logging.INFO):
        return
    for one in filling.scorers.values():
        counts = (one.screened_count, one.computed, one.index.members.count)
        name = one.index.modality.name + " (another reading)" * bool(one.sample.reads)
        _log.info("%s: screened %d and scored %d of %d", name, *counts)
    for (s, trait), cell in filling.table.rows.get(leader.person, {}).items() if leader else ():
        if s in filling.table.presented:
            _log.info("%s of the best candidate: -ln FMR is %.1f", trait, cell.neg_log_fmr)
    _log.info(
        "%s%s: the stranger chance is %.2g; stopped because %s",
        answer.decision,
        f" ({answer.cause})" if answer.cause else "",
        answer.stranger_chance,
        first.outcome.reason,
    )
