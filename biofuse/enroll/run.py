"""Carrying out an enrollment's plan: extract, check, commit."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from itertools import chain, groupby, islice

from biofuse.contract.sample import name_of
from biofuse.enroll import parameters
from biofuse.enroll.checking import SampleCheck
from biofuse.enroll.committing import Applicant, Committer
from biofuse.enroll.extracting import Extractor, NewSample
from biofuse.enroll.planning import Plan
from biofuse.enroll.results import Enrollment, Suspect
from biofuse.enroll.trial import try_calibration
from biofuse.index.drift import refuse_if_drifted
from biofuse.index.state import GalleryState
from biofuse.index.update import bring_up_to_date, forget_drifted_scores
from biofuse.matchers.runner import Extraction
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
    fields: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    _warnings: list[str] = field(default_factory=list)
    _gaps: list[str] = field(default_factory=list)

    def run(self) -> Enrollment:
        store, recorded = self.state.store, self._start_matchers()
        extractor = Extractor(
            store, self.state.runners, recorded, self.dpi, self.enrolled, self.executor
        )
        committer = Committer(store, self.plan, recorded, self.enrolled, self.strict)
        extracted = extractor.run(self.plan)
        if not self.enrolled:
            extracted = self._after_trial(extracted, recorded)
        applicants = self._applicants(extracted, extractor)
        if self._searches():
            self._check_and_commit(applicants, committer)
        else:
            for batch in _batches(applicants):
                committer.commit(batch)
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
        if self.strict or self.check is not None or not self.enrolled:
            return self.enrolled and (self.strict or bool(self.check))
        return len(self.plan.samples) <= parameters.MOST_CHECKED

    def _applicants(
        self, extracted: Iterator[NewSample], extractor: Extractor
    ) -> Iterator[Applicant]:
        """In the plan's order, each once all of their files have been extracted or have failed."""
        waiting = next(extracted, None)
        for name, _ in groupby(planned.person for planned in self.plan.samples):
            applicant = Applicant(name, [], self.fields.get(name, {}))
            while waiting and waiting.planned.person == name:
                applicant.samples.append(waiting)
                waiting = next(extracted, None)
            if self.enrolled and (applicant.samples or self.strict):
                applicant.suspects += _from_failures(applicant, extractor)
            if applicant.samples or applicant.suspects or applicant.fields:
                yield applicant

    def _check_and_commit(self, applicants: Iterator[Applicant], committer: Committer) -> None:
        """One person at a time, so that each is compared with those before them in the run."""
        people = len({planned.person for planned in self.plan.samples})
        check = SampleCheck(self.state, people, len(self.plan.samples))
        for done, applicant in enumerate(applicants, 1):
            if samples := [self._as_probe(new) for new in applicant.samples if new.joins_search]:
                replaced = [new.replaces for new in applicant.samples if new.replaces]
                findings = check.run(applicant.name, samples, replaced)
                known = {(one.cause, one.other) for one in applicant.suspects}
                applicant.suspects[:0] = [
                    s for s in findings.suspects if (s.cause, s.other) not in known
                ]
                if findings.gap and self.strict:
                    reason = f"{applicant.name} could not be checked: {findings.gap}"
                    applicant.suspects.append(
                        Suspect(person=applicant.name, cause="unchecked", reason=reason)
                    )
                elif findings.gap:
                    self._gaps.append(findings.gap)
            committer.commit([applicant])
            if done in parameters.FITTED_AFTER and done < people:
                bring_up_to_date(self.state.store, self.state.runners)

    def _as_probe(self, new: NewSample) -> ProbeSample:
        sample = ProbeSample(new.planned.trait, name_of(new.planned.sample))
        if new.extends:
            own = [m for m in self.state.modalities() if m.trait == new.planned.trait]
            with self.state.store.reading() as db:
                for m in own:
                    sample.extractions[m.spec] = Extraction(
                        templates.of_sample(db, new.extends, m.id)
                    )
        sample.extractions |= {runner.spec: one for runner, one in new.extractions.items()}
        return sample

    def _after_trial(
        self, samples: Iterator[NewSample], recorded: list[Modality]
    ) -> Iterator[NewSample]:
        """The same calibration samples, once the first few have shown that their matchers work."""
        first = list(islice(samples, parameters.TRIAL_SAMPLES))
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
        return chain(first, samples)

    def _report(self, extractor: Extractor, committer: Committer) -> Enrollment:
        warnings, unchecked = self._warnings + committer.warnings, len(self._gaps)
        if self._gaps:
            warnings.append(
                f"{plural(unchecked, 'person', 'people')} could not be checked for duplicates: "
                f"{self._gaps[0]}"
            )
        if self.enrolled and not self._searches():
            unchecked = committer.people
            if unchecked and self.check is None:
                warnings.append(
                    f"a run of over {parameters.MOST_CHECKED:,} samples is checked for duplicates "
                    "only with --check or --strict; `biofuse duplicates` finds them now"
                )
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
            failures=tuple(extractor.failures),
            notes=(*self.plan.notes, *extractor.notes),
            quality=tuple(committer.quality),
            warnings=tuple(warnings),
            suspects=tuple(committer.suspects),
            refused=tuple(committer.refused),
            unchecked=unchecked,
        )


def _from_failures(applicant: Applicant, extractor: Extractor) -> Iterator[Suspect]:
    name = applicant.name
    for owner in extractor.copied.get(name, ()):
        reason = f"a file of {name} is the same as one of {owner}"
        yield Suspect(person=name, cause="duplicate", other=owner, reason=reason)
    if applicant.samples and (failed := extractor.failed[name]):
        reason = f"{plural(failed, 'file')} of {name} failed"
        yield Suspect(person=name, cause="incomplete", reason=reason)


def _batches(applicants: Iterator[Applicant]) -> Iterator[list[Applicant]]:
    batch: list[Applicant] = []
    started = time.monotonic()
    for applicant in applicants:
        batch.append(applicant)
        if time.monotonic() - started > parameters.COMMIT_SECONDS:
            yield batch
            batch, started = [], time.monotonic()
    if batch:
        yield batch
