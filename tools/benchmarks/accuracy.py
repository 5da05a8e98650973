"""SourceAFIS alone against the default, from images, on every fingerprint set."""

from __future__ import annotations

import io
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
from PIL import Image

from biofuse import Gallery, Identification, Sample
from tools.benchmarks.outcomes import interval
from tools.data import corpora, datasets

CHOICES = {"SourceAFIS alone": ["sourceafis"], "default": []}
Files = dict[str, list[Path]]


@dataclass(frozen=True)
class Run:
    """Each probe's answer, labelled with its true finger."""

    answers: list[Identification]
    seconds: list[float]
    enrolled: set[str]
    enroll_seconds: float

    def cells(self, chosen: Callable[[str], bool] = lambda _: True) -> str:
        own = [answer for answer in self.answers if chosen(answer.probe)]
        members = [answer for answer in own if answer.probe in self.enrolled]
        people = [answer.probe[:3] for answer in members]
        found = np.array([answer.person == answer.probe for answer in members])
        first = np.array(
            [bool(a.candidates) and a.candidates[0].person == a.probe for a in members]
        )
        wrong = sum(answer.person not in (None, answer.probe) for answer in own)
        rates = f"{interval(found, people)} | {interval(first, people)}"
        return f"{found.sum()} of {len(members)} | {rates} | {wrong} of {len(own)}"


def fingers(name: str) -> Files:
    """Each finger's scans, in order."""
    found: Files = {}
    for file in sorted((datasets.data_folder() / corpora.SETS[name][0]).glob("*.tif")):
        found.setdefault(file.stem.rpartition("_")[0], []).append(file)
    return found


def compare(
    scratch: Path, enroll: Files, probes: list[tuple[str, list[Path]]], dpi: float | None
) -> dict[str, Run]:
    """The two galleries take turns on each probe, so that their times compare."""
    runs, galleries = {}, {}
    for title, matchers in CHOICES.items():
        galleries[title] = gallery = Gallery(
            Path(tempfile.mkdtemp(dir=scratch)) / "g.db", create=True
        )
        started = time.perf_counter()
        gallery.enroll(
            {finger: list(files) for finger, files in enroll.items()},
            matchers=matchers,
            dpi=dpi,
            check=False,
        )
        runs[title] = Run([], [], set(enroll), time.perf_counter() - started)
        gallery.warm_up()
    for number, (finger, files) in enumerate(probes):
        for title in list(CHOICES)[:: 1 if number % 2 else -1]:
            started = time.perf_counter()
            answer = galleries[title].identify({"fingerprint": files}, dpi=dpi)
            runs[title].seconds.append(time.perf_counter() - started)
            runs[title].answers.append(replace(answer, probe=finger))
    for gallery in galleries.values():
        gallery.close()
    return runs


def report_two_scans(scratch: Path) -> None:
    """On CrossMatch prints cut to 200 pixels, since whole ones are nearly always identified."""
    scans: dict[str, list[Sample]] = {}
    for finger, files in fingers("CrossMatch").items():
        for file in files[:3]:
            buffer = io.BytesIO()
            Image.fromarray(Sample.read(file).grey()[140:340, 152:352]).save(buffer, "BMP")
            scans.setdefault(finger, []).append(Sample(buffer.getvalue()))
    print("\n| scans enrolled | scans presented | identified |\n|---|---|---|")
    for enrolled, attempts in (((0,), [(1,), (2,), (1, 2)]), ((1,), [(2,)]), ((0, 1), [(2,)])):
        with Gallery(Path(tempfile.mkdtemp(dir=scratch)) / "g.db", create=True) as gallery:
            gallery.enroll({finger: [own[n] for n in enrolled] for finger, own in scans.items()})
            for presented in attempts:
                found = sum(
                    gallery.identify({"fingerprint": [own[n] for n in presented]}).person == finger
                    for finger, own in scans.items()
                )
                names = (" and ".join(str(n + 1) for n in side) for side in (enrolled, presented))
                print(f"| {' | '.join(names)} | {found} of {len(scans)} |")


def draw_det(work: Path, path: Path) -> None:
    """Of single comparisons, with the first scan of each finger as its template."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 5.2), layout="constrained")
    for name, axes in zip(corpora.FINGERPRINT_SETS, figure.subplots(2, 2).flat, strict=True):
        corpus = corpora.corpus(name, work)
        (modality,) = corpus.modalities
        unseen = np.array([name != "MINEX" or int(p[:3]) % 2 == 0 for p in corpus.people])
        for label, table in (
            ("SourceAFIS", modality.scores),
            ("ridges", modality.refiners[0].scores),
        ):
            values = table[1:][:, unseen][:, :, unseen]
            mates = np.eye(values.shape[1], dtype=bool)
            genuine, impostor = (x[np.isfinite(x)] for x in (values[:, mates], values[:, ~mates]))
            ranks = np.unique(np.geomspace(1, len(impostor) // 3, 60).astype(int))
            levels = np.sort(impostor)[::-1][ranks - 1]
            fnmr = 100 * (genuine[:, None] <= levels).mean(axis=0)
            axes.semilogx(
                ranks / len(impostor), fnmr, drawstyle="steps-post", label=label, clip_on=False
            )
        axes.set(title=name + ", even-numbered people" * (name == "MINEX"), ylim=(0, None))
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    figure.supxlabel("False-match rate")
    figure.supylabel("False non-matches (%)")
    figure.savefig(path, metadata={"Date": None})


@click.command(help=__doc__)
@click.option("--work", type=click.Path(path_type=Path), help="Keep the scores here for reuse.")
@click.option("--plot", type=click.Path(path_type=Path), default="det.svg", show_default=True)
def main(work: Path | None, plot: Path) -> None:
    print("| set | matchers | identified | rate | rank-1 | wrong |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for data in corpora.FINGERPRINT_SETS[1:]:
            scans = fingers(data)
            enroll = {finger: files[:1] for finger, files in scans.items()}
            probes = [(finger, [file]) for finger, files in scans.items() for file in files[1:]]
            for title, run in compare(scratch, enroll, probes, corpora.SETS[data][2]).items():
                print(f"| {data} | {title} | {run.cells()} |", flush=True)
        split = datasets.minex(scratch, four_fingers=False)
        enroll = {file.stem: [file] for file in sorted(split.enroll.iterdir())}
        runs = compare(
            scratch, enroll, [(f.stem, [f]) for f in sorted(split.probes.iterdir())], None
        )
        for title, run in runs.items():
            print(f"| MINEX | {title} | {run.cells()} |")
        for title, run in runs.items():
            print(
                f"| MINEX, even-numbered | {title} | {run.cells(lambda f: int(f[:3]) % 2 == 0)} |"
            )
        alone, default = runs.values()
        good = [answer.person == answer.probe for answer in alone.answers]
        ratios = (
            np.mean(default.seconds, where=w) / np.mean(alone.seconds, where=w)
            for w in (good, True)
        )
        print(
            "\nOn MINEX the default takes {:.2f}× the time from the image for prints that "
            "SourceAFIS identifies, and {:.2f}× over all probes.".format(*ratios),
            f"Enrolling takes {default.enroll_seconds / alone.enroll_seconds:.2f}×.",
        )
        report_two_scans(scratch)
        draw_det(work or scratch, plot)


if __name__ == "__main__":
    main()
