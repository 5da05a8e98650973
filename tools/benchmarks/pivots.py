"""Whether choosing pivots beats drawing them, under the whitened pseudo-score."""

from __future__ import annotations

import numpy as np

from biofuse import read_scores
from biofuse.arrays import Floats, Ints
from biofuse.models.pivot_choice import pivot_count
from biofuse.models.ratios import Line
from biofuse.paper.pivots import PivotIndex
from biofuse.paper.pseudo import WhitenedCosine
from tools.data.datasets import data_folder

DRAWS = 10


def drawn(between: Floats, count: int, rng: np.random.Generator) -> Ints:
    return rng.choice(len(between), count, replace=False)


def farthest_first(between: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Each is the template least like any pivot so far. It costs no score beyond the index's."""
    rows = [int(rng.integers(len(between)))]
    while len(rows) < count:
        rows.append(int(between[rows].max(axis=0).argmin()))
    return np.array(rows)


def penetrations(between: Floats, probes: Floats, mates: Ints, rows: Ints) -> Floats:
    """At which each probe's mate is reached, pivots included."""
    guide = PivotIndex(rows, between[rows].T, Line(1.0, 0.0)).guide(WhitenedCosine)
    distances = np.array([guide.distances(scores[rows]) for scores in probes])
    ahead = (distances <= distances[np.arange(len(mates)), mates, None]).sum(axis=1)
    return (len(rows) + ahead) / len(between)


def main() -> None:
    with np.load(data_folder() / "faces/lfw-sface.npz") as file:
        vectors = file["embedding"].astype(np.float32)
        _, first, person = np.unique(file["person"], return_index=True, return_inverse=True)
    rest = np.setdiff1d(np.arange(len(vectors)), first)
    among, against = (
        read_scores(data_folder() / f"scores/minex-sourceafis/{side}-vs-gallery.csv")
        for side in ("gallery", "probe")
    )
    rows = [against.probes.ids.index(id_) for id_ in against.templates.ids]
    sets = {
        "LFW": (vectors[first] @ vectors[first].T, vectors[rest] @ vectors[first].T, person[rest]),
        "MINEX": (among.matrix(), against.matrix()[rows], np.arange(len(rows))),
    }
    print("| data | pivots | mean penetration at the mate | mates past 7.5% |\n" + "|---" * 4 + "|")
    for name, (between, probes, mates) in sets.items():
        for title, choose in (("random", drawn), ("farthest first", farthest_first)):
            pivots = [
                choose(between, pivot_count(len(between)), np.random.default_rng(n))
                for n in range(DRAWS)
            ]
            reached = np.array([penetrations(between, probes, mates, own) for own in pivots])
            missed = f"{np.mean(reached > 0.075):.2%}" if reached.min() < 0.075 else "-"
            print(f"| {name} | {title} | {reached.mean():.1%} | {missed} |")


if __name__ == "__main__":
    main()
