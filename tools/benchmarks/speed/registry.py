"""The check at enrollment, an export's accuracy, and the cost of encryption."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageOps

from biofuse import Enrollment, Gallery, Sample
from biofuse.contract.pixels import IMAGE_SUFFIXES
from biofuse.matchers.registry import registry
from biofuse.samples.folders import list_samples
from biofuse.samples.synthetic import SyntheticFinger
from tools.benchmarks.outcomes import Outcomes
from tools.data import corpora, datasets
from tools.data.filled_galleries import Builder, command_cost

_FOLDER_SIZE = 1000


def _scans(name: str) -> dict[str, list[Path]]:
    folder, pattern, _ = corpora.SETS[name]
    found: dict[str, list[Path]] = {}
    for one in list_samples(
        datasets.data_folder() / folder, pattern, IMAGE_SUFFIXES, registry().traits
    ).samples:
        assert isinstance(one.sample, Path)
        found.setdefault(one.label.person, []).append(one.sample)
    return {person: files for person, files in found.items() if len(files) > 1}


def _flagged(report: Enrollment, people: set[str]) -> int:
    pairs = {(one.person, one.other) for one in report.suspects if one.cause == "duplicate"}
    return sum((f"again {person}", person) in pairs for person in people)


def second_scans(name: str, scratch: Path) -> str:
    """Each later scan of every finger or face is enrolled under a new name, in a run of its own."""
    scans, dpi, counts = _scans(name), corpora.SETS[name][2], Counter[str]()
    with Gallery(scratch / "first.db", create=True) as first:
        report = first.enroll({person: files[0] for person, files in scans.items()}, dpi=dpi)
        counts["wrong"] = len(report.suspects)
        for turn in range(1, min(map(len, scans.values()))):
            found = {
                p for p, own in scans.items() if first.identify(own[turn], dpi=dpi).person == p
            }
            again = {f"again {person}": files[turn] for person, files in scans.items()}
            with Gallery(shutil.copy(first.path, scratch / "copy.db")) as copy:
                report = copy.enroll(again, dpi=dpi)
            counts["found"] += len(found)
            counts["flagged"] += _flagged(report, found)
            counts["wrong"] += sum(one.person != f"again {one.other}" for one in report.suspects)
    (scratch / "first.db").unlink()
    with Gallery(scratch / "batch.db", create=True) as fresh:
        report = fresh.enroll({p: files[0] for p, files in scans.items()} | again, dpi=dpi)
        counts["wrong"] += sum(one.person != f"again {one.other}" for one in report.suspects)
    (scratch / "batch.db").unlink()
    return (
        f"| {name} | {counts['flagged']} of {counts['found']} "
        f"| {_flagged(report, found)} of {len(found)} | {counts['wrong']} |"
    )


def own_samples(scratch: Path) -> str:
    """MINEX's people with all their fingers and both cards, and then each with one mistake."""
    people: dict[str, dict[str, list[Path]]] = {}
    for finger, files in _scans("MINEX").items():
        people.setdefault(finger[:3], {})[finger[-2:]] = files
    names, lines = list(people), []
    with Gallery(scratch / "honest.db", create=True) as gallery:
        causes = Counter(one.cause for one in gallery.enroll(people).suspects)
        lines.append(f"{len(people)} people with 16 true prints: {dict(causes) or 'no suspect'}")
    with Gallery(scratch / "twice.db", create=True) as gallery:
        twice = {n: dict(zip(("02", "07"), people[n]["07"], strict=True)) for n in names}
        count = sum(one.cause == "same_finger" for one in gallery.enroll(twice).suspects)
        lines.append(f"One finger's two cards as both index fingers: {count} of {len(names)}")
    with Gallery(scratch / "joined.db", create=True) as gallery:
        gallery.enroll({name: {"07": people[name]["07"][0]} for name in names})
        others = {name: {"07": people[name]["08"][1]} for name in names}
        count = sum(one.cause == "mismatch" for one in gallery.enroll(others).suspects)
        lines.append(f"Another finger under an existing name and trait: {count} of {len(names)}")
    return "\n".join(lines)


