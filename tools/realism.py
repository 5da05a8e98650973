"""Whether synthetic distractors are as hard and as costly as real non-mates."""

from __future__ import annotations

import time

import numpy as np

from biofuse import Matcher
from tools.baseline import Scan
from tools.filled_galleries import Builder

_QUANTILES = (0.5, 0.99, 0.999, 0.9999)


def report_realism(builder: Builder, matcher: Matcher) -> None:
    """Each real probe against MINEX's enrolled prints and as many distractors, turn about."""
    screen = matcher.screen
    assert screen
    names = [name[2:] for name in builder.real if name.startswith("a/")]
    galleries = {
        "real non-mates": [builder.real[f"a/{name}"] for name in names],
        "synthetic": [builder.distractors.template(seed) for seed in range(len(names))],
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
