"""After a refusal: whether the samples would match if their scanner had mirrored them."""

from __future__ import annotations

from biofuse.matchers.extraction import Extraction
from biofuse.search.pairing import Pairs
from biofuse.search.probe import ProbeSample

MIRRORED = (
    "its mirror image would match; if the scanner mirrors its images, flip them and try again"
)


def mirrored(compared: Pairs) -> Pairs:
    """Only of samples with a quality, since minutiae records do not come from a scanner."""
    mirrors: dict[ProbeSample, ProbeSample] = {}
    pairs = []
    for sample, modality in compared:
        if modality.runner.mirrors and sample.quality is not None:
            mirror = mirrors.setdefault(sample, ProbeSample(sample.trait, sample.name))
            if modality.spec not in mirror.extractions:
                template = modality.runner.mirror(sample.template(modality.spec) or b"")
                mirror.extractions[modality.spec] = Extraction(template)
            pairs.append((mirror, modality))
    return pairs