def _thousand_prints(folder: Path, fingers: int) -> Path:
    """MINEX's first cards, the same mirrored, and synthetic prints. No finger is there twice."""
    real = sorted((datasets.data_folder() / "fingerprints/minex/a").iterdir())
    folder.mkdir()
    for number in range(_FOLDER_SIZE):
        if number < 2 * len(real):
            with Image.open(real[number % len(real)]) as file:
                image = ImageOps.mirror(file) if number >= len(real) else file.copy()
        else:
            image = Image.fromarray(SyntheticFinger(number).impression(0))
        name = f"{number // fingers}_{datasets.FOUR_FINGERS[number % fingers]}.png"
        image.save(folder / name, compress_level=1)
    return folder


def check_cost(scratch: Path, fingers: int) -> str:
    """The whole command, in a new process: without the check, with it, and without again."""
    folder, seconds = _thousand_prints(scratch / f"prints-{fingers}", fingers), []
    for turn, flags in enumerate((["--no-check"], [], ["--no-check"])):
        path = scratch / f"cost-{fingers}-{turn}.db"
        cost = command_cost("enroll", path, folder, "--pattern", "{person}_{trait}.png", *flags)
        seconds.append(cost.seconds)
    with Gallery(scratch / f"cost-{fingers}-1.db") as gallery:
        causes = Counter(entry.cause for entry in gallery.review.pending())
    without = (seconds[0] + seconds[2]) / 2
    return (
        f"| {_FOLDER_SIZE // fingers:,} × {fingers} | {without:.0f} s | {seconds[1]:.0f} s "
        f"| {seconds[1] / without - 1:+.0%} | {dict(causes) or 0} |"
    )


def exports(scratch: Path) -> str:
    split, lines = datasets.minex(scratch, four_fingers=False), []
    with Gallery(scratch / "source.db", create=True) as source:
        source.enroll(split.enroll, pattern=split.pattern, check=False)
        paths = {"the gallery itself": source.path}
        for standard in ("iso", "ansi"):
            source.export(scratch / standard, format=standard)
            with Gallery(scratch / f"{standard}.db", create=True) as new:
                new.enroll(scratch / standard / "manifest.csv", check=False)
                assert new.people() == source.people()
            paths[f"enrolled from {standard.upper()}"] = new.path
    for title, path in paths.items():
        with Gallery(path) as gallery:
            found = Outcomes(
                gallery.identify_all(split.probes, pattern=split.pattern), gallery.people()
            )
        lines.append(
            f"{title}: {len(found.identified)} of {len(found.members)}, {len(found.wrong)} wrong"
        )
    return "\n".join(lines)


def encryption(builder: Builder, people: int, scratch: Path) -> str:
    """The two galleries take turns, from templates, so that no time is extraction."""
    probes = [Sample(data) for name, data in builder.enrolled.items() if name.startswith("b/")]
    path, seconds = builder.gallery(people, 1)[0], np.zeros(2)
    with Gallery(path) as plain, Gallery(shutil.copy(path, scratch / "locked.db")) as locked:
        started = time.perf_counter()
        locked.encrypt("a key for this benchmark")
        encrypting = time.perf_counter() - started
        for gallery in (plain, locked):
            gallery.warm_up()
        for turn, probe in enumerate(probes):
            for side in (turn % 2, 1 - turn % 2):
                started = time.perf_counter()
                (plain, locked)[side].identify(probe)
                seconds[side] += (time.perf_counter() - started) * (turn >= 20)
    without, with_key = 1e3 * seconds / (len(probes) - 20)
    return (
        f"| {people:,} | {without:.1f} ms | {with_key:.1f} ms | {with_key / without - 1:+.1%} "
        f"| {encrypting:.1f} s |"
    )


PARTS = ("duplicates", "own", "cost", "export", "encryption")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--work", type=click.Path(path_type=Path), help="Keep large galleries here for reuse."
)
def main(parts: tuple[str, ...], work: Path | None) -> None:
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            if part == "duplicates":
                print(
                    "| set | flagged, of those identified | in one run with the first | wrongly |"
                )
                for data in (*corpora.FINGERPRINT_SETS, "LFW"):
                    print(second_scans(data, scratch), flush=True)
            elif part == "cost":
                print("| people × fingers | without the check | with it | more | suspects |")
                for fingers in (1, 4):
                    print(check_cost(scratch, fingers), flush=True)
            elif part == "encryption":
                print("| fingers | plain | encrypted | more | encrypting |")
                for people in (1000, 20_000):
                    print(
                        encryption(Builder((work or scratch).resolve()), people, scratch),
                        flush=True,
                    )
            else:
                print({"own": own_samples, "export": exports}[part](scratch), flush=True)


if __name__ == "__main__":
    main()
