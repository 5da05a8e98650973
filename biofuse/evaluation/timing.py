"""Wall-clock time from raw files, on a real gallery. No cache comes near it."""

from __future__ import annotations

import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from biofuse import progress
from biofuse.evaluation import parameters, trials
from biofuse.evaluation.corpus import TEMPLATE
from biofuse.evaluation.images import Images
from biofuse.evaluation.protocol import Attempts, Settings, Split
from biofuse.gallery.api import Gallery
from biofuse.gallery.options import Options
from biofuse.samples.sample import SampleSource


def measure(images: Images, split: Split, settings: Settings, methods: list[str]) -> dict[str, Any]:
    """The first split is enrolled anew, and methods take turns on some of its attempts."""

    def files(sample: int, person: int) -> dict[str, SampleSource]:
        return {
            t: own[sample, person] for t, own in images.files.items() if (sample, person) in own
        }

    def listed(attempts: Attempts) -> list[tuple[str, dict[str, SampleSource]]]:
        pairs = zip(attempts.samples.tolist(), attempts.people.tolist(), strict=True)
        return [(images.people[person], files(sample, person)) for sample, person in pairs]

    enrolled = dict(listed(Attempts(np.full(len(split.enrolled), TEMPLATE), split.enrolled)))
    traits = {trait for samples in enrolled.values() for trait in samples}
    runners = [(trait, runner) for trait in sorted(traits) for runner in images.runners[trait]]
    rng = np.random.default_rng(split.seed)
    attempts = listed(split.members.thinned(parameters.TIMED_MEMBERS, rng)) + listed(
        split.strangers.thinned(parameters.TIMED_STRANGERS, rng)
    )
    options = {
        name: Options(
            method=name.removesuffix("-100"),
            fpir=settings.fpir,
            penetration=trials.budget(split, settings) if name in trials.INDEXED else None,
        )
        for name in methods
    }
    stages: dict[str, list[dict[str, float]]] = {name: [] for name in methods}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Gallery(Path(scratch) / "g.db", create=True) as gallery,
    ):
        started = time.perf_counter()
        gallery.enroll(
            enrolled,
            matchers=[f"{t}={runner.spec}" for t, runner in runners],
            dpi=images.dpi,
            check=False,
        )
        enrolling = time.perf_counter() - started
        if any(runner.matcher.calibration is None for _, runner in runners):
            gallery.calibrate(dict(listed(split.training)), dpi=images.dpi)
        with progress.bar("Timing", len(attempts), "attempts") as bar:
            for number, (_, samples) in enumerate([attempts[-1], *attempts]):
                for name in np.roll(methods, number).tolist():
                    answer = gallery.identify(samples, options[name], dpi=images.dpi)
                    # The first round pays for loading, which a running service does once.
                    if number and answer.stages:
                        stages[name].append(asdict(answer.stages))
                bar.update(number > 0)
    return {
        "attempts": len(attempts),
        "enroll_seconds": enrolling,
        "seconds": {
            name: {stage: float(np.mean([row[stage] for row in rows])) for stage in rows[0]}
            for name, rows in stages.items()
            if rows
        },
    }
