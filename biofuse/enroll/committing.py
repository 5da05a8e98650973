"""The last step of an enrollment: storing whole people, with what is suspected of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from biofuse.contract.sample import name_of
from biofuse.enroll.extracting import NewSample
from biofuse.enroll.planning import Plan
from biofuse.enroll.results import EnrolledQuality, Refusal, Suspect
from biofuse.errors import DamagedRecord, InputError
from biofuse.index.parameters import SEGMENTS_A_COMMIT
from biofuse.matchers.extraction import Extraction
from biofuse.matchers.faults import Fault
from biofuse.matchers.runner import Runner
from biofuse.records import fields
from biofuse.samples.folders import Remark
from biofuse.samples.patterns import EXPORTED, Who
from biofuse.search.probe import ProbeSample
from biofuse.storage import (
    audit,
    duplicates,
    erasure,
    images,
    modalities,
    people,
    records,
    reviews,
    segments,
    templates,
)
from biofuse.storage.modalities import Modality
from biofuse.storage.queries import Transaction
from biofuse.storage.store import Store
from biofuse.text import plural


@dataclass
class Applicant:
    """One person's part of a run."""

    who: Who
    samples: list[NewSample]
    fields: Mapping[str, str]
    #: Whether its fields may change those that its record has; and may add to them.
    corrects: bool = True
    adds_fields: bool = True
    #: False if nobody else has its name, nor one that differs only in case, accents or spaces.
    name_may_be_taken: bool = True
    #: None until it has one.
    record: int | None = None
    #: Those of its samples that searches will find, as a search sees them.
    probes: dict[ProbeSample, NewSample] = field(default_factory=dict)
    suspects: list[Suspect] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.who.name


