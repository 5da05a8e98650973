"""Kind, quality and conflicts on the real sets: how often each is right, and what it costs."""

from __future__ import annotations

import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import numpy as np

from biofuse import Gallery, Matcher, Sample, workers
from biofuse.evaluation.diagnostics import fnmr_after_discarding
from biofuse_face.matcher import Face
from biofuse_sourceafis.matcher import SourceAfis
from tools.benchmarks import accuracy
from tools.data import corpora
from tools.data.datasets import data_folder

IMAGES = {
    "MINEX": "fingerprints/minex/*/*.png",
    "live scans": "fingerprints/[cf]*/*.tif",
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
            f"| {name} | {len(files)} | {of_kind(SourceAfis(), files)} "
            f"| {of_kind(Face(), files)} |",
            flush=True,
        )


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
            *((r.name, r.scores) for r in modality.refiners),
        ):
            genuine = table[1:, mates]
            known = np.isfinite(genuine + quality)
            for fmr in (1e-3, 1e-4):
                missed = genuine[known] <= np.nanquantile(table[1:, ~mates], 1 - fmr)
                before, after = fnmr_after_discarding(missed, quality[known], np.array([0, 0.2]))
                print(
                    f"| {name} | {title.partition('/')[2]} | {fmr:g} | {before:.1%} | {after:.1%} |"
                )


def report_cost() -> None:
    """Against extraction alone, which is less than the whole time from the image."""
    matchers: dict[str, Matcher] = {"MINEX": SourceAfis(), "LFW": Face()}
    for name, matcher in matchers.items():
        seconds = np.zeros(2)
        for number, file in enumerate(sorted(data_folder().glob(IMAGES[name]))[::12]):
            sample, started = Sample.read(file), time.perf_counter()
            template, extracted = matcher.extract(sample), time.perf_counter()
            matcher.is_of_kind(sample)
            matcher.assess_quality(sample, template)
            seconds += np.array([extracted - started, time.perf_counter() - extracted]) * (
                number > 10
            )
        print(f"\nOn {name}, kind and quality add {seconds[1] / seconds[0]:.1%} to extraction.")


def conflicts(scratch: Path, rounds: int) -> dict[str, Counter[str]]:
    """CrossMatch's people, each with three fingers and an LFW face, among 120 enrolled faces."""
    photos = [
        sorted(person.iterdir()) for person in sorted((data_folder() / "faces/lfw").iterdir())
    ]
    by_person: dict[str, list[list[Path]]] = {}
    for finger, scans in accuracy.fingers("CrossMatch").items():
        by_person.setdefault(finger[:3], []).append(scans)
    hands = list(by_person.values())

    def fingers(person: int, scan: int, first: int = 0) -> dict[str, Path]:
        return {
            f"finger_{n}": scans[scan] for n, scans in enumerate(hands[person][first : first + 3])
        }

    people = {
        str(n): {"face": photos[n][0]} | (fingers(n, 0) if n < len(hands) else {})
        for n in range(120)
    }
    outcomes: dict[str, Counter[str]] = {}
    with Gallery(scratch / "conflicts.db", create=True) as gallery:
        gallery.enroll(people)
        for number in range(rounds):
            member, scan = number % len(hands), 1 + number // len(hands) % 7
            # The fourth to sixth fingers are nobody's in this gallery.
            strange = next(
                f for n in range(1, 9) if len(f := fingers((member + n) % len(hands), scan, 3)) == 3
            )
            own, name = fingers(member, scan), str(member)
            answers = {
                "verify: own photo, a stranger's three fingers": gallery.verify(
                    name, strange | {"face": photos[member][number % 3]}
                ),
                "identify: one member's finger, another's face": gallery.identify(
                    {"finger_0": own["finger_0"], "face": photos[10 + number % 110][1 + number % 2]}
                ),
            }
            for title, answer in answers.items():
                outcomes.setdefault(title, Counter())[answer.cause or "match"] += 1
    return outcomes


@click.command(help=__doc__)
@click.option("--work", type=click.Path(path_type=Path), help="Keep the scores here for reuse.")
def main(work: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print("| attempt | outcomes |\n|---|---|")
        for title, counts in conflicts(Path(scratch), 63).items():
            print(
                f"| {title} | {', '.join(f'{n} {cause}' for cause, n in counts.most_common())} |",
                flush=True,
            )
        print()
        report_kinds()
        report_discarding(work or Path(scratch))
        report_cost()


if __name__ == "__main__":
    main()
