"""What every matcher of minutiae has: kind, quality, pictures and standard records."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from biofuse import Matcher, Minutiae, Picture, Quality, Sample, SampleError
from biofuse_fingerprint import parameters, pictures, records, templates
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.traits import KIND


class MinutiaeMatcher(Matcher):
    """A template has `minutiae`, and as `data` their encoding that `templates.decode` reads."""

    kind = KIND
    suffixes = templates.SUFFIXES

    def is_of_kind(self, sample: Sample) -> bool | None:
        if scans.is_wsq(sample) or scans.image_of(sample) is None:
            return True
        fits = scans.scan_of(sample).shows_print(sample)
        return fits or _is_misread(sample) or fits

    def assess_quality(self, sample: Sample, template: Any) -> Quality | None:
        if scans.image_of(sample) is None:
            return None
        if (scan := scans.scan_of(sample)).appearance.featureless:
            raise SampleError("too blurred to show any ridges; take it again")
        # At the wrong resolution, which has its own note, the measures mean nothing.
        return None if scan.quality.advice and _is_misread(sample) else scan.quality

    def check_count(self, sample: Sample, minutiae: Minutiae) -> None:
        if (found := len(minutiae.types)) < parameters.FEWEST_MINUTIAE:
            scan = scans.scan_of(sample) if scans.image_of(sample) else None
            advice = scan and not scan.appearance.featureless and scan.quality.advice
            raise SampleError(
                f"too few minutiae ({found}, and {parameters.FEWEST_MINUTIAE} are needed); "
                + (advice or "is it a fingerprint, is it blurred, and is --dpi right?")
            )

    def export(self, template: Any, standard: str, trait: str) -> bytes | None:
        return records.minutiae_record(template.minutiae, standard, trait)

    def with_quality(self, record: bytes, standard: str, quality: int) -> bytes:
        is_record = record.startswith(templates.RECORD)
        return records.with_quality(record, standard, quality) if is_record else record

    def dump(self, template: Any) -> bytes:
        return template.data

    def picture(self, template: Any, sample: Sample | None) -> Picture | None:
        return pictures.picture(template.data if template else None, sample)

    def matched_marks(self, probe: Any, template: Any) -> list[tuple[int, int]]:
        return pictures.matched_marks(probe.data, template.data)


def _is_misread(sample: Sample) -> bool:
    """Whether it is a print at another resolution than the one that the user gave."""
    shown = (scan := scans.scan_of(sample)).survey.dpi
    fits = scan.grey.size <= parameters.MOST_SQUARE_INCHES * shown**2
    return shown != scan.dpi and fits and bool(replace(scan, dpi=shown).shows_print(sample))
