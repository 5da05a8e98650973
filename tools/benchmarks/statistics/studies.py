"""Simulated coverage of the FNMR at a fixed FMR, and the size of the tests between groups.

Every score is normal with a variance of 1, of which each of its people accounts for `effect`.
"""

from __future__ import annotations

from itertools import product

import click
import numpy as np
from scipy import special

from biofuse import stats

PROBES, MATE_MEAN = 4, 3.5


def scores(people: int, effect: float, rng: np.random.Generator) -> stats.Scores:
    """Those who are most like others are also least like themselves."""
    own = effect**0.5 * rng.normal(size=people)
    _, probes, templates = np.indices((PROBES, people, people)).reshape(3, -1)
    shared = own[probes] + own[templates]
    values = np.where(probes == templates, MATE_MEAN - shared / 2**0.5, shared)
    values += (1 - 2 * effect) ** 0.5 * rng.normal(size=len(values))
    return stats.Scores.by_people(values, probes, templates)


def coverage(people: int, fmr: float, effect: float, runs: int) -> tuple[float, float]:
    """Of `at_fmr`, and of the default interval at the same threshold."""
    rng, true = np.random.default_rng(people), special.ndtr(-special.ndtri(fmr) - MATE_MEAN)
    hits = []
    for _ in range(runs):
        point = stats.at_fmr(drawn := scores(people, effect, rng), fmr)
        fixed = stats.rate(drawn.false_non_matches(point.threshold))
        hits.append([rate.low <= true <= rate.high for rate in (point.fnmr, fixed)])
    ours, plain = np.mean(hits, axis=0)
    return float(ours), float(plain)


def rejections(size: int, count: int, effect: float, runs: int) -> list[float]:
    """Of FMR and FNMR at 5%, among `count` equal groups, at a threshold that was estimated."""
    rng, p_values = np.random.default_rng(size), []
    groups = {person: str(person % count) for person in range(size * count)}
    for _ in range(runs):
        drawn = scores(size * count, effect, rng)
        found = stats.by_group(drawn, groups, float(np.quantile(drawn.impostor, 0.99)), rng=rng)
        p_values.append(list(found.p_values.values()))
    return np.mean(np.array(p_values) <= 0.05, axis=0).tolist()


@click.command(help=__doc__)
@click.option("--runs", default=500, show_default=True, help="Data sets for each cell.")
def main(runs: int) -> None:
    print("| people | FMR | person effect | `--fmr` | as if the threshold were given |")
    print("|---" * 5 + "|")
    for people, fmr, effect in product((30, 120), (0.01, 0.001), (0, 0.25)):
        ours, plain = coverage(people, fmr, effect, runs)
        print(f"| {people} | {fmr} | {effect} | {100 * ours:.1f} | {100 * plain:.1f} |", flush=True)
    print("\n| groups | people in each | person effect | FMR | FNMR |\n" + "|---" * 5 + "|")
    for count, size, effect in product((2, 3), (20, 50), (0, 0.25)):
        shares = " | ".join(f"{100 * one:.1f}" for one in rejections(size, count, effect, runs))
        print(f"| {count} | {size} | {effect} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
