"""Fingers as traits, readers of slaps and pages, our own matcher, and a refiner for SourceAFIS."""

import biofuse
from biofuse_fingerprint.learned import Fingerprint
from biofuse_fingerprint.matching.refiner import Ridges
from biofuse_fingerprint.splitting.readers import Prints, Slaps
from biofuse_fingerprint.traits import TRAITS


@biofuse.hookimpl
def biofuse_traits() -> list[biofuse.Trait]:
    return TRAITS


@biofuse.hookimpl
def biofuse_matchers() -> list[type[biofuse.Matcher]]:
    return [Fingerprint, Ridges]


@biofuse.hookimpl
def biofuse_readers() -> list[type[biofuse.Reader]]:
    return [Slaps, Prints]
