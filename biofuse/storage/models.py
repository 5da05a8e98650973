"""A modality's fitted model as JSON."""

from __future__ import annotations

import json
import zlib
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np

from biofuse.models.calibration import Forecast, GuideModel, ScoreModel
from biofuse.models.degenerate import DegenerateGroup
from biofuse.models.evidence import Combination
from biofuse.models.fit import Model
from biofuse.models.ratios import Line
from biofuse.models.tails import Tail

_CHECKSUM = ', "checksum": '


def to_json(model: Model) -> str:
    tails = [[sorted(names), tail.levels.round(4).tolist()] for names, tail in model.tails.items()]
    joint = model.joint and {**vars(model.joint), "tail": model.joint.tail.levels.round(4).tolist()}
    text = json.dumps({**vars(model), "tails": tails, "joint": joint}, default=asdict)[:-1]
    return f"{text}{_CHECKSUM}{zlib.crc32(text.encode())}}}"


@lru_cache(maxsize=64)
def from_json(text: str) -> Model:
    fields = json.loads(text)
    # A changed digit would move the threshold. A model of format 1 has no checksum.
    if "checksum" in fields and fields["checksum"] != zlib.crc32(
        text.rpartition(_CHECKSUM)[0].encode()
    ):
        raise json.JSONDecodeError("the checksum differs", "", 0)
    scores, screen, joint = fields["scores"], fields["screen"], fields.get("joint")
    return Model(
        ScoreModel(Line(**scores["ratio"]), _forecast(scores["mates"])),
        fields["error_rate"],
        fields["genuine_pairs"],
        fields["impostor_pairs"],
        {frozenset(names): Tail(np.array(levels)) for names, levels in fields["tails"]},
        screen and GuideModel(Line(**screen["ratio"]), _forecast(screen["forecast"])),
        fields["implausible_pairs"],
        joint
        and Combination(joint["weights"], Tail(np.array(joint["tail"])), joint["fpir_weight"]),
        tuple(
            DegenerateGroup(tuple(group["samples"]), group["mean"], group["spread"])
            for group in fields.get("degenerate", ())
        ),
        fields.get("distance", False),
        fields.get("contradicted", False),
    )


def _forecast(fields: dict[str, Any] | None) -> Forecast | None:
    return Forecast(Line(**fields["mean"]), fields["spread"]) if fields else None
