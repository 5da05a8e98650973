"""A matcher's starting calibration, from labelled samples."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np

from biofuse import progress, workers
from biofuse.arrays import Floats
from biofuse.contract.matcher import Calibration
from biofuse.contract.sample import load
from biofuse.errors import InputError, MatcherError, SampleError
from biofuse.matchers import parameters
from biofuse.matchers.conformance import choose_samples
from biofuse.matchers.registry import Spec, registry
from biofuse.matchers.runner import Runner
from biofuse.models.parameters import FEWEST_GENUINE
from biofuse.models.ratios import fit_ratio
from biofuse.samples.delimited import Frame
from biofuse.samples.folders import LabelledSample, list_samples


def fit_calibration(
    name: str,
    folder: str | os.PathLike[str] | Frame,
    *,
    pattern: str | None = None,
    dpi: float | None = None,
) -> Calibration:
    """What a matcher's scores mean, from a folder with two samples of at least five people.

    Set it as the matcher's `calibration`. With 30 people it also states the impostors' tail.
    """
    runner = Runner(Spec.parse(name))
    suffixes = {suffix.lower() for suffix in runner.matcher.suffixes}
    listed = list_samples(folder, pattern, suffixes, registry().traits).samples
    most = parameters.CALIBRATED_IN_BULK if runner.batches else parameters.CALIBRATED_SINGLY
    genuine, impostor, people = _scores(runner, choose_samples(listed, runner, most), dpi)
    if len(genuine) < FEWEST_GENUINE or not len(impostor):
        raise InputError(
            f"{name} scored {len(genuine)} pairs of mates, and a calibration takes "
            f"{FEWEST_GENUINE}, of several people; check --pattern, and `biofuse plugins check`"
        )
    line, sign = fit_ratio(genuine, impostor), runner.sign
    if line.slope <= 0:
        raise MatcherError(f"{name} does not score mates above impostors; check its `distance`")
    ordered, decay = np.sort(impostor)[::-1], 0.0
    if people >= parameters.PEOPLE_FOR_TAIL:
        top = max(parameters.TOP_FOR_TAIL, len(ordered) // 200)
        # The mean excess, plus two standard errors, since too small a value lets strangers in.
        decay = float(ordered[:top].mean() - ordered[top]) * (1 + 2 * top**-0.5)
    values = {
        "slope": sign * line.slope,
        "intercept": line.intercept,
        "mate_mean": sign * genuine.mean(),
        "mate_spread": genuine.std(),
        "impostor_decay": decay,
        "miss_rate": (1 + np.sum(genuine <= ordered[len(ordered) // 100])) / (1 + len(genuine)),
    }
    return Calibration(**{key: float(f"{value:.5g}") for key, value in values.items()})


def _scores(
    runner: Runner, samples: Sequence[LabelledSample], dpi: float | None
) -> tuple[Floats, Floats, int]:
    """Of mates and of impostors, each pair once, and how many people they are of."""
    futures = []
    for one in samples:
        try:
            futures.append((one.label, [runner.submit(load(one.sample, dpi))]))
        except SampleError:
            continue
    kept = [(label, own.template) for label, (own,) in workers.in_order(futures) if own.template]
    templates = [runner.load(data) for _, data in kept]
    table = np.full((len(kept), len(kept)), np.nan)
    with progress.bar("Scoring", len(kept), "samples") as bar:
        for at, template in enumerate(templates):
            table[at, :at] = runner.scores(
                runner.prepare(template), runner.batch(templates[:at])
            ).values
            bar.update()
    people, traits = (
        np.array([getattr(label, part) or "" for label, _ in kept]) for part in ("person", "trait")
    )
    same, scored = people[:, None] == people, np.isfinite(table)
    mates = scored & same & (traits[:, None] == traits)
    return table[mates], table[scored & ~same], len(set(people.tolist()))
