"""Bringing new people into a large gallery by `sync`, against enrolling their templates there."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click

from biofuse import Gallery, Sample
from tools.benchmarks.speed.duplicates import enroll, synthetic
from tools.data.filled_galleries import Builder


def _bytes_read() -> int:
    """By this process, on Linux."""
    return int(Path("/proc/self/io").read_text("ascii").split()[1])


def _measure(what: str, action: Callable[[], object]) -> float:
    started, before = time.perf_counter(), _bytes_read()
    action()
    seconds = time.perf_counter() - started
    print(f"| {what} | {seconds:.2f} | {(_bytes_read() - before) / 1e6:.1f} |", flush=True)
    return seconds


@click.command(help=__doc__)
@click.option("--people", default=100_000, show_default=True)
@click.option("--new", default=1000, show_default=True)
@click.option("--work", type=click.Path(path_type=Path), help="Keep the templates here for reuse.")
def main(people: int, new: int, work: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        builder = Builder((work or folder).resolve())
        central, copy, field = (folder / f"{name}.db" for name in ("central", "copy", "field"))
        arrivals = list(synthetic(builder, 1, range(people, people + new)))
        with Gallery(central, create=True) as gallery, Gallery(field, create=True) as site:
            enroll(gallery, synthetic(builder, 1, range(people)))
            enroll(site, iter(arrivals))
        shutil.copy(central, copy)
        samples = {name: {t: Sample(data) for t, data in own.items()} for name, own in arrivals}
        print(f"{central.stat().st_size / 1e6:.0f} MB\n\n| | seconds | MB read |\n|---|---|---|")
        with Gallery(copy) as gallery:
            gallery.warm_up()
            enrolling = _measure("`enroll`", lambda: gallery.enroll(samples))
        with Gallery(central) as gallery:
            gallery.warm_up()
            syncing = _measure("`sync`", lambda: gallery.sync(field))
        with Gallery(central) as gallery:
            _measure("`sync` with nothing new", lambda: gallery.sync(field))
        with Gallery(field) as site:
            _measure("everyone, back to the site", lambda: site.sync(central, dry_run=True))
            _measure("`changes`", lambda: site.changes(folder / "stick", key="a key for the stick"))
        size = (folder / "stick").stat().st_size / new / 1e3
        print(f"\n`sync` takes {syncing / enrolling:.2f} times as long. {size:.1f} kB a finger.")


if __name__ == "__main__":
    main()
