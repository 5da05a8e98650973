"""Fingerprints, by the real SourceAFIS for Java."""

import biofuse
from biofuse_sourceafis.matcher import SourceAfis


@biofuse.hookimpl
def biofuse_matchers() -> list[type[biofuse.Matcher]]:
    return [SourceAfis]
