"""A gallery's record of each modality: its matcher, and what was learned about its scores."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from sqlite3 import Connection
from typing import Any

import numpy as np

from biofuse.engine.calibration import Forecast, GuideModel, ScoreModel
from biofuse.engine.ratios import Line
from biofuse.engine.tails import Tail
from biofuse.errors import MatcherError
from biofuse.matchers.registry import Spec
from biofuse.matchers.runner import Runner, Runners


@dataclass(frozen=True)
class Model:
    scores: ScoreModel
    error_rate: float
    genuine_pairs: int
    impostor_pairs: int
    #: This modality's own tail and, under several names, that of their fused sum.
    tails: dict[frozenset[str], Tail]
    screen: GuideModel | None = None
    #: Impostor pairs that score like mates, and were left out of the tail.
    implausible_pairs: int = 0

    def to_json(self) -> str:
        tails = [
            [sorted(names), tail.levels.round(4).tolist()] for names, tail in self.tails.items()
        ]
        return json.dumps({**vars(self), "tails": tails}, default=asdict)

    @classmethod
    def from_json(cls, text: str) -> Model:
        fields = json.loads(text)
        scores, screen = fields["scores"], fields["screen"]
        return cls(
            ScoreModel(Line(**scores["ratio"]), _forecast(scores["mates"])),
            fields["error_rate"],
            fields["genuine_pairs"],
            fields["impostor_pairs"],
            {frozenset(names): Tail(np.array(levels)) for names, levels in fields["tails"]},
            screen and GuideModel(Line(**screen["ratio"]), _forecast(screen["forecast"])),
            fields["implausible_pairs"],
        )


def _forecast(fields: dict[str, Any] | None) -> Forecast | None:
    return Forecast(Line(**fields["mean"]), fields["spread"]) if fields else None


@dataclass(frozen=True)
class Modality:
    id: int
    name: str
    trait: str
    kind: str
    spec: Spec
    version: str
    screen_version: str | None
    seconds_per_score: float | None
    model: Model | None
    stale: bool

    def runner(self, runners: Runners) -> Runner:
        runner = runners[self.spec]
        if runner.version != self.version:
            raise MatcherError(
                f"the {self.trait} templates were made by {self.spec.name} {self.version}, but "
                f"{runner.version} is installed; run `biofuse reextract` on the gallery"
            )
        return runner


def read_modalities(db: Connection) -> list[Modality]:
    rows = db.execute(
        """SELECT id, name, trait, kind, matcher, settings, version, screen_version,
                  seconds_per_score, model, stale
           FROM modalities WHERE replaces IS NULL ORDER BY id"""
    )
    return [
        Modality(
            id_,
            name,
            trait,
            kind,
            Spec(matcher, tuple(sorted(json.loads(settings).items()))),
            version,
            screen,
            cost,
            Model.from_json(model) if model else None,
            bool(stale),
        )
        for id_, name, trait, kind, matcher, settings, version, screen, cost, model, stale in rows
    ]


def modality_id(db: Connection, trait: str, runner: Runner) -> int:
    """Of this trait under this matcher, which is recorded if it is new."""
    key = (trait, runner.spec.name, runner.spec.settings_json)
    found = db.execute(
        """SELECT id FROM modalities
           WHERE trait = ? AND matcher = ? AND settings = ? AND replaces IS NULL""",
        key,
    ).fetchone()
    if found:
        return int(found[0])
    taken = {name for (name,) in db.execute("SELECT name FROM modalities")}
    plain = f"{trait}/{runner.spec.name}"
    names = [plain, *(f"{plain}#{number}" for number in range(2, len(taken) + 2))]
    return (
        db.execute(
            """INSERT INTO modalities (trait, matcher, settings, name, kind, version)
           VALUES (?, ?, ?, ?, ?, ?)""",
            (*key, next(n for n in names if n not in taken), runner.matcher.kind, runner.version),
        ).lastrowid
        or 0
    )
