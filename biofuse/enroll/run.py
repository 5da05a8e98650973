"""Carrying out an enrollment's plan: extract, check, commit."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby, islice

from biofuse.contract.sample import name_of
from biofuse.enroll import parameters
from biofuse.enroll.checking import SampleCheck
from biofuse.enroll.committing import Applicant, Committer
from biofuse.enroll.extracting import Extractor, NewSample
from biofuse.enroll.identity import Identities
from biofuse.enroll.planning import Plan
from biofuse.enroll.processes import executor_for
from biofuse.enroll.results import Enrollment, Suspect
from biofuse.enroll.trial import contradicts_calibration, try_calibration
from biofuse.errors import BiofuseError, GalleryBusy, InputError
from biofuse.index.drift import refuse_if_drifted
from biofuse.index.state import GalleryState
from biofuse.index.update import bring_up_to_date, forget_drifted_scores
from biofuse.matchers.extraction import Extraction
from biofuse.matchers.runner import Runner
from biofuse.matchers.starting import contradiction, starting_model
from biofuse.samples.folders import Remark
from biofuse.samples.patterns import Who
from biofuse.search.probe import ProbeSample
from biofuse.storage import templates
from biofuse.storage.modalities import Modality
from biofuse.text import plural

_log = logging.getLogger(__name__)


@dataclass
class Enroller:
    """One run, under `sole_writer`, so that nobody is enrolled between a check and its commit.

    With `enrolled` false the samples only calibrate, and are never searched. The other arguments
    are those of `Gallery.enroll`.
    """

    state: GalleryState
    plan: Plan
    dpi: float | None = None
    executor: Executor | None = None
    enrolled: bool = True
    strict: bool = False
    check: bool | None = None
    fields: Mapping[Who, Mapping[str, str]] = field(default_factory=dict)
    replace: bool = False
    correct: bool = True
    min_quality: int = 0
    _failures: list[Remark] = field(default_factory=list)
    #: Why nobody in this run can be checked, if that is so.
    _blocked: str | None = None
    _warnings: list[str] = field(default_factory=list)
    _gaps: list[str] = field(default_factory=list)

    def run(self) -> Enrollment:
        with executor_for(self.plan, self.executor) as executor:
            return self._run_on(executor)

    def _run_on(self, executor: Executor | None) -> Enrollment:
        store, recorded = self.state.store, self._start_matchers()
        extractor = Extractor(
            store,
            self.state.runners,
            recorded,
            self.dpi,
            self.enrolled,
            executor,
            self.replace,
            self.min_quality,
        )
        committer = Committer(store, self.plan, recorded, self.enrolled, self.strict)
        committer.awaits_check = self.checks and not self._searches()
        extracted = extractor.run(self.plan)
        first = list(islice(extracted, parameters.TRIAL_SAMPLES))
        (self._try_check if self.enrolled else self._try_calibration)(first, recorded)
        self._admit_each(self._applicants(chain(first, extracted), extractor), extractor, committer)
        return self._report(extractor, committer)

    def _start_matchers(self) -> list[Modality]:
        """One that has changed is refused before any work is done. Calibrating scores anew."""
        store, recorded = self.state.store, self.state.modalities()
        for modality in recorded:
            if modality.spec in self.plan.specs.get(modality.trait, ()):
                runner = modality.runner(self.state.runners)
                if self.enrolled:
                    refuse_if_drifted(store, modality, runner)
                else:
                    self._warnings += forget_drifted_scores(store, modality, runner)
        return recorded

    def _searches(self) -> bool:
        """Whether each person is searched for before they are stored."""
        few = len(self.plan.samples) <= parameters.MOST_CHECKED_SINGLY
        return self.checks and (self.strict or (few and not self._awaits_first_fit))

    @cached_property
    def _awaits_first_fit(self) -> bool:
        """Whether a matcher can decide only once it has seen the impostors of this run."""
        fitted = {(m.trait, m.spec) for m in self.state.modalities() if m.model}
        return any(
            starting_model(self.state.runners[spec].matcher).typical
            for trait, specs in self.plan.specs.items()
            for spec in specs
            if (trait, spec) not in fitted
        )

    @property
    def checks(self) -> bool:
        return self.enrolled and self.check is not False

    def _applicants(
        self, extracted: Iterator[NewSample], extractor: Extractor
    ) -> Iterator[Applicant]:
        """In the plan's order, each once all of their files have been extracted or have failed."""
        waiting = next(extracted, None)
        for who, _ in groupby(planned.who for planned in self.plan.samples):
            applicant = Applicant(who, [], self.fields.get(who, {}))
            while waiting and waiting.planned.who == who:
                applicant.samples.append(waiting)
                waiting = next(extracted, None)
            applicant.adds_fields = self.correct and not extractor.failed[who]
            if self.enrolled and (applicant.samples or self.strict):
                applicant.suspects += _from_failures(applicant, extractor)
            if (
                applicant.samples
                or applicant.suspects
                or (applicant.fields and who in extractor.records)
            ):
                yield applicant

    def _admit_each(
        self, applicants: Iterator[Applicant], extractor: Extractor, committer: Committer
    ) -> None:
        """One who is searched for is committed at once, so that those after them find them."""
        names = [who.name for who, _ in groupby(planned.who for planned in self.plan.samples)]
        people, searches = len(names), self._searches()
        check = SampleCheck(self.state, people, len(self.plan.samples))
        identities = Identities(self.state, names, enrolled=self.enrolled)
        batch: dict[str, Applicant] = {}
        started = time.monotonic()

        def commit() -> None:
            nonlocal started
            committer.commit(list(batch.values()))
            for stored in batch.values():
                identities.note(stored)
            batch.clear()
            started = time.monotonic()

        for done, applicant in enumerate(applicants, 1):
            if applicant.name in batch:
                commit()
            applicant.probes = {
                self._as_probe(new): new for new in applicant.samples if new.joins_search
            }
            try:
                identities.resolve(applicant, extractor.records.get(applicant.who))
            except InputError as error:
                self._fail(applicant.samples, str(error))
                continue
            if applicant.probes and self.enrolled and self.check is not False:
                self._check(applicant, check, searches)
            batch[applicant.name] = applicant
            if searches or time.monotonic() - started > parameters.COMMIT_SECONDS:
                commit()
            if searches and done in parameters.FITTED_AFTER and done < people:
                bring_up_to_date(self.state.store, self.state.runners)
        if batch:
            commit()
        self._warnings += identities.warnings

    def _check(self, applicant: Applicant, check: SampleCheck, searches: bool) -> None:
        gap = self._blocked
        try:
            if searches and not gap:
                gap = check.search(applicant)
            if not self._blocked and (applicant.record or len(applicant.probes) > 1):
                check.compare_own(applicant)
        except GalleryBusy:
            raise
        except BiofuseError as error:
            gap = str(error)
        if gap and self.strict:
            reason = f"{applicant.name} could not be checked: {gap}"
            applicant.suspects.append(
                Suspect(person=applicant.name, cause="unchecked", reason=reason)
            )
        elif gap and searches:
            self._gaps.append(f"{applicant.name}: {gap}")
        applicant.adds_fields &= not any(new.held for new in applicant.samples)
        if kept := [new for new in applicant.samples if new.replaces and new.held]:
            self._fail(kept, "it keeps its template, since the new one does not match its person")
            applicant.samples = [
                new for new in applicant.samples if not (new.replaces and new.held)
            ]

    def _fail(self, samples: list[NewSample], reason: str) -> None:
        self._failures += [Remark(name_of(new.planned.sample), reason) for new in samples]

    def _as_probe(self, new: NewSample) -> ProbeSample:
        sample = ProbeSample(new.planned.trait, name_of(new.planned.sample), new.sample)
        if new.extends:
            own = [m for m in self.state.modalities() if m.trait == new.planned.trait]
            with self.state.store.reading() as db:
                for m in own:
                    sample.extractions[m.spec] = Extraction(
                        templates.of_sample(db, new.extends, m.id)
                    )
        sample.extractions |= {runner.spec: one for runner, one in new.extractions.items()}
        return sample

    def _try_check(self, first: list[NewSample], recorded: list[Modality]) -> None:
        """Under a wrong calibration, everyone would seem a duplicate until the first fit."""
        fitted = {(m.trait, m.spec) for m in recorded if m.model and m.model.impostor_pairs}
        by_person: dict[tuple[str, Runner], dict[Who, bytes]] = {}
        for new in first if self._searches() else ():
            for runner, one in new.extractions.items():
                if one.template and (new.planned.trait, runner.spec) not in fitted:
                    by_person.setdefault((new.planned.trait, runner), {})[new.planned.who] = (
                        one.template
                    )
        for (_, runner), own in by_person.items():
            if contradicts_calibration(runner, list(own.values())):
                self._blocked = contradiction(runner)

    def _try_calibration(self, first: list[NewSample], recorded: list[Modality]) -> None:
        """Calibration samples are stored only once the first few show that their matchers work."""
        for modality in recorded:
            labelled = [
                (new.planned.person, extraction.template)
                for new in first
                for runner, extraction in new.extractions.items()
                if extraction.template
                and (new.planned.trait, runner.spec) == (modality.trait, modality.spec)
            ]
            if labelled and not modality.is_refiner:
                runner = self.state.runners[modality.spec]
                try_calibration(self.state.store, modality, runner, labelled)

    def _report(self, extractor: Extractor, committer: Committer) -> Enrollment:
        warnings, unchecked = self._warnings + committer.warnings, len(self._gaps)
        if self._gaps:
            warnings.append(
                f"{plural(unchecked, 'person', 'people')} could not be checked for duplicates, "
                f"such as {self._gaps[0]}"
            )
        if extractor.not_replaced:
            warnings.append(
                f"--dpi does not change {plural(extractor.not_replaced, 'sample')} that the "
                "gallery has; --replace reads those again"
            )
        if self.enrolled and not self.checks:
            unchecked = committer.people
        _log.info(
            "stored %d samples; %d were known, %d failed, and %d suspicions were raised",
            committer.added,
            extractor.known,
            len(extractor.failures),
            len(committer.suspects),
        )
        return Enrollment(
            added=committer.added,
            people=committer.people,
            known=extractor.known,
            modalities=dict(committer.counts),
            failures=(*extractor.failures, *self._failures, *committer.failures),
            notes=(*self.plan.notes, *extractor.notes, *committer.notes),
            quality=tuple(committer.quality),
            warnings=tuple(warnings),
            suspects=tuple(committer.suspects),
            refused=tuple(committer.refused),
            unchecked=unchecked,
            held=committer.held,
            records=tuple(committer.records),
        )


def _from_failures(applicant: Applicant, extractor: Extractor) -> Iterator[Suspect]:
    name, who = applicant.name, applicant.who
    for owner, id_ in extractor.copied.get(who, {}).items():
        reason = f"a file of {name} is the same as one of {owner}"
        yield Suspect(
            person=name,
            cause="duplicate",
            other=owner,
            other_id=id_,
            stranger_chance=0.0,
            reason=reason,
        )
    if applicant.samples and (failed := extractor.failed[who]):
        reason = f"{plural(failed, 'file')} of {name} failed"
        yield Suspect(person=name, cause="incomplete", reason=reason)
