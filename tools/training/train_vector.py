"""Choose the fingerprint vector's harmonics, on the prints that the extractor was trained on."""

from __future__ import annotations

from pathlib import Path

import click
import numpy as np
from sklearn.preprocessing import PolynomialFeatures

from biofuse import Minutiae, Sample, workers
from biofuse.arrays import Floats
from biofuse_fingerprint import geometry
from biofuse_fingerprint.images.network import Features
from biofuse_fingerprint.matching import vector
from tools.data.datasets import data_folder
from tools.training.labelling import FILES


def fit(prints: list[Minutiae], fingers: list[str]) -> vector.Model:
    """A mirror image counts as another finger."""
    found = np.array([vector.harmonics(m) for m in (*prints, *map(geometry.mirrored, prints))])
    names = np.array([*fingers, *(f"{finger} mirrored" for finger in fingers)])
    total = found[:, vector.TOTAL, None]
    mean = found.sum(axis=0) / total.sum()
    standard = (found - total * mean) / np.sqrt(total)
    spread = standard.std(axis=0)
    alive = spread > 0.01 * np.median(spread)
    standard /= np.where(alive, spread, np.inf)
    order = np.argsort(names, kind="stable")
    mated = names[order[1:]] == names[order[:-1]]
    shared = (standard[order[1:][mated]] * standard[order[:-1][mated]]).mean(axis=0)
    # So few fingers measure that roughly, so it is smoothed over like harmonics.
    waves = np.c_[vector.ORDERS[:, :3], np.abs(vector.ORDERS[:, 1])][alive] / 10
    terms = PolynomialFeatures(5).fit_transform(waves)
    smooth = terms @ np.linalg.lstsq(terms, shared[alive])[0]
    chosen = np.sort(np.flatnonzero(alive)[np.argsort(-smooth, kind="stable")[: vector.LENGTH]])
    return vector.Model(chosen, mean[chosen])


def mates(model: vector.Model, prints: list[Minutiae], fingers: list[str]) -> tuple[Floats, Floats]:
    """Each mate's likeness in deviations of its probe's impostors, and the share ahead of it."""
    signs = np.sign(model(np.array([vector.harmonics(one) for one in prints])))
    likeness, same = signs @ signs.T, np.equal.outer(fingers, fingers)
    impostors = np.where(same, np.nan, likeness)
    probes, theirs = np.nonzero(same & ~np.eye(len(same), dtype=bool))
    own = likeness[probes, theirs]
    usual, spread = np.nanmean(impostors, axis=1)[probes], np.nanstd(impostors, axis=1)[probes]
    return (own - usual) / spread, (impostors[probes] >= own[:, None]).mean(axis=1)


def extracted(*patterns: str) -> tuple[list[Minutiae], list[str]]:
    root = data_folder() / "fingerprints"
    paths = [path for pattern in patterns for path in sorted(root.glob(pattern))]

    def extract(path: Path) -> Minutiae:
        dpi = 569 if path.parent.name == "fvc2002-db2-b" else 500
        return Features.of(Sample.read(path).grey(), dpi).minutiae()

    fingers = [p.stem if len(p.parent.name) == 1 else p.parent.name + p.stem[:-2] for p in paths]
    return list(workers.POOL.map(extract, paths)), fingers


@click.command(help=__doc__)
@click.option("--write", is_flag=True, help="Replace the plugin's model. Raise its version too.")
def main(write: bool) -> None:
    model = fit(*extracted(*FILES))
    print(
        "| held-out prints | mates' deviations | in the best 0.2% | 1% | 5% |\n" + "|---" * 5 + "|"
    )
    for pattern in ("minex/*/??[02468]_*.png", "fvc2002-db2-b/*_?.*", "fvc2004-db2-b/*_?.*"):
        prints, fingers = extracted(pattern)
        deviations, ahead = mates(model, prints, fingers)
        shares = " | ".join(f"{np.mean(ahead <= share):.1%}" for share in (0.002, 0.01, 0.05))
        name = pattern.partition("/")[0]
        print(f"| {name} | {deviations.mean():.1f} ± {deviations.std():.1f} | {shares} |")
    if write:
        np.savez(str(vector.MODEL_FILE), chosen=model.chosen, mean=model.mean)


if __name__ == "__main__":
    main()
