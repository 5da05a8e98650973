"""Whether synthetic distractors are as hard and as costly as real non-mates."""

from __future__ import annotations

import time

import numpy as np

from biofuse import Matcher
from tools.data.filled_galleries import Builder

_QUANTILES = (0.5, 0.99, 0.999, 0.9999)


def report_realism(builder: Builder, matcher: Matcher) -> None:
    """Every fourth real probe against MINEX's enrolled prints, and against as many distractors."""
    screen = matcher.screen
    assert screen
    names = [name[2:] for name in builder.enrolled if name.startswith("a/")]
    galleries = {
        "real non-mates": [builder.enrolled[f"a/{name}"] for name in names],
        "synthetic": [builder.distractors.template(seed) for seed in range(len(names))],
    }
    levels = " / ".join(f"{100 * share:g}" for share in _QUANTILES)
    print(f"| gallery | score percentiles {levels} | screen percentiles | time a score |")
    print("|---" * 4 + "|")
    for kind, stored in galleries.items():
        loaded = [matcher.load(data) for data in stored]
        packed = screen.pack([screen.sketch(template) for template in loaded])
        scores, values, seconds = [], [], []
        for mate, name in list(enumerate(names))[::4]:
            probe = matcher.load(builder.enrolled[f"b/{name}"])
            prepared, started = matcher.prepare(probe), time.perf_counter()
            scores.append(np.delete(matcher.score_many(prepared, loaded), mate))
            seconds.append((time.perf_counter() - started) / len(names))
            values.append(np.delete(screen.values(probe, packed), mate))
        tails = (
            " / ".join(f"{q:.1f}" for q in np.quantile(x, _QUANTILES)) for x in (scores, values)
        )
        print(f"| {kind} | {' | '.join(tails)} | {1e6 * np.median(seconds):.0f} µs |", flush=True)
