"""Wall-clock time from raw files, on a real gallery. No cache comes near it."""

from __future__ import annotations

import time
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import numpy as np

from biofuse import progress
from biofuse.contract.programs import private_folder
from biofuse.contract.sample import SampleSource, load
from biofuse.errors import SampleError
from biofuse.evaluation import parameters, sample_counts, trials
from biofuse.evaluation.corpus import TEMPLATE
from biofuse.evaluation.images import Images
from biofuse.evaluation.protocol import Attempts, Settings, Split
from biofuse.gallery import Gallery
from biofuse.search.options import Options


def measure(
    images: Images, split: Split, settings: Settings, methods: list[str], most_samples: int
) -> dict[str, Any]:
    """The first split is enrolled anew, and methods take turns on some of its attempts.

    The default takes a further turn for each smaller number of samples. The indexed methods run
    on a copy, which has the pivots and the training that their errors were measured with.
    """

    def files(sample: int, person: int) -> dict[str, SampleSource]:
        return {
            t: own[sample, person] for t, own in images.files.items() if (sample, person) in own
        }

    def listed(attempts: Attempts) -> list[tuple[str, dict[str, SampleSource]]]:
        return [(images.people[person], files(sample, person)) for sample, person in attempts]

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
            penetration=trials.budget(split, settings)
            if name in trials.indexed(settings)
            else None,
        )
        for name in methods
    }
    turns = [(name, most_samples) for name in methods]
    turns += [(trials.DEFAULT, count) for count in sample_counts.fewer_than(most_samples)]
    stages: dict[tuple[str, int], list[dict[str, float]]] = {turn: [] for turn in turns}
    scores: dict[tuple[str, int], list[float]] = {turn: [] for turn in turns}
    with ExitStack() as stack:
        scratch = stack.enter_context(private_folder())
        gallery = paper = stack.enter_context(Gallery(scratch / "default.db", create=True))
        started = time.perf_counter()
        gallery.enroll(
            enrolled,
            matchers=[f"{t}={runner.spec}" for t, runner in runners],
            dpi=images.dpi,
            check=False,
        )
        enrolling = time.perf_counter() - started
        if split.pivots:
            gallery.backup(scratch / "paper.db")
            paper = stack.enter_context(Gallery(scratch / "paper.db"))
            for _, runner in runners:
                paper._state.runners[runner.spec].fixed_pivots = split.pivots
            paper.calibrate(dict(listed(split.training)), dpi=images.dpi)
        if any(runner.matcher.calibration is None for _, runner in runners):
            gallery.calibrate(dict(listed(split.training)), dpi=images.dpi)
        with progress.bar("Timing", len(attempts), "attempts") as bar:
            for number, (_, samples) in enumerate([attempts[-1], *attempts]):
                order = rng.permutation(list(samples)).tolist()
                for at in np.roll(np.arange(len(turns)), number).tolist():
                    name, count = turns[at]
                    kept = {t: file for t, file in samples.items() if t in order[:count]}
                    own = paper if name.startswith("pi-") else gallery
                    answer = own.identify(kept, options[name], dpi=images.dpi)
                    # The first round pays for loading, which a running service does once.
                    if number and answer.stages:
                        stages[name, count].append(asdict(answer.stages))
                        scores[name, count].append(answer.penetration)
                bar.update(number > 0)
    whole = {name: stages[name, most_samples] for name in methods if stages[name, most_samples]}
    totals = {turn: [sum(row.values()) for row in rows] for turn, rows in stages.items() if rows}
    return {
        "attempts": len(attempts),
        "enroll_seconds": enrolling,
        "from_images": any(_is_image(file) for _, own in attempts for file in own.values()),
        "by_samples": {
            str(count): {"mean": float(np.mean(own)), "fastest": min(own), "slowest": max(own)}
            for (name, count), own in totals.items()
            if name == trials.DEFAULT
        },
        "seconds": {
            name: {stage: float(np.mean([row[stage] for row in rows])) for stage in rows[0]}
            for name, rows in whole.items()
        },
        "penetration": {name: float(np.mean(scores[name, most_samples])) for name in whole},
        "speed_up": {
            name: {
                "search": _speed_up(scan, rows, ("decoding", "extraction"), rng),
                "from_files": _speed_up(scan, rows, (), rng),
            }
            for name, rows in whole.items()
            if len(scan := whole.get(trials.EXHAUSTIVE, [])) == len(rows)
        },
    }


def _speed_up(
    scan: list[dict[str, float]],
    method: list[dict[str, float]],
    without: tuple[str, ...],
    rng: np.random.Generator,
) -> dict[str, float]:
    """The ratio of mean times, with an interval from resampling the attempts."""
    theirs, ours = (
        np.array([sum(t for stage, t in row.items() if stage not in without) for row in rows])
        for rows in (scan, method)
    )
    draws = rng.integers(len(ours), size=(parameters.TIMING_REPLICATES, len(ours)))
    low, high = np.quantile(theirs[draws].sum(axis=1) / ours[draws].sum(axis=1), [0.025, 0.975])
    return {"estimate": float(theirs.sum() / ours.sum()), "low": float(low), "high": float(high)}


def _is_image(source: SampleSource) -> bool:
    try:
        return load(source, None).grey().size > 0
    except SampleError:
        return False
