"""Each search method on MINEX with SourceAFIS alone, and enrollment against a one-thread loop."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

from biofuse import Gallery, Options, Sample
from biofuse_sourceafis.matcher import SourceAfis
from tools.benchmarks import outcomes
from tools.data import datasets

METHODS = ("default", "pi-phi-nbs-nbf", "pi-pi-nbs-nbf", "pi-whitened-nbs-nbf", "exhaustive")


def extraction_loop(folder: Path) -> tuple[float, dict[str, bytes]]:
    matcher = SourceAfis()
    started = time.perf_counter()
    templates = {f.stem: matcher.extract(Sample.read(f)).data for f in sorted(folder.iterdir())}
    return time.perf_counter() - started, templates


def run(scratch: Path, *, four_fingers: bool) -> None:
    split = datasets.minex(scratch, four_fingers=four_fingers)
    # Probes are extracted once for all methods. That also warms the JVM for both timings.
    extracted = scratch / "extracted"
    extracted.mkdir()
    for stem, template in extraction_loop(split.probes)[1].items():
        (extracted / f"{stem}.png").write_bytes(template)
    loop_seconds, _ = extraction_loop(split.enroll)
    with Gallery(scratch / "gallery.db", create=True) as gallery:
        started = time.perf_counter()
        report = gallery.enroll(
            split.enroll, pattern=split.pattern, matchers=["sourceafis"], check=False
        )
        seconds = time.perf_counter() - started
        print(f"\n{'Four fingers' if four_fingers else 'One finger'}: {report.people} enrolled")
        print(f"Enrolling, index included: {loop_seconds / seconds:.2f}× a one-thread loop\n")
        print(outcomes.HEADER)
        for method in METHODS:
            answers = gallery.identify_all(
                [extracted], Options(method=method), pattern=split.pattern
            )
            print(outcomes.Outcomes(answers, set(gallery.people())).row(method), flush=True)


def main() -> None:
    for four_fingers in (True, False):
        with tempfile.TemporaryDirectory() as scratch:
            run(Path(scratch), four_fingers=four_fingers)


if __name__ == "__main__":
    main()