@dataclass
class Committer:
    """One run. If it is `strict`, anyone who is suspected is refused."""

    store: Store
    plan: Plan
    #: The gallery's modalities when the run began.
    recorded: list[Modality]
    enrolled: bool
    strict: bool
    #: Whether those who are stored have yet to be searched for.
    awaits_check: bool = False
    added: int = 0
    people: int = 0
    held: int = 0
    records: list[int] = field(default_factory=list)
    failures: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    quality: list[EnrolledQuality] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _targets: dict[tuple[str, Runner], Modality] = field(default_factory=dict)

    def commit(self, batch: list[Applicant]) -> None:
        """In one transaction, so that no search sees half of a person."""
        for new in (new for applicant in batch for new in applicant.samples):
            new.sketch()
        with self.store.writing() as db:
            audit.record_each(db, [event for one in batch for event in self._admit(db, one)])
            for modality in self._targets.values():
                segments.pack(db, modality.id, SEGMENTS_A_COMMIT)
        self._targets = {}

    def _admit(self, db: Transaction, applicant: Applicant) -> Iterator[audit.Event]:
        name, suspects, person = applicant.name, applicant.suspects, applicant.record
        if self.enrolled and applicant.samples and person is None and applicant.name_may_be_taken:
            alike = people.named_alike(db, name).items()
            suspects = suspects + [
                _similar(name, id_, other) for id_, other in alike if other != name
            ]
        self.suspects += suspects
        others = [
            s.other_id or max(people.named(db, s.other or ""), default=None) for s in suspects
        ]
        causes = ", ".join(dict.fromkeys(one.cause for one in suspects))
        other = next(filter(None, others), None)
        if self.strict and suspects:
            self.refused.append(Refusal.of(suspects))
            yield audit.Event("enroll", f"refused: {causes}", person, other)
            return
        if applicant.samples:
            applicant.record = self._store_samples(db, applicant, person)
            if self.awaits_check:
                duplicates.await_check(db, applicant.record)
            for suspect, id_ in zip(suspects, others, strict=True):
                if (id_ or not suspect.other) and suspect.cause != "unchecked":
                    reviews.add(db, suspect.cause, applicant.record, id_, suspect.stranger_chance)
            result = f"added {plural(len(applicant.samples), 'sample')}"
            action = "enroll" if self.enrolled else "calibrate"
            result += f"; suspected: {causes}" * bool(causes)
            yield audit.Event(action, result, applicant.record, other)
        if applicant.record and applicant.fields:
            yield from self._store_fields(db, applicant, applicant.record, is_new=person is None)

    def _store_fields(
        self, db: Transaction, applicant: Applicant, person: int, *, is_new: bool
    ) -> Iterator[audit.Event]:
        """One that cannot be stored fails alone."""
        name, reference = applicant.who
        try:
            before = after = records.read_fields(db, person)
        except DamagedRecord as error:
            self.failures.append(Remark(name, f"their fields were not stored: {error}"))
            return
        for title, value in applicant.fields.items():
            try:
                # What a gallery has exported must fit again, though a merge took it past a limit.
                limited = not (reference and reference.column == EXPORTED)
                changed = fields.changed(after, {title: value}, limited=limited)
            except InputError as error:
                self.failures.append(
                    Remark(name, f"the field {title[:40]} was not stored: {error}")
                )
                continue
            after = changed if applicant.corrects or len(changed) > len(after) else after
        if after != before and not (is_new or applicant.adds_fields):
            self.warnings.append(f"{name} keeps their fields, which this enrollment may not change")
        elif after != before:
            records.write_fields(db, person, after)
            if before or not applicant.samples:
                yield audit.Event("set", "changed the fields", person)

    def _store_samples(self, db: Transaction, applicant: Applicant, person: int | None) -> int:
        is_new = person is None
        if person is None:
            person = people.add(db, applicant.name)
        else:
            people.mark_changed(db, person)
        replaced = [new.replaces for new in applicant.samples if new.replaces]
        if replaced:
            erasure.mark_removed(db, replaced)
        for new in applicant.samples:
            sample = self._store_sample(db, new, person)
            if new.image:
                images.write(db, sample, new.image)
            for runner, extraction in new.extractions.items():
                if extraction.template is not None:
                    modality = self._target(db, new.planned.trait, runner)
                    sketch = new.sketches.get(runner)
                    self._store_template(db, sample, modality, runner, extraction, sketch)
        erasure.delete_samples(db, replaced)
        if not is_new:
            erasure.review_if_empty(db, person, is_member=people.is_member(db, person))
        self.records.append(person)
        self.added, self.people = self.added + len(applicant.samples), self.people + 1
        return person

    def _target(self, db: Transaction, trait: str, runner: Runner) -> Modality:
        """The modality of a trait and a matcher. A new one is added."""
        if (trait, runner) not in self._targets:
            # A trait that nobody holds any more takes the matchers that this run names.
            for modality in self.recorded:
                if modality.trait == trait and modality.spec not in self.plan.specs[trait]:
                    modalities.delete_empty(db, modality.id)
            id_ = modalities.find_or_add(db, trait, runner)
            (self._targets[trait, runner],) = modalities.read_all(db, id_)
        return self._targets[trait, runner]

    def _store_template(
        self,
        db: Transaction,
        sample: int,
        modality: Modality,
        runner: Runner,
        extraction: Extraction,
        sketch: bytes | Fault | None,
    ) -> None:
        """The next update makes a sketch that failed again, or all if the screen has changed."""
        same_screen = runner.sketcher.version == modality.screen_version
        usable = sketch if same_screen and isinstance(sketch, bytes) and sketch else None
        templates.add(db, sample, modality.id, extraction, usable)
        if not (self.enrolled and same_screen) or isinstance(sketch, Fault):
            modalities.mark_stale(db, modality.id)
        self.counts[f"{modality.trait}/{runner.spec.name}"] += 1

    def _store_sample(self, db: Transaction, new: NewSample, person: int) -> int:
        planned, sample = new.planned, new.extends
        if sample is None:
            sample = people.add_sample(
                db,
                person,
                planned.trait,
                enrolled=self.enrolled and not new.held,
                digest=new.digest,
                path=planned.sample if isinstance(planned.sample, Path) else planned.sample.path,
                dpi=new.dpi,
            )
        elif self.enrolled and not new.held and (new.runners or new.joins_search):
            # A calibration sample that is enrolled keeps the genuine pairs that it is in.
            people.mark_enrolled(db, sample)
            modalities.mark_trait_stale(db, planned.trait)
        if new.held:
            people.hold(db, sample)
            self.held += 1
        if new.replaces:
            self.notes.append(
                Remark(
                    name_of(planned.sample), f"read at {new.dpi:g} dpi, it replaces its template"
                )
            )
        if measured := [e.quality.value for e in new.extractions.values() if e.quality]:
            self.quality.append(
                EnrolledQuality(name_of(planned.sample), planned.trait, min(measured))
            )
        return sample


def _similar(name: str, id_: int, other: str) -> Suspect:
    reason = f"the names {name} and {other} differ only in case, accents or spaces"
    return Suspect(person=name, cause="similar_name", other=other, other_id=id_, reason=reason)
