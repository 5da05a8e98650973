"""Checking a person's new samples before they are stored."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

from biofuse.enroll import parameters
from biofuse.enroll.committing import Applicant
from biofuse.enroll.own_samples import OwnSamples
from biofuse.enroll.results import Suspect
from biofuse.index.parameters import MISS_BUDGET
from biofuse.index.snapshot import Snapshot
from biofuse.index.state import GalleryState
from biofuse.models.parameters import POOR_QUALITY
from biofuse.models.tails import chance_in
from biofuse.search.find_all import find_all
from biofuse.search.parameters import DEFAULT_FPIR, UNCERTAIN_FACTOR
from biofuse.search.probe import enrolled_samples
from biofuse.search.table import Table, Wanted
from biofuse.storage import templates
from biofuse.text import plural


class SampleCheck:
    """For one run, of this many people and samples. It adds to each applicant's suspects."""

    def __init__(self, state: GalleryState, people: int, samples: int) -> None:
        self._state, each = state, parameters.FALSE_SUSPECT_CHANCE / max(people, 1)
        self._fpir, self._near = min(DEFAULT_FPIR, each), min(UNCERTAIN_FACTOR * DEFAULT_FPIR, each)
        refined = math.inf if samples <= parameters.CHECKED_IN_FULL else parameters.MOST_REFINED
        self._wanted = Wanted(fpir=self._fpir, miss_budget=MISS_BUDGET, most_refined=refined)
        self._poor_added = 0

    def search(self, applicant: Applicant) -> str | None:
        """For other records of them. Returns why it is not complete, if it is not."""
        snapshot, name = self._state.snapshot(), applicant.name
        own = snapshot.person(applicant.record) if applicant.record else None
        result = find_all(snapshot, list(applicant.probes), self._wanted, (own,) if own else ())
        table = result.search.table
        found = dict.fromkeys((one.person for one in result.matches), "match")
        found = found or dict.fromkeys(self._near_misses(snapshot, table), "nearly match")
        self._poor_added += sum(sample.poor for sample in applicant.probes)
        names = snapshot.names(list(found)[: parameters.MOST_SUSPECTS]) or {}
        applicant.suspects[:0] = [
            Suspect(
                person=name,
                cause="duplicate",
                other=names[id_],
                other_id=id_,
                stranger_chance=table.assess(id_, table.presented).stranger_chance,
                reason=f"{name}'s samples {words} those of {names[id_]}",
            )
            for id_, words in found.items()
            if id_ in names
            and id_ not in (one.other_id for one in applicant.suspects if one.cause == "duplicate")
            and (names[id_], None) not in ((one.other, one.other_id) for one in applicant.suspects)
        ]
        if result.error or found:
            return result.error
        if unscored := result.problems.unscored(result.search):
            return unscored
        if unreached := result.problems.unreached():
            return (
                f"the matcher of {plural(unreached, 'person', 'people')} cannot read their samples"
            )
        too_poor = table.people > 0 and result.problems.is_too_poor()
        return "their samples are too poor; take them again" if too_poor else None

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
                    for s in enrolled_samples(snapshot, one.person).values()
                    if s.trait in traits
                )
            ):
                yield one.person

    @cached_property
    def _poor_stored(self) -> int:
        recorded = [modality for modality in self._state.modalities() if not modality.is_refiner]
        with self._state.store.reading() as db:
            return sum(templates.quality_summary(db, m.id, POOR_QUALITY)[1] for m in recorded)
