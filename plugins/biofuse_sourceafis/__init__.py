"""Fingerprints, by the real SourceAFIS for Java, with a refiner and readers of slaps and pages."""

import biofuse
from biofuse_sourceafis.matcher import SourceAfis
from biofuse_sourceafis.readers import Prints, Slaps
from biofuse_sourceafis.refiner import Ridges


@biofuse.hookimpl
def biofuse_matchers() -> list[type[biofuse.Matcher]]:
    return [SourceAfis, Ridges]


@biofuse.hookimpl
def biofuse_readers() -> list[type[biofuse.Reader]]:
    return [Slaps, Prints]
