"""NIST's mindtct and bozorth3 as a black box on MINEX: with pivots alone, and as a refiner.

Both must be on the PATH. A pair of figures is for members and for strangers.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import click
import numpy as np

from biofuse import Gallery, Options
from tools.benchmarks.outcomes import Outcomes, penetration
from tools.data import datasets

MATCHER = (
    "command:image=png,grey=true,dpi=500,extract=mindtct {image} {out},output={out}.xyt,"
    "score=bozorth3 {probe} {template},slope=0.2,intercept=-3,impostor_decay=3.5"
)
#: Each gallery's matchers, and its searches. The first of all is the baseline.
RUNS = {
    "NBIS": ([MATCHER], ["exhaustive", "default", "pi-phi-nbs-nbf"]),
    "fingerprint, refined by NBIS": (
        ["fingerprint", f"{MATCHER},refines=fingerprint"],
        ["default"],
    ),
}


@click.command(help=__doc__)
@click.option("--every", default=2, show_default=True, help="Take one probe in so many.")
def main(every: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        split = datasets.minex(Path(scratch), four_fingers=False)
        files = sorted(split.probes.iterdir())
        odd, even = (
            datasets.linked(
                Path(scratch, str(n)), [f for f in files if int(f.stem[:3]) % 2 == n][::step]
            )
            for n, step in ((1, 1), (0, every))
        )
        print("| matchers | search | identified | wrong | penetration | speed-up |")
        print("|---" * 6 + "|")
        scan: list[float] = []
        for number, (title, (matchers, methods)) in enumerate(RUNS.items()):
            with Gallery(Path(scratch, f"{number}.db"), create=True) as gallery:
                gallery.enroll(split.enroll, pattern=split.pattern, matchers=matchers, check=False)
                if len(matchers) == 1:
                    gallery.calibrate(odd, pattern=split.pattern)
                for method in methods:
                    answers = gallery.identify_all(
                        even, Options(method=method), pattern=split.pattern
                    )
                    found = Outcomes(answers, set(gallery.people()))
                    kinds = found.members, found.strangers
                    seconds = [float(np.mean([a.seconds.search for a in own])) for own in kinds]
                    scan = scan or seconds
                    print(
                        f"| {title} | {method} | {len(found.identified)} of {len(found.members)}, "
                        f"{found.interval()} | {len(found.wrong)} "
                        f"| {' / '.join(f'{penetration(own):.1%}' for own in kinds)} "
                        f"| {' / '.join(f'{one:.1f}×' for one in np.divide(scan, seconds))} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
