"""What a served search takes while `changes` or a large `sync` works on the same gallery."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import click
import httpx
import numpy as np

from biofuse import Gallery
from tools.benchmarks.speed.duplicates import enroll, synthetic
from tools.benchmarks.speed.service import client_of, served
from tools.data.filled_galleries import Builder

#: Of searching with nothing else going on, before each job.
_QUIET_SECONDS = 10


def _searches_during(
    job: Callable[[], object], client: httpx.Client, probes: Iterator[bytes]
) -> tuple[list[float], Counter[int]]:
    """Each one's seconds, and their statuses. One follows another until the job has ended."""
    seconds, statuses = [], Counter[int]()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(job)
        while not running.done():
            started = time.perf_counter()
            statuses[client.post("/identify", files={"sample": next(probes)}).status_code] += 1
            seconds.append(time.perf_counter() - started)
        running.result()
    return seconds, statuses


def _command(seconds: float, *arguments: str | Path) -> None:
    with suppress(subprocess.TimeoutExpired):
        command = [sys.executable, "-m", "biofuse", *arguments]
        subprocess.run(command, stdout=subprocess.DEVNULL, timeout=seconds, check=True)


def _post_changes(seconds: float, address: str) -> None:
    with client_of(address) as client, suppress(httpx.ReadTimeout):
        client.post("/changes", json={"plain": True}, timeout=seconds).raise_for_status()


@click.command(help=__doc__)
@click.option("--people", default=100_000, show_default=True)
@click.option("--new", default=5000, show_default=True, help="The people whom a sync brings.")
@click.option("--work", type=click.Path(path_type=Path), help="Keep the galleries here for reuse.")
@click.option("--most-seconds", default=45.0, show_default=True, help="Stop a job after so long.")
def main(people: int, new: int, work: Path | None, most_seconds: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        central, field, file = (Path(scratch, name) for name in ("central", "field", "changes"))
        builder = Builder((work or Path(scratch)).resolve())
        shutil.copy(builder.gallery(people, 1)[0], central)
        with Gallery(field, create=True) as site:
            enroll(site, synthetic(builder, 1, range(people, people + new)))
        probes = cycle(
            image.read_bytes() for image in sorted(builder.split(1).probes.iterdir())[::5]
        )
        print(
            "| job | seconds | searches | refused | ms, quiet | ms, during it | ratio | longest |"
        )
        print("|---" * 8 + "|")
        with served(central) as address, client_of(address) as client:
            run = partial(partial, _command, most_seconds)
            jobs = {
                f"`sync --dry-run` of {new:,}": run("sync", central, field, "--dry-run"),
                f"`sync` of {new:,}": run("sync", central, field),
                "`changes` of everyone": run("changes", central, file, "--plain"),
                # It is last, since the service goes on with it after its client has left.
                "`POST /changes` of everyone": partial(_post_changes, most_seconds, address),
            }
            for title, job in jobs.items():
                rest = partial(time.sleep, _QUIET_SECONDS)
                quiet = np.percentile(_searches_during(rest, client, probes)[0], 95)
                seconds, statuses = _searches_during(job, client, probes)
                busy, refused = np.percentile(seconds, 95), statuses.total() - statuses[200]
                print(
                    f"| {title} | {sum(seconds):.0f} | {len(seconds):,} | {refused} "
                    f"| {1e3 * quiet:.0f} | {1e3 * busy:.0f} | **{busy / quiet:.1f}×** "
                    f"| {1e3 * max(seconds):,.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
