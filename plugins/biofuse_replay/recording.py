"""Looking up a recorded score."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

from biofuse import ScoreTable

PROBE, TEMPLATE = "probe", "template"


@dataclass(frozen=True)
class Key:
    """A probe and a template may share an id, so the role is part of the key."""

    role: str
    id: str


class _Lookup:
    def __init__(self, table: ScoreTable) -> None:
        self.rows = {id_: row for row, id_ in enumerate(table.probes.ids)}
        self.columns = {id_: column for column, id_ in enumerate(table.templates.ids)}
        self._matrix = table.matrix()

    def __call__(self, probe: str | None, template: str) -> float:
        if probe in self.rows and template in self.columns:
            return float(self._matrix[self.rows[probe], self.columns[template]])
        return math.nan


class Recording:
    """Scores between templates come from `gallery`, or else from second probes (§5.1.3)."""

    def __init__(self, scores: ScoreTable, gallery: ScoreTable | None = None) -> None:
        self._scores = _Lookup(scores)
        self._gallery = _Lookup(gallery) if gallery else None
        #: For each template, the probe of the same person that stands in for it in the index.
        self.stand_ins = {} if gallery else _stand_ins(scores)

    def has(self, key: Key) -> bool:
        return key.id in (self._scores.rows if key.role == PROBE else self._scores.columns)

    def score(self, probe: Key, template: Key) -> float:
        if probe.role == PROBE:
            return self._scores(probe.id, template.id) if template.role == TEMPLATE else math.nan
        if template.role == PROBE:
            return self._scores(template.id, probe.id)
        if self._gallery:
            return self._gallery(probe.id, template.id)
        return self._scores(self.stand_ins.get(template.id), probe.id)


def _stand_ins(scores: ScoreTable) -> dict[str, str]:
    templates = dict(zip(scores.templates.ids, scores.templates.people, strict=True))
    if scores.probes == scores.templates and len(set(templates.values())) < len(templates):
        return {id_: id_ for id_ in templates}
    counts = Counter(scores.probes.people)
    last = dict(zip(scores.probes.people, scores.probes.ids, strict=True))
    return {id_: last[person] for id_, person in templates.items() if counts[person] > 1}
