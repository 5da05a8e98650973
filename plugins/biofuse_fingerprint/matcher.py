"""What every matcher of minutiae has: kind, quality, the screen, pictures and standard records."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from biofuse import Matcher, Minutiae, Picture, Quality, Sample, SampleError
from biofuse_fingerprint import parameters, pictures, records, templates
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.matching.screen import MinutiaScreen
from biofuse_fingerprint.traits import KIND

if TYPE_CHECKING:
    from biofuse_fingerprint.images.quality import Appearance


class MinutiaeMatcher(Matcher):
    """A template has `minutiae`, and as `data` their encoding that `templates.decode` reads."""

    kind = KIND
    suffixes = templates.SUFFIXES

    def __init__(self) -> None:
        self.screen = MinutiaScreen()
        self._appearances: WeakKeyDictionary[Sample, Appearance] = WeakKeyDictionary()

    def is_of_kind(self, sample: Sample) -> bool | None:
        if scans.is_wsq(sample) or (image := scans.image_of(sample)) is None:
            return True
        from biofuse_fingerprint.images import quality  # It imports OpenCV.

        fits = quality.is_fingerprint(self._appearance(sample, *image), sample.rgb)
        return fits or self._is_misread(sample) or fits

    def assess_quality(self, sample: Sample, template: Any) -> Quality | None:
        if (image := scans.image_of(sample)) is None:
            return None
        from biofuse_fingerprint.images import quality

        seen = self._appearance(sample, *image)
        if seen.featureless:
            raise SampleError("too blurred to show any ridges; take it again")
        assessed = quality.quality(seen)
        # At the wrong resolution, which has its own note, the measures mean nothing.
        return None if assessed.advice and self._is_misread(sample) else assessed

    def _is_misread(self, sample: Sample) -> bool:
        """Whether it is a print at another resolution than the one that the user gave."""
        from biofuse_fingerprint.images import quality

        scan = scans.scan_of(sample)
        if scan.survey.dpi == scan.dpi or scan.grey.size > (
            parameters.MOST_SQUARE_INCHES * scan.survey.dpi**2
        ):
            return False
        seen = quality.appearance(scan.grey, scan.survey.dpi)
        return bool(quality.is_fingerprint(seen, sample.rgb))

    def _advice(self, sample: Sample) -> str:
        if (image := scans.image_of(sample)) is not None:
            from biofuse_fingerprint.images import quality

            seen = self._appearance(sample, *image)
            if not seen.featureless and (advice := quality.quality(seen).advice):
                return advice
        return "is it a fingerprint, is it blurred, and is --dpi right?"

    def _appearance(self, sample: Sample, grey: NDArray[np.uint8], dpi: float) -> Appearance:
        from biofuse_fingerprint.images import quality

        if sample not in self._appearances:
            self._appearances[sample] = quality.appearance(grey, dpi)
        return self._appearances[sample]

    def check_count(self, sample: Sample, minutiae: Minutiae) -> None:
        if (found := len(minutiae.types)) < parameters.FEWEST_MINUTIAE:
            raise SampleError(
                f"too few minutiae ({found}, and {parameters.FEWEST_MINUTIAE} are needed); "
                + self._advice(sample)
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
