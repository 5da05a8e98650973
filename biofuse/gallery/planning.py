"""The first step of an enrollment: each sample's person, trait and matchers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from biofuse.errors import InputError
from biofuse.gallery import parameters
from biofuse.gallery.assignment import Assignment
from biofuse.gallery.results import Enrollment
from biofuse.matchers.registry import Spec
from biofuse.samples.folders import LabelledSample, Remark
from biofuse.samples.sample import SampleSource, name_of


@dataclass(frozen=True, slots=True)
class PlannedSample:
    person: str
    trait: str
    sample: SampleSource


@dataclass(frozen=True)
class Plan:
    """The samples, a person's side by side, and each trait's matchers."""

    samples: list[PlannedSample]
    specs: dict[str, list[Spec]]

    @classmethod
    def of(cls, samples: Sequence[LabelledSample], assignment: Assignment) -> Plan:
        unnamed = "" if all(s.label.trait for s in samples) else assignment.unnamed_trait()
        planned = [
            PlannedSample(s.label.person, s.label.trait or unnamed, s.sample) for s in samples
        ]
        first_seen = {name: n for n, name in enumerate(dict.fromkeys(s.person for s in planned))}
        planned.sort(key=lambda sample: first_seen[sample.person])
        traits = dict.fromkeys(sample.trait for sample in planned)
        assignment.check_traits(traits)
        return cls(planned, {trait: assignment.specs(trait) for trait in traits})

    def only(self, traits: Collection[str], passed_over: list[Remark]) -> Plan:
        """Without the samples of other traits, which are added to `passed_over`."""
        kept = [planned for planned in self.samples if planned.trait in traits]
        if not kept:
            raise InputError(
                f"the samples are of {', '.join(self.specs)}, but the gallery has "
                f"{', '.join(traits) or 'nobody'}; name the trait with {{trait}} in --pattern"
            )
        passed_over += [
            Remark(name_of(planned.sample), f"nobody has enrolled {planned.trait}")
            for planned in self.samples
            if planned.trait not in traits
        ]
        return Plan(kept, {trait: specs for trait, specs in self.specs.items() if trait in traits})

    def preview(self) -> Enrollment:
        names = (f"{s.trait}/{spec.name}" for s in self.samples for spec in self.specs[s.trait])
        first = self.samples[: parameters.PREVIEW_FILES]
        return Enrollment(
            added=len(self.samples),
            people=len({planned.person for planned in self.samples}),
            modalities=dict(Counter(names)),
            preview=tuple((name_of(s.sample), s.person, s.trait) for s in first),
        )
