"""Telling what a file that names no trait is of, and how good a sample it is."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from biofuse.errors import MatcherError, SampleError
from biofuse.matchers.registry import Spec, registry
from biofuse.matchers.runner import Runner, Runners
from biofuse.samples.attempts import SampleLike, as_source
from biofuse.samples.names import FINGERPRINT
from biofuse.samples.sample import Sample, check_dpi, load

_RUNNERS = Runners()


@dataclass(frozen=True, kw_only=True)
class SampleQuality:
    file: str
    #: Such as "fingerprint" or "face"; None if no matcher takes it for one of its kind.
    kind: str | None = None
    #: From 0 to 100; 0 if it gives no template, and None if its matcher cannot tell.
    quality: int | None = None
    advice: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def default_matchers() -> list[Spec]:
    """One for each kind. Fingerprints come first, since they are told without a model."""
    kinds = {
        matcher.kind
        for matcher in registry().matchers.values()
        if matcher.default and not matcher.refines
    }
    ordered = sorted(kinds, key=lambda kind: (kind != FINGERPRINT, kind))
    return [registry().defaults_for(kind)[0] for kind in ordered]


def matcher_for(sample: Sample, specs: Sequence[Spec], runners: Runners) -> Runner:
    """The first matcher, unless it refuses the sample's kind and a later one recognises it.

    A later matcher is started only then. If it cannot start, the first one's refusal stands.
    """
    first = runners[specs[0]]
    if len(specs) > 1 and (fits := first.is_of_kind(sample)) is not None and not fits:
        for spec in specs[1:]:
            try:
                if runners[spec].is_of_kind(sample):
                    return runners[spec]
            except MatcherError as error:
                sample.note(f"it was not tried with {spec.name}: {error}")
    return first


def assess_quality(
    sample: SampleLike, *, matchers: Iterable[str] = (), dpi: float | None = None
) -> SampleQuality:
    """Say what a sample is of, and how well it is likely to match. Nothing is stored.

    `matchers` are tried in order; by default, the default one of each kind. A bad sample is
    reported in `advice`. It raises `MatcherError` if the first matcher cannot start.

        print(biofuse.assess_quality("finger.png").quality)
    """
    check_dpi(dpi)
    name = sample.name if isinstance(sample, Sample) else os.fspath(sample)
    try:
        loaded = load(as_source(sample), dpi)
    except SampleError as error:
        return SampleQuality(file=name, advice=str(error))
    specs = [Spec.parse(text) for text in matchers] or default_matchers()
    runner = matcher_for(loaded, specs, _RUNNERS)
    result = runner.extract(loaded)
    if result.template is not None:
        advice = [result.quality.advice] if result.quality and result.quality.advice else []
        return SampleQuality(
            file=name,
            kind=runner.matcher.kind,
            quality=result.quality.value if result.quality else None,
            advice="; ".join([*advice, *result.notes]) or None,
        )
    if runner.is_of_kind(loaded):
        return SampleQuality(file=name, kind=runner.matcher.kind, quality=0, advice=result.failure)
    return SampleQuality(file=name, advice="; ".join([result.failure, *loaded.notes]))
