"""Telling what a file that names no trait is of, and how good a sample it is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from biofuse.contract.sample import Sample, check_dpi, load
from biofuse.errors import MatcherError, SampleCause, SampleError
from biofuse.matchers.extraction import Extraction
from biofuse.matchers.registry import Spec, registry
from biofuse.matchers.runner import Runner, Runners
from biofuse.matchers.unpacking import split
from biofuse.samples.attempts import SampleLike, as_source, shown_as

#: For calls that have no gallery.
RUNNERS = Runners()


@dataclass(frozen=True, kw_only=True)
class SampleQuality:
    file: str
    #: Such as "fingerprint" or "face"; None if no matcher takes it for one of its kind.
    kind: str | None = None
    #: From 0 to 100; 0 if it gives no template, and None if its matcher cannot tell.
    quality: int | None = None
    advice: str | None = None
    #: As its file states it, or as it was named.
    trait: str | None = None
    #: Why it gives no template, as an `Identification` would say it.
    cause: SampleCause | None = None

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints. It has `trait` and `cause` only if they have a value."""
        return {k: v for k, v in asdict(self).items() if v or k not in ("trait", "cause")}


def default_matchers() -> list[Spec]:
    """One for each kind."""
    return [registry().defaults_for(kind)[0] for kind in registry().default_kinds()]


def matcher_for(sample: Sample, specs: Sequence[Spec], runners: Runners) -> Runner:
    """The first matcher, unless it refuses the sample's kind and a later one recognises it.

    A later matcher is started only then. If it cannot start, the first one's refusal stands.
    """
    first = runners[specs[0]]
    if len(specs) > 1 and (fits := first.extractor.is_of_kind(sample)) is not None and not fits:
        for spec in specs[1:]:
            try:
                if runners[spec].extractor.is_of_kind(sample):
                    return runners[spec]
            except MatcherError as error:
                sample.note(f"it was not tried with {spec.name}: {error}")
    return first


def assess_quality(
    sample: SampleLike, *, matchers: Iterable[str] = (), dpi: float | None = None
) -> SampleQuality:
    """Say what a sample is of, and how well it is likely to match. Nothing is stored.

    `matchers` are tried in order; by default, the default one of each kind. A bad sample is
    reported in `advice`. It raises `MatcherError` if the first matcher cannot start. Of a file
    that holds several samples it gives the poorest; `assess_samples` gives each.

        print(biofuse.assess_quality("finger.png").quality)
    """
    each = assess_samples(sample, matchers=matchers, dpi=dpi)
    return min(each, key=lambda one: (bool(one.kind), 100 if one.quality is None else one.quality))


def assess_samples(
    file: SampleLike,
    *,
    matchers: Iterable[str] = (),
    dpi: float | None = None,
    trait: str | None = None,
) -> list[SampleQuality]:
    """`assess_quality` for each sample that a file holds. `trait` is what the file is of."""
    specs = [Spec.parse(text) for text in matchers] or default_matchers()
    return [one.quality for one in assess_parts(file, specs, RUNNERS, dpi, trait)]


class Assessed(NamedTuple):
    quality: SampleQuality
    #: Absent for a sample that could not be read.
    sample: Sample | None = None
    runner: Runner | None = None
    extraction: Extraction | None = None


def assess_parts(
    file: SampleLike, specs: Sequence[Spec], runners: Runners, dpi: float | None, trait: str | None
) -> list[Assessed]:
    """What the readers say of the whole file is in the first sample's advice."""
    check_dpi(dpi)
    source = as_source(file)
    name = shown_as(file, source)
    try:
        whole = load(source, dpi)
    except SampleError as error:
        return [Assessed(SampleQuality(file=name, advice=str(error), cause=error.cause))]
    whole.name, whole.trait = name, trait
    contents = split(whole)
    found = [_assess(part.copy(), specs, runners) for part in contents.parts]
    found += [
        Assessed(SampleQuality(file=part, advice=str(error), cause=error.cause))
        for part, error in contents.failures
    ]
    first = found[0].quality
    advice = "; ".join(filter(None, [first.advice, *(note.reason for note in contents.notes)]))
    return [found[0]._replace(quality=replace(first, advice=advice or None)), *found[1:]]


def _assess(sample: Sample, specs: Sequence[Spec], runners: Runners) -> Assessed:
    named = registry().traits.of(sample.trait or "").kind
    fitting = [spec for spec in specs if registry().find(spec.name).kind == named]
    runner = matcher_for(sample, fitting or specs, runners)
    result = runner.extractor.extract(sample)
    quality = replace(_quality(sample, runner, result), trait=sample.trait)
    return Assessed(quality, sample, runner, result)


def _quality(loaded: Sample, runner: Runner, result: Extraction) -> SampleQuality:
    name = loaded.name
    if result.template is not None:
        advice = [result.quality.advice] if result.quality and result.quality.advice else []
        return SampleQuality(
            file=name,
            kind=runner.matcher.kind,
            quality=result.quality.value if result.quality else None,
            advice="; ".join([*advice, *result.notes]) or None,
        )
    refused = SampleQuality(file=name, advice=result.failure, cause=result.cause)
    if runner.extractor.is_of_kind(loaded):
        return replace(refused, kind=runner.matcher.kind, quality=0)
    return replace(refused, advice="; ".join([result.failure, *loaded.notes]))
