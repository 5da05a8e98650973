"""Grouping samples into what one claimant presents together."""

from __future__ import annotations

import copy
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeGuard

from biofuse.contract.sample import Box, InMemory, Part, Sample, SampleSource, name_of
from biofuse.contract.traits import Traits, checked_trait, trait_name
from biofuse.errors import InputError
from biofuse.samples import manifest
from biofuse.samples.delimited import Frame
from biofuse.samples.folders import LabelledSample, Remark, list_samples
from biofuse.samples.names import checked_name
from biofuse.samples.patterns import Label, Who

SampleLike = str | os.PathLike[str] | Sample | Part | InMemory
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

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(name_of(sample) for _, sample in self.all_samples())

    def with_trait(self, trait: str | None) -> Attempt:
        """With a sample that names no trait taken as this one."""
        if trait is None or None not in self.samples:
            return self
        return replace(self, samples={checked_trait(trait): self.samples[None]})


def as_source(sample: SampleLike, name: str = "sample") -> SampleSource:
    """Content in memory is taken now, since the caller may reuse its array, buffer or `Sample`.

    `name` is for one that has none of its own.
    """
    if isinstance(sample, str | os.PathLike):
        return Path(sample)
    return copy.copy(sample) if isinstance(sample, Sample | Part) else Sample.of(sample, name)


def shown_as(sample: SampleLike, source: SampleSource) -> str:
    """A path stays as it was written."""
    return os.fspath(sample) if isinstance(sample, str | os.PathLike) else name_of(source)


def one_or_several(given: object) -> Iterable[Any]:
    """Text, bytes, arrays, files, mappings and DataFrames can be iterated, but each is one.

    Nothing is drawn from several, since a generator may overwrite what it has yielded before.
    """
    one = isinstance(given, str | bytes | bytearray | memoryview | Mapping)
    if one or not isinstance(given, Iterable) or hasattr(given, "shape") or hasattr(given, "read"):
        return [given]
    return given


def attempt_of(samples: Samples, owner: str | None = None) -> Attempt:
    whose = f"{owner}'s " if owner else ""
    if isinstance(samples, Mapping):
        return _named(
            [
                (trait, as_source(sample, f"{whose}{trait}"))
                for trait, own in samples.items()
                for sample in one_or_several(own)
            ]
        )
    source = as_source(samples, f"{whose}sample")
    return Attempt(shown_as(samples, source), {None: source})


def labelled_samples(who: Who, samples: Samples | list[Samples]) -> list[LabelledSample]:
    name = checked_name(who.name)
    return [
        LabelledSample(Label(name, trait, None, who.reference), sample)
        for together in (samples if isinstance(samples, list | tuple) else [samples])
        for trait, sample in attempt_of(together, name).all_samples()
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
    inputs: Iterable[Samples | Frame],
    pattern: str | None,
    suffixes: Collection[str],
    traits: Traits,
    passed_over: list[Remark],
) -> Iterator[Attempt]:
    """Attempts from samples, folders and `TRAIT=FILE` arguments, as each input is reached.

    The files that are no samples are added to `passed_over`.
    """
    # All `TRAIT=FILE` arguments are one attempt, in the place of the first of them.
    named: list[tuple[str, SampleSource]] = []
    later: list[Attempt] = []
    for given in inputs:
        if isinstance(given, Frame) or _holds_many(given, suffixes):
            source = given if isinstance(given, Frame) else Path(given)
            listing = list_samples(source, pattern, suffixes, traits)
            later += group(listing.samples)
            passed_over += listing.passed_over
        elif pair := _trait_and_file(given):
            named.append(pair)
        else:
            later.append(attempt_of(given))
        if not named:
            yield from later
            later.clear()
    if named:
        yield from (_named(named), *later)


def _holds_many(given: object, suffixes: Collection[str]) -> TypeGuard[str | os.PathLike[str]]:
    """Whether it is a folder or a manifest."""
    if not isinstance(given, str | os.PathLike):
        return False
    suffix = Path(given).suffix.lower()
    return Path(given).is_dir() or (suffix in manifest.SUFFIXES and suffix not in suffixes)


def _trait_and_file(given: object) -> tuple[str, Path] | None:
    if not isinstance(given, str | os.PathLike) or Path(given).exists():
        return None
    trait, equals, file = os.fspath(given).partition("=")
    is_pair = trait and equals and not Path(trait).parent.name
    return (trait, Path(file).expanduser()) if is_pair else None


def _named(pairs: Sequence[tuple[str, SampleSource]]) -> Attempt:
    first: dict[str | None, SampleSource] = {}
    further = []
    for trait, sample in pairs:
        if trait_name(trait) in first:
            further.append((trait_name(trait), sample))
        else:
            first[trait_name(trait)] = sample
    if not first:
        raise InputError("an attempt needs at least one sample")
    return Attempt(" ".join(name_of(sample) for _, sample in pairs), first, tuple(further))
