"""Bootstraps of 10 million comparisons among 3,000 people, against resampling the decisions."""

from __future__ import annotations

import resource
import sys
import time

import numpy as np

from biofuse import stats
from biofuse.arrays import Bools, Ints

PEOPLE, COMPARISONS, REPLICATES, BASELINE_REPLICATES = 3000, 10_000_000, 1000, 5


def baseline_seconds(wrong: Bools, probes: Ints, templates: Ints) -> dict[str, float]:
    """For all replicates, extrapolated from a few."""
    rng = np.random.default_rng(0)

    def weighted() -> float:
        weights = np.bincount(rng.integers(PEOPLE, size=PEOPLE), minlength=PEOPLE)
        each = weights[probes] * weights[templates]
        return float(each[wrong].sum() / each.sum())

    def drawn() -> float:
        return float(wrong[rng.integers(len(wrong), size=len(wrong))].mean())

    seconds = {}
    for name, replicate in (("drawing decisions", drawn), ("weighting decisions", weighted)):
        started = time.perf_counter()
        for _ in range(BASELINE_REPLICATES):
            replicate()
        seconds[name] = (time.perf_counter() - started) * REPLICATES / BASELINE_REPLICATES
    return seconds


def main() -> None:
    rng = np.random.default_rng(0)
    probes = rng.integers(PEOPLE, size=COMPARISONS, dtype=np.int32)
    templates = (probes + rng.integers(1, PEOPLE, size=COMPARISONS, dtype=np.int32)) % PEOPLE
    effect = rng.normal(0, 0.4, PEOPLE).astype(np.float32)
    wrong = effect[probes] + effect[templates] + rng.standard_normal(COMPARISONS, np.float32) > 2.7
    ours = {}
    for method in ("default", "person", "two-instance", "subsets", "iid"):
        started = time.perf_counter()
        stats.rate(
            stats.Decisions.by_pair(wrong, probes, templates), method=method, replicates=REPLICATES
        )
        ours[method] = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    baselines = baseline_seconds(wrong, probes, templates)
    columns = " | ".join(f"against {name} ({seconds:.0f} s)" for name, seconds in baselines.items())
    print(f"| interval | seconds, tallying included | {columns} |\n" + "|---" * 4 + "|")
    for method, seconds in ours.items():
        print(
            f"| {method} | {seconds:.2f} | "
            f"{' | '.join(f'{b / seconds:.0f}×' for b in baselines.values())} |"
        )
    print(f"\nPeak memory, the data included: {peak:.0f} MB")


if __name__ == "__main__":
    main()
