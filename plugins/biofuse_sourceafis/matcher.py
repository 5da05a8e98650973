"""The `sourceafis` matcher."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import cbor2
import numpy as np
from numpy.typing import NDArray

from biofuse import Calibration, Matcher, Picture, Quality, Sample, SampleError
from biofuse_sourceafis import formats, jars, java, parameters, pictures, records
from biofuse_sourceafis.java import sourceafis
from biofuse_sourceafis.screen import MinutiaScreen
from biofuse_sourceafis.template import Template

if TYPE_CHECKING:
    from biofuse_sourceafis.quality import Appearance


class SourceAfis(Matcher):
    """Fingerprints, by SourceAFIS. Impostors score about 3, and 1 in 10,000 passes 35."""

    name = "sourceafis"
    version = jars.VERSION
    kind = "fingerprint"
    default = True
    suffixes = (*Matcher.suffixes, *formats.SUFFIXES)
    thread_safe = True
    # Fitted on NIST's MINEX inked cards, where one mate in five is too poor to match.
    calibration = Calibration(
        slope=0.235, intercept=-2.5, mate_mean=100, mate_spread=80, impostor_decay=4.2
    )

    def __init__(self) -> None:
        java.start()
        self.screen = MinutiaScreen()
        self._appearances: WeakKeyDictionary[Sample, Appearance] = WeakKeyDictionary()

    def is_of_kind(self, sample: Sample) -> bool | None:
        if formats.is_wsq(sample) or (image := formats.image_of(sample)) is None:
            return True
        from biofuse_sourceafis import quality  # It imports OpenCV.

        fits = quality.is_fingerprint(self._appearance(sample, *image), sample.rgb)
        return fits or self._is_misread(sample) or fits

    def assess_quality(self, sample: Sample, template: Template) -> Quality | None:
        if (image := formats.image_of(sample)) is None:
            return None
        from biofuse_sourceafis import quality

        seen = self._appearance(sample, *image)
        if seen.featureless:
            raise SampleError("too blurred to show any ridges; take it again")
        assessed = quality.quality(seen)
        # At the wrong resolution, which has its own note, the measures mean nothing.
        return None if assessed.advice and self._is_misread(sample) else assessed

    def _is_misread(self, sample: Sample) -> bool:
        """Whether it is a print at another resolution than the one that the user gave."""
        from biofuse_sourceafis import quality

        scan = formats.scan_of(sample)
        if scan.survey.dpi == scan.dpi or scan.grey.size > (
            parameters.MOST_SQUARE_INCHES * scan.survey.dpi**2
        ):
            return False
        seen = quality.appearance(scan.grey, scan.survey.dpi)
        return bool(quality.is_fingerprint(seen, sample.rgb))

    def _advice(self, sample: Sample) -> str:
        if (image := formats.image_of(sample)) is not None:
            from biofuse_sourceafis import quality

            seen = self._appearance(sample, *image)
            if not seen.featureless and (advice := quality.quality(seen).advice):
                return advice
        return "is it a fingerprint, is it blurred, and is --dpi right?"

    def _appearance(self, sample: Sample, grey: NDArray[np.uint8], dpi: float) -> Appearance:
        from biofuse_sourceafis import quality

        if sample not in self._appearances:
            self._appearances[sample] = quality.appearance(grey, dpi)
        return self._appearances[sample]

    def extract(self, sample: Sample) -> Template:
        data = formats.template_of(sample)
        found = len(cbor2.loads(data)["types"])
        if found < parameters.FEWEST_MINUTIAE:
            raise SampleError(
                f"too few minutiae ({found}, and {parameters.FEWEST_MINUTIAE} are needed); "
                + self._advice(sample)
            )
        return Template(data)

    def prepare(self, template: Template) -> Any:
        return sourceafis("FingerprintMatcher")(template.java).match

    def score(self, probe: Any, template: Template) -> float:
        return float(probe(template.java))

    def export(self, template: Template, standard: str, trait: str) -> bytes | None:
        return records.minutiae_record(template.data, standard, trait)

    def dump(self, template: Template) -> bytes:
        return template.data

    def load(self, data: bytes) -> Template:
        return Template(data)

    def mirror(self, template: Template) -> Template:
        return template.mirrored()

    def picture(self, template: Template | None, sample: Sample | None) -> Picture | None:
        return pictures.picture(template.data if template else None, sample)

    def matched_marks(self, probe: Template, template: Template) -> list[tuple[int, int]]:
        return pictures.matched_marks(probe.data, template.data)
