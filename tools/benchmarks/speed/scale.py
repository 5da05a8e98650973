"""The default search against SourceAFIS's own scan, from 20 to 1,000,000 fingers.

The scan is run as its author advises: one matcher for a probe, every template loaded, a warm Java,
and all cores. Beyond 100,000 templates its time is extrapolated. A gallery has up to 316 real MINEX
prints, and synthetic ones fill the rest. Only members who were not trained on are counted. Neither
side waits for the disk, since our gallery's file is first read into the operating system's cache.

Times are means in milliseconds. The stages are the vectors, the screen, the scorer and the rest.
Synthetic prints are a little easier to rule out than real ones, so one column counts the members
who also pass a threshold that is set on MINEX's real impostors. A cold `identify` is one attempt
in a new process. `enroll` is from ready templates, without the check for duplicates.

![Search time against gallery size, for biofuse and for SourceAFIS's own scan](scale.svg)
"""

from __future__ import annotations

import math
import tempfile
import time
from dataclasses import astuple, dataclass, field
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import click
import numpy as np

from biofuse import Gallery, Identification, Options
from biofuse.matchers.registry import registry
from biofuse.samples.attempts import Attempt, read_inputs
from biofuse_fingerprint.learned import Fingerprint
from tools.benchmarks.outcomes import Outcomes
from tools.benchmarks.speed.baseline import Scan, extraction_seconds
from tools.data.filled_galleries import Builder, Cost, command_cost

GALLERIES = ("20x1", "100x1", "1000x1", "10000x1", "100000x1", "1000000x1", "250000x4")
#: Templates that the baseline loads, at 16 kB each. Its time for more is extrapolated.
MOST_SCANNED = 100_000
#: Scores that are not timed, so that Java has compiled the baseline even for the smallest gallery.
WARMING_SCORES = 50_000


@dataclass(frozen=True)
class Timing:
    """Seconds for each probe of one kind."""

    search: list[float]
    extract: list[float]
    baseline: list[float]
    baseline_extract: list[float]
    extrapolated: bool
    stages: list[tuple[float, ...]] = field(default_factory=list)

    @property
    def speedup(self) -> float:
        return float(np.mean(self.baseline) / np.mean(self.search))

    def cells(self) -> str:
        whole = np.add(self.search, self.extract)
        whole_speedup = (np.mean(self.baseline) + np.mean(self.baseline_extract)) / whole.mean()
        return (
            f"{_mean(self.baseline)} "
            f"| {_mean(self.search)} | **{self.speedup:,.1f}** "
            f"| {_mean(whole.tolist())} | {whole_speedup:,.1f} "
            f"| {' / '.join(f'{1e3 * part:.1f}' for part in np.mean(self.stages, axis=0))}"
        )


def _mean(seconds: list[float]) -> str:
    return f"{1e3 * np.mean(seconds):,.1f}"


