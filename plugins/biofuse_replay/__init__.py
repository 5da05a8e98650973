"""Precomputed scores, served as a matcher would serve them."""

import biofuse
from biofuse_replay.matcher import Replay


@biofuse.hookimpl
def biofuse_matchers() -> list[type[biofuse.Matcher]]:
    return [Replay]
