"""Whether synthetic distractors are as hard and as costly as real non-mates."""

from __future__ import annotations

import time

import numpy as np

from biofuse import Matcher
from biofuse_fingerprint.matching.refiner import Ridges
from biofuse_fingerprint.templates import split_native
from tools.benchmarks.speed.baseline import Scan
from tools.data.filled_galleries import Builder

_QUANTILES = (0.5, 0.99, 0.999, 0.9999)
_SHORTLIST = 24


def report_realism(builder: Builder, matcher: Matcher) -> None:
    """Each real probe against MINEX's enrolled prints and as many distractors, turn about."""
    screen = matcher.screen
    assert screen
    names = [name[2:] for name in builder.real if name.startswith("a/")]
    galleries = {
        "real non-mates": [builder.real[f"a/{name}"] for name in names],
        "synthetic": [
            split_native(builder.distractors.template(seed))[0] for seed in range(len(names))
        ],
    }
    scans = {kind: Scan(templates) for kind, templates in galleries.items()}
    packs = {
        kind: screen.pack([screen.sketch(matcher.load(template)) for template in templates])
        for kind, templates in galleries.items()
    }
    scores: dict[str, list[float]] = {kind: [] for kind in galleries}
    values: dict[str, list[float]] = {kind: [] for kind in galleries}
    seconds: dict[str, list[float]] = {kind: [] for kind in galleries}
    for mate, name in enumerate(names):
        probe = builder.real[f"b/{name}"]
        for kind in list(galleries)[:: 1 if mate % 2 else -1]:
            started = time.perf_counter()
            row = scans[kind].scores(probe)
            seconds[kind].append((time.perf_counter() - started) / len(names))
            scores[kind] += np.delete(row, mate).tolist()
            values[kind] += np.delete(
                screen.values(matcher.load(probe), packs[kind]), mate
            ).tolist()
    levels = " / ".join(f"{100 * share:g}" for share in _QUANTILES)
    print(f"| gallery | score percentiles {levels} | screen percentiles | time a score |")
    print("|---" * 4 + "|")
    for kind in galleries:
        tails = (
            " / ".join(f"{q:.1f}" for q in np.quantile(x[kind], _QUANTILES))
            for x in (scores, values)
        )
        print(
            f"| {kind} | {' | '.join(tails)} | {1e6 * np.mean(seconds[kind][20:]):.0f} µs |",
            flush=True,
        )


def report_refiner_realism(builder: Builder, matcher: Matcher) -> None:
    """The refiner's scores of the real non-mates and the distractors that the screen shortlists."""
    screen, refiner = matcher.screen, Ridges()
    assert screen
    names = [name[2:] for name in builder.real if name.startswith("a/")]
    galleries = {
        "real non-mates": [builder.enrolled[f"a/{name}"] for name in names],
        "synthetic": [builder.distractors.template(seed) for seed in range(len(names))],
    }
    levels = " / ".join(f"{100 * share:g}" for share in _QUANTILES[2:])
    print(
        f"\n| gallery | refiner percentiles {levels} of all pairs | highest |\n" + "|---" * 3 + "|"
    )
    for kind, stored in galleries.items():
        packed = screen.pack(
            [screen.sketch(matcher.load(split_native(data)[0])) for data in stored]
        )
        loaded, scores = [refiner.load(data) for data in stored], []
        for mate, name in enumerate(names):
            order = np.argsort(
                -np.asarray(screen.values(matcher.load(builder.real[f"b/{name}"]), packed))
            )
            probe = refiner.prepare(refiner.load(builder.enrolled[f"b/{name}"]))
            scores += [refiner.score(probe, loaded[at]) for at in order[order != mate][:_SHORTLIST]]
        ordered = np.sort(scores)[::-1]
        tail = " / ".join(f"{ordered[int((1 - q) * len(names) ** 2)]:.1f}" for q in _QUANTILES[2:])
        print(f"| {kind} | {tail} | {ordered[0]:.1f} |", flush=True)
