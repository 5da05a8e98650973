"""The `fingerprint` matcher: our extractor, vector, screen and scorer."""

from __future__ import annotations

from biofuse import Calibration, Sample, SampleError, VectorSpace
from biofuse_fingerprint import geometry, parameters, templates
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.java import importing
from biofuse_fingerprint.matcher import MinutiaeMatcher
from biofuse_fingerprint.matching.evidence import PreparedPrint
from biofuse_fingerprint.matching.scorer import RidgeTemplate, Scorer
from biofuse_fingerprint.matching.screen import MinutiaScreen, tables_of
from biofuse_fingerprint.matching.vector import LENGTH, Singles, model


class Fingerprint(MinutiaeMatcher):
    """Fingerprints, by a small network's minutiae and ridges. A score is about −ln FMR."""

    name = "fingerprint"
    version = "1"
    default = True
    replaces = ("sourceafis", "ridges")
    thread_safe = True
    # From what `python -m tools.training.train_scorer fingerprint` prints. MINEX's impostors
    # have a decay of 0.9; this one allows for look-alikes, and for a hand's fingers being alike.
    calibration = Calibration(
        slope=1, intercept=-3.5, mate_mean=50, mate_spread=20, impostor_decay=1.25, miss_rate=0.005
    )

    # From what `python -m tools.training.train_vector` prints, less the unidentifiable mates.
    vector_space = VectorSpace(length=LENGTH, mate_mean=10, mate_spread=3.8, whitened=True)

    def __init__(self) -> None:
        self.screen = MinutiaScreen()
        self._scorer = Scorer(self.name, parameters.PROMISING_SCORE)

    def extract(self, sample: Sample) -> RidgeTemplate:
        if scans.image_of(sample) is None:
            data, minutiae = importing.minutiae_of(sample)  # A standard record starts Java.
            self.check_count(sample, minutiae)
            return RidgeTemplate(sample.data if sample.data.startswith(templates.NATIVE) else data)
        scan = scans.scan_of(sample)
        if remark := scan.remark:
            sample.note(remark)
        self.check_count(sample, minutiae := scan.features.minutiae())
        if scan.features.darkness < parameters.LEAST_DARKNESS:
            raise SampleError(
                "too faint to be told from what an earlier finger has left on the scanner; "
                "take it again"
            )
        if scan.features.repetition > parameters.TEXTURE:
            raise SampleError("its pattern repeats itself, as a cloth's does and no finger's")
        encoded, ridges = templates.encode(minutiae), scan.features.ridge_map()
        return RidgeTemplate(templates.with_ridges(encoded, ridges, dpi_is_known=scan.dpi_is_known))

    def prepare(self, template: RidgeTemplate) -> PreparedPrint:
        return PreparedPrint(template.print, tables_of(template))

    def vector(self, template: RidgeTemplate) -> Singles:
        return model().vector(template.indexed)

    def probe_vector(self, template: RidgeTemplate) -> Singles:
        return model().for_probe(self.vector(template))

    def score(self, probe: PreparedPrint, template: RidgeTemplate) -> float:
        score = self._scorer.score_at_any_scale(probe, template.print)
        knee, slope = parameters.LOW_SCORES
        return max(score, knee + slope * (score - knee))

    def load(self, data: bytes) -> RidgeTemplate:
        return RidgeTemplate(data)

    def mirror(self, template: RidgeTemplate) -> RidgeTemplate:
        """Of the minutiae alone."""
        return RidgeTemplate(templates.encode(geometry.mirrored(template.minutiae)))
