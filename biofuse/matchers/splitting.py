"""The samples that a file holds, by the installed readers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from biofuse.contract.sample import Sample
from biofuse.errors import BiofuseError, SampleError, UnreadableSample
from biofuse.matchers import parameters
from biofuse.matchers.faults import describe
from biofuse.matchers.registry import registry
from biofuse.samples.folders import Remark
from biofuse.samples.names import trait_name


@dataclass
class Contents:
    """Of one file. One that no reader splits is its own only part."""

    parts: list[Sample] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    #: The file, or those of its parts, that could not be read.
    failures: list[tuple[str, SampleError]] = field(default_factory=list)
    #: Whether no reader took the file.
    whole: bool = False


def split(sample: Sample) -> Contents:
    contents = Contents()
    try:
        for part in _leaves(sample, contents, parameters.DEEPEST_PART):
            contents.parts.append(part)
            if len(contents.parts) > parameters.MOST_PARTS:
                raise UnreadableSample(f"over the limit of {parameters.MOST_PARTS} samples a file")
    except UnreadableSample as error:
        return Contents(failures=[(sample.name, error)])
    contents.whole = contents.parts == [sample]
    return contents


def _leaves(sample: Sample, contents: Contents, depth: int) -> Iterator[Sample]:
    sample.trait = sample.trait and trait_name(sample.trait)
    try:
        parts = offer(sample)
    except SampleError as error:
        contents.failures.append((sample.name, error))
        return
    finally:
        contents.notes += [Remark(sample.name, note) for note in sample.notes]
    if parts is None:
        yield sample
    elif not depth:
        raise UnreadableSample(f"it holds files within files, over {parameters.DEEPEST_PART} deep")
    else:
        for part in parts:
            yield from _leaves(part, contents, depth - 1)


def offer(sample: Sample, *, people: bool = False) -> Sequence[Sample] | None:
    """The parts that the first reader to take it finds. With `people`, each is of another one."""
    for reader in registry().readers.values():
        if reader.separates_people != people:
            continue
        try:
            parts = reader.split(sample)
        except BiofuseError:
            raise
        except Exception as error:
            failure = f"the reader {reader.name} failed on it: {describe(error)}"
            raise SampleError(failure, cause="matcher_error") from error
        if parts is not None and not parts:
            raise SampleError("it holds no sample that can be matched", cause="wrong_kind")
        if parts:
            return parts
    return None
