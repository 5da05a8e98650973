"""Checking a person's new samples before they are stored."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from biofuse.engine.parameters import POOR_QUALITY, UNCERTAIN_FACTOR
from biofuse.engine.table import Table
from biofuse.engine.tails import chance_in
from biofuse.enroll import parameters
from biofuse.enroll.committing import Applicant
from biofuse.enroll.duplicates import request_for_duplicates
from biofuse.enroll.own_samples import OwnSamples
from biofuse.enroll.results import Suspect
from biofuse.index.snapshot import Snapshot
from biofuse.index.state import GalleryState
from biofuse.search.options import Request
from biofuse.search.parameters import DEFAULT_FPIR
from biofuse.search.probe import Probe, ProbeSample, enrolled_probe, extract
from biofuse.search.search import Search
from biofuse.storage import templates


class SampleCheck:
    """For one run, of this many people and samples. It adds to each applicant's suspects."""

    def __init__(self, state: GalleryState, people: int, samples: int) -> None:
        self._state, each = state, parameters.FALSE_SUSPECT_CHANCE / max(people, 1)
        self._fpir, self._near = min(DEFAULT_FPIR, each), min(UNCERTAIN_FACTOR * DEFAULT_FPIR, each)
        quick = samples > parameters.CHECKED_IN_FULL
        refined = parameters.CHECK_REFINED if quick else math.inf
        self._request = replace(
            request_for_duplicates(self._fpir), most_refined=refined, quick=quick
        )
        self._poor_added = 0

    def search(self, applicant: Applicant) -> str | None:
        """For other records of them. Returns why it is not complete, if it is not."""
        snapshot, name = self._state.snapshot(), applicant.name
        own = snapshot.person(applicant.record) if applicant.record else None
        request = replace(self._request, excluded=(own,) if own else ())
        best_first = sorted(applicant.probes, key=lambda sample: -(sample.quality or 0))
        result = Search(Probe("new", best_first)).run(snapshot, request)
        found = {other.id: "match" for other in result.answer.also}
        if result.table and not found:
            found = dict.fromkeys(self._near_misses(snapshot, result.table), "nearly match")
        if not (found or self._request.quick):
            resized = self._at_other_resolutions(snapshot, best_first, request)
            found = dict.fromkeys(resized, "would, at another resolution, match")
        self._poor_added += sum(sample.poor for sample in best_first)
        names = snapshot.names(list(found)[: parameters.MOST_SUSPECTS]) or {}
        applicant.suspects[:0] = [
            Suspect(
                person=name,
                cause="duplicate",
                other=names[id_],
                other_id=id_,
                reason=f"{name}'s samples {words} those of {names[id_]}",
            )
            for id_, words in found.items()
            if id_ in names
            and id_ not in (one.other_id for one in applicant.suspects if one.cause == "duplicate")
            and (names[id_], None) not in ((one.other, one.other_id) for one in applicant.suspects)
        ]
        if result.answer.cause == "matcher_error":
            return result.answer.reason
        too_poor = result.answer.cause == "poor_sample" and result.table and result.table.people
        return "their samples are too poor; take them again" if too_poor and not found else None

    def compare_own(self, applicant: Applicant) -> None:
        """What contradicts the record is held, with whatever came with it and is not confirmed."""
        name, own = applicant.name, OwnSamples(self._state, list(applicant.probes))
        replaced = [new.replaces for new in applicant.samples]
        held = [
            sample for id_, sample in own.stored(applicant.record).items() if id_ not in replaced
        ]
        matching, failing = own.sorted_out(held)
        contradicting = [sample for sample in failing if not sample.poor]
        anothers = not matching and any(one.cause == "duplicate" for one in applicant.suspects)
        if held and (contradicting or anothers):
            contradicting = [sample for sample in applicant.probes if sample not in matching]
        for sample in contradicting:
            applicant.probes[sample].held = True
        for sample in {one.trait: one for one in (failing or contradicting)[::-1]}.values():
            reason = (
                f"{sample.name} matches no other {sample.trait} sample of {name}; it may be "
                f"someone else's{', or too poor to tell' * sample.poor}"
            )
            applicant.suspects.append(Suspect(person=name, cause="mismatch", reason=reason))
        for first, second in own.same_fingers(held, self._fpir):
            reason = f"{name}'s {first} and {second} are one and the same"
            applicant.suspects.append(Suspect(person=name, cause="same_finger", reason=reason))

    @staticmethod
    def _at_other_resolutions(
        snapshot: Snapshot, samples: list[ProbeSample], request: Request
    ) -> list[int]:
        """A print that was resized matches nobody as it is."""
        doubted = (s for s in samples if any(e.other_resolutions for e in s.extractions.values()))
        if not (best := next(doubted, None)):
            return []
        runners = {
            snapshot.index(m).runner for m in snapshot.modalities if m.spec in best.extractions
        }
        wanted = [
            (ProbeSample(one.trait, one.name, one.sample), runner)
            for runner in runners
            for one in best.readings(runner)
            if one.sample
        ]
        extract(wanted)
        again = [sample for sample, runner in wanted if sample.template(runner.spec)]
        also = Search(Probe("resized", again)).run(snapshot, request).answer.also if again else ()
        return [other.id for other in also]

    def _near_misses(self, snapshot: Snapshot, table: Table) -> Iterator[int]:
        """A poor enrolled sample hides a duplicate. Few records have one, so less is enough."""
        poor = min(self._poor_stored + self._poor_added, table.people)
        for one in table.ranked(table.presented)[: parameters.MOST_SUSPECTS]:
            among_poor = chance_in(one.strength + math.log(max(table.people, 1)), max(poor, 1))
            traits = {trait for _, trait in one.cells}
            if one.stranger_chance <= self._near or (
                among_poor <= self._near
                and all(
                    s.poor
                    for s in enrolled_probe(snapshot, one.person).samples
                    if s.trait in traits
                )
            ):
                yield one.person

    @cached_property
    def _poor_stored(self) -> int:
        recorded = [modality for modality in self._state.modalities() if not modality.is_refiner]
        with self._state.store.reading() as db:
            return sum(templates.quality_summary(db, m.id, POOR_QUALITY)[1] for m in recorded)
