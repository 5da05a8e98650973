"""Fingerprints, by the real SourceAFIS for Java, and a refiner for it."""

import biofuse
from biofuse_sourceafis.matcher import SourceAfis
from biofuse_sourceafis.refiner import Ridges


@biofuse.hookimpl
def biofuse_matchers() -> list[type[biofuse.Matcher]]:
    return [SourceAfis, Ridges]
