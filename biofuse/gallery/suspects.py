"""Checking a person's new samples before they are stored."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from biofuse.contract.matcher import Quality
from biofuse.errors import BiofuseError, GalleryBusy
from biofuse.gallery import parameters
from biofuse.gallery.duplicates import matches, request_for_duplicates
from biofuse.gallery.identify import ProbeSearch
from biofuse.gallery.own_samples import OwnSamples
from biofuse.gallery.pairing import across_traits
from biofuse.gallery.probe import Probe, ProbeSample
from biofuse.gallery.results import Suspect
from biofuse.gallery.state import GalleryState
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.runner import Extraction
from biofuse.storage import people, templates


@dataclass
class Findings:
    suspects: list[Suspect] = field(default_factory=list)
    #: Why the check is not complete, if it is not.
    gap: str | None = None


class SampleCheck:
    """For one run, of this many people and samples."""

    def __init__(self, state: GalleryState, people: int, samples: int) -> None:
        self._state = state
        self._fpir = min(parameters.DEFAULT_FPIR, parameters.FALSE_SUSPECT_CHANCE / max(people, 1))
        request = request_for_duplicates(self._fpir)
        refined = None if samples <= parameters.CHECKED_IN_FULL else parameters.CHECK_REFINED
        self._request = replace(request, policy=replace(request.policy, most_refined=refined))

    def run(self, name: str, samples: list[ProbeSample], replaced: Sequence[int]) -> Findings:
        """`replaced` are stored samples that these take the place of."""
        findings = Findings()
        try:
            snapshot = self._state.snapshot()
            person = snapshot.person(name)
            findings.suspects += self._duplicates(snapshot, name, person, samples, findings)
            held = self._held(person, replaced) if person else []
            if len(held) + len(samples) > 1:
                own = OwnSamples(name, self._state.modalities(), self._state.runners, self._fpir)
                findings.suspects += own.suspects(samples, held)
        except GalleryBusy:
            raise
        except BiofuseError as error:
            findings.gap = str(error)
        return findings

    def _duplicates(
        self,
        snapshot: Snapshot,
        name: str,
        person: int | None,
        samples: list[ProbeSample],
        findings: Findings,
    ) -> Iterator[Suspect]:
        best_first = sorted(samples, key=lambda sample: -(sample.quality or 0))
        search = ProbeSearch(Probe("new", best_first), across_traits, prepare_ahead=False)
        excluded = [person, *snapshot.known_to_differ(person)] if person else []
        for result in islice(
            matches(snapshot, search, self._request, excluded), parameters.MOST_SUSPECTS
        ):
            answer = result.answer
            if answer.person:
                reason = f"{name}'s samples match those of {answer.person}"
                yield Suspect(person=name, cause="duplicate", other=answer.person, reason=reason)
            elif answer.cause == "matcher_error":
                findings.gap = answer.reason

    def _held(self, person: int, replaced: Sequence[int]) -> list[ProbeSample]:
        specs = {modality.id: modality.spec for modality in self._state.modalities()}
        with self._state.store.reading() as db:
            samples = {
                one.id: ProbeSample(one.trait, f"sample {one.id}")
                for one in people.samples_of(db, person)
                if one.enrolled and one.id not in replaced
            }
            for one in templates.all_of(db, person):
                if one.sample in samples and one.modality in specs:
                    quality = None if one.quality is None else Quality(one.quality)
                    extraction = Extraction(one.data, quality=quality)
                    samples[one.sample].extractions[specs[one.modality]] = extraction
        return list(samples.values())
