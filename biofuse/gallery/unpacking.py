"""From files as users name them to single samples, each of a trait as the gallery spells it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from biofuse import progress, workers
from biofuse.contract.pixels import IMAGE_SUFFIXES
from biofuse.contract.sample import Part, Sample, SampleSource, load, name_of
from biofuse.errors import InputError, SampleError, UnreadableSample
from biofuse.matchers.registry import Spec, registry
from biofuse.matchers.splitting import Contents, offer, split
from biofuse.samples.attempts import Attempt
from biofuse.samples.folders import LabelledSample, Remark
from biofuse.samples.names import FACE, SLAPS, spelled_as


class Unpacker:
    """For the matchers in use, and the traits that a gallery has. Threads may share one."""

    def __init__(self, specs: Iterable[Spec], traits: Iterable[str], dpi: float | None) -> None:
        self._traits, self._dpi = list(traits), dpi
        installed = registry()
        read = {suffix for reader in installed.readers.values() for suffix in reader.suffixes}
        used = {spec.name for spec in specs}
        # A plugin's own formats reach it whole, and so do templates, which no reader lists.
        self._kept_whole = {
            suffix.lower()
            for name, matcher in installed.matchers.items()
            for suffix in matcher.suffixes
            if (suffix not in read if matcher.default else name in used)
        } - set(IMAGE_SUFFIXES)
        self._latest: tuple[object, Contents] = None, Contents()

    def contents(self, source: SampleSource, trait: str | None) -> Contents:
        """A file that cannot be read is among the failures."""
        try:
            sample = load(source, self._dpi)
        except SampleError as error:
            return Contents(failures=[(name_of(source), error)])
        sample.trait = trait
        contents = split(sample) if self._offers(source, trait) else Contents([sample], whole=True)
        for part in contents.parts:
            part.trait = part.trait and spelled_as(part.trait, self._traits)
        return contents

    def for_enrollment(
        self, samples: Sequence[LabelledSample]
    ) -> tuple[list[LabelledSample], list[Remark]]:
        """Each sample in these files, and the readers' notes. No file stays in memory."""
        found: list[LabelledSample] = []
        notes: list[Remark] = []
        jobs = ((one, [self._start(one)]) for one in samples)
        with progress.bar("Reading", len(samples), "files") as bar:
            for one, (contents,) in workers.in_order(jobs):
                found += self._sources(one, contents)
                notes += contents.notes if contents else ()
                bar.update()
        return found, notes

    def _start(self, one: LabelledSample) -> Future[Contents | None]:
        if not self._offers(one.sample, one.label.trait):
            return workers.done(None)
        return workers.POOL.submit(self.contents, one.sample, one.label.trait)

    def _sources(self, one: LabelledSample, contents: Contents | None) -> list[LabelledSample]:
        named = one.label.trait
        if contents is None or contents.whole:
            trait = contents.parts[0].trait if contents else named
            return [self._labelled(one, trait, one.sample)]
        path = one.sample if isinstance(one.sample, Path) else one.sample.path
        return [
            self._labelled(one, part.trait, Part(part.name, path, partial(self._again, one, at)))
            for at, part in enumerate(contents.parts)
        ] + [
            self._labelled(one, named, Part(name, path, partial(_fail, str(error))))
            for name, error in contents.failures
        ]

    def _labelled(
        self, one: LabelledSample, trait: str | None, own: SampleSource
    ) -> LabelledSample:
        """A trait that is new to the gallery keeps its first spelling for the rest of the run."""
        if trait and (trait := spelled_as(trait, self._traits)) not in (*self._traits, *SLAPS):
            self._traits.append(trait)
        unchanged = trait == one.label.trait and own is one.sample
        return one if unchanged else LabelledSample(replace(one.label, trait=trait), own)

    def _again(self, one: LabelledSample, at: int) -> Sample:
        latest = self._latest
        if latest[0] is not one:
            latest = self._latest = one, self.contents(one.sample, one.label.trait)
        if at >= len(latest[1].parts):
            raise UnreadableSample("the file changed while it was being read")
        return latest[1].parts[at]

    def _offers(self, source: SampleSource, trait: str | None) -> bool:
        """A gallery that holds whole slaps as a trait goes on comparing them whole."""
        name = source if isinstance(source, Path) else PurePath(source.name)
        return not (
            isinstance(source, Part)
            or name.suffix.lower() in self._kept_whole
            or (trait in SLAPS and trait in self._traits)
        )


def each_face(attempts: Sequence[Attempt]) -> Iterator[Attempt]:
    """A photo in which no face is found stays one attempt, whose answer says why."""
    for attempt in attempts:
        if len(attempt.all_samples()) > 1:
            raise InputError(
                f"--all-faces takes one photo an attempt, and {attempt.label} has more"
            )
    return (one for attempt in attempts for one in _faces_of(attempt))


def _faces_of(attempt: Attempt) -> Iterator[Attempt]:
    ((trait, source),) = attempt.all_samples()
    try:
        photos = split(load(source, None)).parts
        faces = [face for photo in photos for face in offer(photo, people=True) or ()]
    except SampleError:
        faces = []
    for face in faces:
        yield Attempt(attempt.label, {trait or face.trait: face}, box=face.box)
    if not faces:
        yield attempt.with_trait(FACE)


def _fail(reason: str) -> Sample:
    raise UnreadableSample(reason)
