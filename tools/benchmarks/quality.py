"""Kind and quality on the real sets: how often each is right."""

from __future__ import annotations

import tempfile
from itertools import product
from pathlib import Path

import click
import numpy as np

from biofuse import Matcher, Sample, workers
from biofuse.arrays import Floats
from biofuse.evaluation.diagnostics import fnmr_after_discarding
from biofuse.evaluation.refiners import Refiner
from biofuse_face.matcher import Face
from biofuse_fingerprint.learned import Fingerprint
from tools.data import corpora
from tools.data.datasets import data_folder

IMAGES = {
    "MINEX": "fingerprints/minex/*/*.png",
    "live scans": "fingerprints/[cf]*/*_*.*",
    "not fingerprints": "fingerprints/not-fingerprints/*.png",
    "LFW": "faces/lfw/*/*.jpg",
    "ORL": "faces/orl/*/*.pgm",
}


def of_kind(matcher: Matcher, files: list[Path]) -> int:
    return sum(workers.POOL.map(lambda file: bool(matcher.is_of_kind(Sample.read(file))), files))


def report_kinds() -> None:
    print("| images | files | taken for a fingerprint | taken for a face |\n" + "|---" * 4 + "|")
    for name, pattern in IMAGES.items():
        files = sorted(data_folder().glob(pattern))
        print(
            f"| {name} | {len(files)} | {of_kind(Fingerprint(), files)} "
            f"| {of_kind(Face(), files)} |",
            flush=True,
        )


def _all_scores(refiner: Refiner) -> Floats:
    samples, people = refiner.templates.shape
    rows = [
        refiner.scores(probe, np.arange(people)) for probe in product(range(samples), range(people))
    ]
    return np.reshape(rows, (samples, people, people))


def report_discarding(work: Path) -> None:
    print("\n| set | score | FMR | FNMR | without the poorest 20% |\n" + "|---" * 5 + "|")
    for name in ("MINEX", "LFW"):
        (modality,) = corpora.corpus(name, work).modalities
        assert modality.quality is not None
        quality, mates = (
            np.minimum(modality.quality[1:], modality.quality[0]),
            np.eye(len(modality.quality[0]), dtype=bool),
        )
        for title, table in (
            (modality.name, modality.scores),
            *((r.name, _all_scores(r)) for r in modality.refiners),
        ):
            genuine = table[1:, mates]
            known = np.isfinite(genuine + quality)
            for fmr in (1e-3, 1e-4):
                missed = genuine[known] <= np.nanquantile(table[1:, ~mates], 1 - fmr)
                before, after = fnmr_after_discarding(missed, quality[known], np.array([0, 0.2]))
                print(
                    f"| {name} | {title.partition('/')[2]} | {fmr:g} | {before:.1%} | {after:.1%} |"
                )


@click.command(help=__doc__)
@click.option("--work", type=click.Path(path_type=Path), help="Keep the scores here for reuse.")
def main(work: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        report_kinds()
        report_discarding(work or Path(scratch))


if __name__ == "__main__":
    main()
