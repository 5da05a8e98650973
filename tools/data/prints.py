"""A print's templates under `sourceafis` and `ridges`, made without a gallery."""

from __future__ import annotations

from biofuse import Sample
from biofuse_fingerprint.matching.refiner import Ridges
from biofuse_fingerprint.matching.scorer import RidgeTemplate
from biofuse_sourceafis.matcher import SourceAfis


def refined(sample: Sample) -> RidgeTemplate:
    """SourceAFIS's minutiae with the ridge map."""
    return Ridges().extract_from(sample, SourceAfis().extract(sample).data)
