"""Finding 20 real people who are enrolled twice among 2,500, against scoring all pairs."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import click

from biofuse import Gallery, Sample
from tools.benchmarks.speed.baseline import Scan
from tools.data.datasets import FOUR_FINGERS
from tools.data.filled_galleries import Builder

PEOPLE, PLANTED, SCANNED = 2500, 20, 25


def hands(builder: Builder) -> dict[str, dict[str, bytes]]:
    """MINEX's 50 people, the first 20 of them again from their other card, and synthetic ones."""
    real = {
        f"{number:03}{card}": {
            finger: builder.enrolled[key]
            for finger in FOUR_FINGERS
            if (key := f"{card}/{number:03}_{finger}") in builder.enrolled
        }
        for card, count in (("a", 50), ("b", PLANTED))
        for number in range(1, count + 1)
    }
    maker = builder.distractors
    return real | {
        f"synthetic-{n}": {f: maker.template(4 * n + at) for at, f in enumerate(FOUR_FINGERS)}
        for n in range(PEOPLE - len(real))
    }


def all_pairs_seconds(people: list[dict[str, bytes]]) -> float:
    """Each pair once, in one direction, extrapolated from a sample of probes."""
    scans = {f: Scan([hand[f] for hand in people if f in hand]) for f in FOUR_FINGERS}
    seconds = []
    for hand in people[:: len(people) // (SCANNED + 5)]:
        started = time.perf_counter()
        for finger, probe in hand.items():
            scans[finger].scores(probe)
        seconds.append(time.perf_counter() - started)
    return sum(seconds[-SCANNED:]) / SCANNED * len(people) / 2


@click.command(help=__doc__)
@click.option("--work", type=click.Path(path_type=Path), help="Keep the gallery here for reuse.")
def main(work: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        builder = Builder((work or Path(scratch)).resolve())
        people = hands(builder)
        with Gallery(builder.work / "duplicates.db", create=True) as gallery:
            gallery.enroll(
                {name: {f: Sample(t) for f, t in hand.items()} for name, hand in people.items()},
                check=False,
            )
            before = all_pairs_seconds(list(people.values()))
            gallery.warm_up()
            started = time.perf_counter()
            pairs = gallery.duplicates()
            seconds = time.perf_counter() - started
    baseline = (before + all_pairs_seconds(list(people.values()))) / 2
    true = sum(pair.first[:3] == pair.second[:3] != "syn" for pair in pairs)
    print(
        f"Found {true} of {PLANTED}, and {len(pairs) - true} false pairs, in {seconds:.0f} s. "
        f"All pairs would take {baseline:.0f} s: {baseline / seconds:.1f}× as long."
    )


if __name__ == "__main__":
    main()
