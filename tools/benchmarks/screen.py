"""How well the minutia screen ranks mates on each sensor. Its constants were tuned on MINEX."""

from __future__ import annotations

import numpy as np

from biofuse import Sample, workers
from biofuse.arrays import Floats
from biofuse_sourceafis.matcher import SourceAfis
from tools.data.datasets import data_folder

SETS = {
    "MINEX": ("minex/*/*.png", 500),
    "CrossMatch": ("crossmatch/*.tif", 500),
    "FVC2002 DB1": ("fvc2002-db1-b/*.tif", 500),
    "FVC2002 DB2": ("fvc2002-db2-b/*.tif", 569),
}


def shares_ahead(name: str) -> Floats:
    """For each mate that SourceAFIS scores 40 or more, the share of impostors screened above it."""
    pattern, dpi = SETS[name]
    files = sorted((data_folder() / "fingerprints").glob(pattern))
    fingers = np.array([f.stem if name == "MINEX" else f.stem.rpartition("_")[0] for f in files])
    matcher = SourceAfis()
    screen = matcher.screen
    assert screen
    templates = list(workers.POOL.map(lambda f: matcher.extract(Sample.read(f, dpi=dpi)), files))
    packed = screen.pack([screen.sketch(template) for template in templates])
    shares = []
    for at, template in enumerate(templates):
        values, probe = np.asarray(screen.values(template, packed)), matcher.prepare(template)
        for mate in np.flatnonzero(fingers == fingers[at]):
            if mate != at and matcher.score(probe, templates[mate]) >= 40:
                shares.append(np.mean(values[fingers != fingers[at]] > values[mate]))
    return np.array(shares)


def main() -> None:
    print(
        "| set | mates | above every impostor | in the top 1% | in the top 5% |\n"
        + "|---" * 5
        + "|"
    )
    for name in SETS:
        shares = shares_ahead(name)
        cells = " | ".join(f"{np.mean(shares <= top):.1%}" for top in (0, 0.01, 0.05))
        print(f"| {name} | {len(shares):,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
