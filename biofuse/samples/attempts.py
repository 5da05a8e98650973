"""Grouping samples into what one claimant presents together."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from biofuse.contract.sample import Box, Part, Sample, SampleSource, name_of
from biofuse.contract.traits import Traits, checked_trait, trait_name
from biofuse.errors import InputError
from biofuse.samples import manifest
from biofuse.samples.folders import LabelledSample, Remark, list_samples
from biofuse.samples.names import checked_name
from biofuse.samples.patterns import Label, Who

SampleLike = str | os.PathLike[str] | Sample | Part
Samples = SampleLike | Mapping[str, SampleLike | Sequence[SampleLike]]


@dataclass(frozen=True)
class Attempt:
    """Samples by trait. The key None marks a sample that could be any trait, and stands alone."""

    label: str
    samples: Mapping[str | None, SampleSource]
    #: Second and later samples of a trait.
    further: tuple[tuple[str, SampleSource], ...] = ()
    #: Where the claimant is in a photo of several people.
    box: Box | None = None

    def all_samples(self) -> list[tuple[str | None, SampleSource]]:
        return [*self.samples.items(), *self.further]

    def with_trait(self, trait: str | None) -> Attempt:
        """With a sample that names no trait taken as this one."""
        if trait is None or None not in self.samples:
            return self
        return replace(self, samples={checked_trait(trait): self.samples[None]})


def as_source(sample: SampleLike) -> SampleSource:
    return sample if isinstance(sample, Sample | Part) else Path(sample)


def attempt_of(samples: Samples) -> Attempt:
    if isinstance(samples, Mapping):
        lists = {
            t: [s] if isinstance(s, str | os.PathLike | Sample | Part) else s
            for t, s in samples.items()
        }
        return _named([(trait, sample) for trait, own in lists.items() for sample in own])
    label = samples.name if isinstance(samples, Sample | Part) else os.fspath(samples)
    return Attempt(label, {None: as_source(samples)})


def labelled_samples(who: Who, samples: Samples | list[Samples]) -> list[LabelledSample]:
    name = checked_name(who.name)
    return [
        LabelledSample(Label(name, trait, None, who.reference), sample)
        for together in (samples if isinstance(samples, list) else [samples])
        for trait, sample in attempt_of(together).all_samples()
    ]


def group(samples: Iterable[LabelledSample]) -> list[Attempt]:
    """A person's files with the same sample field, or else their n-th file of each trait."""
    seen: Counter[object] = Counter()
    attempts: dict[tuple[Who, str | None, bool, int], dict[str | None, SampleSource]] = {}
    for labelled in samples:
        label = labelled.label
        seen[label] += 1
        key = (label.who, label.attempt, label.trait is None, seen[label])
        attempts.setdefault(key, {})[label.trait] = labelled.sample
    return [Attempt(key[0].name, samples) for key, samples in attempts.items()]


def read_inputs(
    inputs: Sequence[str], pattern: str | None, suffixes: Collection[str], traits: Traits
) -> tuple[list[Attempt], list[Remark]]:
    """Attempts from files, folders and `TRAIT=FILE` arguments, and the files passed over."""
    attempts: list[Attempt] = []
    passed_over: list[Remark] = []
    named: list[tuple[str, SampleLike]] = []
    place = 0
    for text in inputs:
        trait, equals, file = text.partition("=")
        suffix = Path(text).suffix.lower()
        if Path(text).is_dir() or (suffix in manifest.SUFFIXES and suffix not in suffixes):
            listing = list_samples(Path(text), pattern, suffixes, traits)
            attempts += group(listing.samples)
            passed_over += listing.passed_over
        elif Path(text).exists() or not (trait and equals) or Path(trait).parent.name:
            attempts.append(attempt_of(text))
        else:
            place = place if named else len(attempts)
            named.append((trait, Path(file).expanduser()))
    if named:
        attempts.insert(place, _named(named))
    return attempts, passed_over


def _named(pairs: Sequence[tuple[str, SampleLike]]) -> Attempt:
    first: dict[str | None, SampleSource] = {}
    further = []
    for trait, sample in pairs:
        if trait_name(trait) in first:
            further.append((trait_name(trait), as_source(sample)))
        else:
            first[trait_name(trait)] = as_source(sample)
    if not first:
        raise InputError("an attempt needs at least one sample")
    return Attempt(
        " ".join(name_of(as_source(sample)) for _, sample in pairs), first, tuple(further)
    )