def measure(
    builder: Builder, people: int, fingers: int, scans: int
) -> tuple[dict[str, Timing], str]:
    """Every probe is searched from its image. Some, evenly spread, are also scanned in between."""
    path, enrolling = builder.gallery(people, fingers)
    theirs = builder if builder.alone else Builder(builder.work, alone=True)
    scanned = min(people, MOST_SCANNED // fingers)
    split, folder = builder.split(fingers), theirs.folder(scanned, fingers)
    attempts = list(read_inputs([split.probes], split.pattern, {".png"}, registry().traits, []))
    baselines, factor = {}, people / scanned
    for trait in attempts[0].samples:
        files = folder.glob(f"*_{trait}.cbor" if trait else "*.cbor")
        baselines[trait] = Scan([file.read_bytes() for file in files])

    def scan(attempt: Attempt) -> float:
        probes = {
            t: builder.real[f"b/{Path(file.name).stem}"] for t, file in attempt.samples.items()
        }
        started = time.perf_counter()
        for trait, probe in probes.items():
            baselines[trait].scores(probe)
        return factor * (time.perf_counter() - started)

    with Gallery(path) as gallery:
        enrolled = set(gallery.people())
        kinds = {
            # The default was trained on the odd-numbered people.
            "members": [a for a in attempts if a.label in enrolled and int(a.label[:3]) % 2 == 0],
            "strangers": [attempt for attempt in attempts if attempt.label not in enrolled],
        }
        warming = max(1, WARMING_SCORES // (people * fingers))
        for attempt in islice(cycle(attempts[::-1]), warming):
            scan(attempt)
        for attempt in attempts[-min(50, warming) :]:
            extraction_seconds(_samples(attempt).values())
            gallery.identify(_samples(attempt))
        gallery.warm_up()
        timings, answers = {}, []
        for kind, own in kinds.items():
            _read_through(path)
            timing = timings[kind] = Timing([], [], [], [], factor > 1)
            stride = max(1, round(len(own) / max(scans, 200_000 // (people * fingers))))
            for number, attempt in enumerate(own):
                answer = gallery.identify(_samples(attempt))
                answers.append(Identification(**{**vars(answer), "probe": attempt.label}))
                timing.search.append(answer.seconds.search)
                timing.extract.append(answer.seconds.extract)
                timing.stages.extend([astuple(answer.stages)[2:]] if answer.stages else [])
                if number % stride == stride // 2:
                    timing.baseline.append(scan(attempt))
                if number % 8 == 0:
                    images = _samples(attempt).values()
                    timing.baseline_extract.append(extraction_seconds(images))
        # No search can name a member unless the mate's own scores pass the same threshold.
        same_threshold = Options(fpir=0.001 / people)
        reachable = sum(
            gallery.verify(attempt.label, _samples(attempt), same_threshold).decision == "match"
            for attempt in kinds["members"]
        )
    baselines.clear()
    found = Outcomes(answers, enrolled)
    cold = _cold(path, next(a for a in kinds["members"] if a.label == found.identified[0].probe))
    strictly = "-"
    if fingers == 1 and not builder.alone:
        threshold = _real_threshold(builder, 0.001 / people)
        best = (max(one.candidates[0].scores.values()) for one in found.identified)
        strictly = str(sum(score >= threshold for score in best))
    row = (
        f"{len(found.identified)} of {len(found.members)}, {found.interval()} | {strictly} "
        f"| {reachable} | {len(found.wrong)} | {cold.seconds:.1f} s, {cold.megabytes:.0f} MB "
        f"| {enrolling.seconds:.0f} s | {path.stat().st_size / people / fingers / 1e3:.1f}"
    )
    return timings, row


def _read_through(path: Path) -> None:
    with path.open("rb") as file:
        while file.read(2**24):
            pass


def _real_threshold(builder: Builder, fmr: float) -> float:
    """Continued from one real impostor in 10,000, by the decay that the matcher states."""
    assert Fingerprint.calibration.impostor_decay
    return _real_level(builder) + Fingerprint.calibration.impostor_decay * math.log(1e-4 / fmr)


@cache
def _real_level(builder: Builder) -> float:
    matcher = Fingerprint()
    prints = {name: matcher.load(data) for name, data in builder.enrolled.items()}
    scores = []
    for name in (name for name in prints if name[0] == "b" and int(name[2:5]) % 2 == 0):
        others = [one for own, one in prints.items() if own[0] == "a" and own[2:5] != name[2:5]]
        scores.append(matcher.score_many(matcher.prepare(prints[name]), others))
    return float(np.quantile(np.concatenate(scores), 1 - 1e-4))


def _cold(gallery: Path, attempt: Attempt) -> Cost:
    """The median of five new processes."""
    costs = (command_cost("identify", gallery, *_arguments(attempt)) for _ in range(5))
    return sorted(costs, key=lambda cost: cost.seconds)[2]


def _samples(attempt: Attempt) -> dict[str, str]:
    return {trait or "fingerprint": str(file) for trait, file in attempt.samples.items()}


def _arguments(attempt: Attempt) -> list[str]:
    return [f"{trait}={file}" for trait, file in _samples(attempt).items()]


def draw(results: dict[tuple[int, int], dict[str, Timing]], path: Path) -> None:
    from matplotlib.figure import Figure

    sizes = sorted(people for people, fingers in results if fingers == 1)
    mates, strangers = ([results[n, 1][kind] for n in sizes] for kind in ("members", "strangers"))
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for label, seconds, style in (
        ("SourceAFIS's own scan", [t.baseline for t in mates], "s-k"),
        ("biofuse, strangers", [t.search for t in strangers], "^--C1"),
        ("biofuse, members", [t.search for t in mates], "o-C0"),
    ):
        axes.loglog(sizes, [1e3 * np.mean(times) for times in seconds], style, label=label)
    for size, timing, other in zip(sizes, mates, strangers, strict=True):
        if timing.extrapolated:
            place = (size, 1e3 * float(np.mean(timing.baseline)))
            axes.plot(*place, "s", color="white", markeredgecolor="black")
            axes.annotate(
                "extrapolated", place, xytext=(-10, 0), textcoords="offset points", ha="right"
            )
        place = (size, 1e3 * min(float(np.mean(one.search)) for one in (timing, other)))
        text = f"{timing.speedup:.{int(timing.speedup < 10)}f}×"
        axes.annotate(
            text, place, xytext=(0, -15), textcoords="offset points", ha="center", color="C0"
        )
    axes.set(xlabel="Fingers enrolled", ylabel="Mean search time (ms)")
    axes.set_ylim(bottom=axes.get_ylim()[0] / 1.6)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None})


@click.command(help=__doc__)
@click.argument("galleries", nargs=-1, metavar="[PEOPLExFINGERS]...")
@click.option("--work", type=click.Path(path_type=Path), help="Keep the galleries here for reuse.")
@click.option("--scans", default=8, help="Full scans to time for each kind of probe, at least.")
@click.option("--plot", type=click.Path(path_type=Path), default="scale.svg", show_default=True)
@click.option("--alone", is_flag=True, help="Enroll with SourceAFIS, and not the default.")
def main(
    galleries: tuple[str, ...], alone: bool, work: Path | None, scans: int, plot: Path
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        builder = Builder((work or Path(scratch)).resolve(), alone=alone)
        results, rows = {}, {}
        for name in galleries or GALLERIES:
            people, fingers = map(int, name.split("x"))
            results[people, fingers], rows[people, fingers] = measure(
                builder, people, fingers, scans
            )
            click.echo(f"measured {name}", err=True)
    print(
        "| people × fingers | claimants | scan | search | times as fast | with extraction "
        "| times as fast | stages |\n" + "|---" * 8 + "|"
    )
    for (people, fingers), timings in results.items():
        for kind, timing in timings.items():
            print(f"| {people:,} × {fingers} | {kind} | {timing.cells()} |")
    print(
        "\n| people × fingers | members identified | by real impostors' threshold "
        "| by scoring every mate | wrong | cold `identify` | `enroll` | kB a finger |\n"
        + "|---" * 8
        + "|"
    )
    for (people, fingers), row in rows.items():
        print(f"| {people:,} × {fingers} | {row} |")
    draw(results, plot)


if __name__ == "__main__":
    main()
