"""The `replay` matcher."""

from __future__ import annotations

import hashlib
import math
import time

import numpy as np

from biofuse import InputError, Matcher, Sample, SampleError, read_scores
from biofuse_replay.recording import PROBE, TEMPLATE, Key, Recording

# Recorded scores stand for a slow matcher's, so the search treats them as costly.
_NOMINAL_COST = 1e-3


class Replay(Matcher):
    """Scores from a file. Settings: scores, gallery, distance, missing, cost.

    A sample is a text file that says `probe ID` or `template ID`.
    """

    name = "replay"
    suffixes = (".id",)

    def __init__(
        self,
        scores: str = "",
        gallery: str = "",
        distance: str = "false",
        missing: str = "",
        cost: str = "0",
    ) -> None:
        if not scores:
            raise InputError("replay needs a file of scores: --matcher replay:scores=FILE")
        if distance.lower() not in ("true", "false"):
            raise InputError(f"replay's distance is true or false, not {distance!r}")
        self.distance = distance.lower() == "true"
        marker = float(missing) if missing else None
        tables = [read_scores(path, missing=marker) for path in (scores, gallery) if path]
        self._recording = Recording(*tables)
        self._delay = float(cost)
        self.cost = self._delay or _NOMINAL_COST
        contents = hashlib.sha256()
        for table in tables:
            contents.update(np.ascontiguousarray(table.values).data)
        self.version = contents.hexdigest()[:12]

    def extract(self, sample: Sample) -> Key:
        key = self.load(sample.data)
        if key.role not in (PROBE, TEMPLATE):
            raise SampleError("not `probe ID` or `template ID`; see `python -m biofuse_replay`")
        if not self._recording.has(key):
            raise SampleError(f"the scores have no {key.role} {key.id}")
        return key

    def score(self, probe: Key, template: Key) -> float:
        score = self._recording.score(probe, template)
        if self._delay and not math.isnan(score):
            time.sleep(self._delay)
        return score

    def dump(self, template: Key) -> bytes:
        return f"{template.role} {template.id}".encode()

    def load(self, data: bytes) -> Key:
        role, _, id_ = data.decode("utf-8-sig", "replace").strip().partition(" ")
        return Key(role.lower(), id_.strip())
