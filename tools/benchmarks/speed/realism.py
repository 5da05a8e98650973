"""Whether synthetic distractors are as hard and as costly as real non-mates, at every stage."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from biofuse import Matcher
from biofuse.arrays import Floats
from biofuse_fingerprint.learned import Fingerprint
from biofuse_sourceafis.matcher import SourceAfis
from tools.data.filled_galleries import Builder

_QUANTILES = (0.5, 0.99, 0.999, 0.9999)


def stages(matcher: Matcher, probes: list[Any], gallery: list[Any]) -> dict[str, Floats]:
    """A row for each probe."""
    screen, found = matcher.screen, {}
    assert screen
    if matcher.vector_space:
        ours, theirs = (
            np.sign(np.array([matcher.vector(t) for t in own])) for own in (probes, gallery)
        )
        found["vector"] = ours @ theirs.T
    packed = screen.pack([screen.sketch(template) for template in gallery])
    found["screen"] = np.array([screen.values(probe, packed) for probe in probes])
    found["score"] = np.array([matcher.score_many(matcher.prepare(p), gallery) for p in probes])
    return found


def report_realism(builder: Builder, matcher: Matcher) -> None:
    """The even-numbered people's second cards against all first cards, and as many distractors."""
    names = [name[2:] for name in builder.enrolled if name.startswith("a/")]
    mates = [at for at, name in enumerate(names) if int(name[:3]) % 2 == 0]
    probes = [matcher.load(builder.enrolled[f"b/{names[at]}"]) for at in mates]
    galleries = {
        "real non-mates": [builder.enrolled[f"a/{name}"] for name in names],
        "synthetic": [builder.distractors.template(seed) for seed in range(len(names))],
    }
    levels = " / ".join(f"{100 * share:g}" for share in _QUANTILES)
    print(f"| gallery | stage | percentiles {levels} | mates ranked first | in the best 5% |")
    print("|---" * 5 + "|")
    own: dict[str, Floats] = {}
    for kind, stored in galleries.items():
        started = time.perf_counter()
        found = stages(matcher, probes, [matcher.load(data) for data in stored])
        click.echo(f"{kind}: {time.perf_counter() - started:.1f} s", err=True)
        for stage, values in found.items():
            own.setdefault(stage, values[range(len(mates)), mates])
            others = np.array([np.delete(row, at) for row, at in zip(values, mates, strict=True)])
            ahead = (others >= own[stage][:, None]).mean(axis=1)
            tail = " / ".join(f"{level:.1f}" for level in np.quantile(others, _QUANTILES))
            first, near = np.mean(ahead == 0), np.mean(ahead < 0.05)
            print(f"| {kind} | {stage} | {tail} | {first:.1%} | {near:.1%} |")


@click.command(help=__doc__)
@click.option("--work", type=click.Path(path_type=Path), help="Keep the templates here for reuse.")
@click.option("--alone", is_flag=True, help="For SourceAFIS, and not the default.")
def main(work: Path | None, alone: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        builder = Builder((work or Path(scratch)).resolve(), alone=alone)
        report_realism(builder, SourceAfis() if alone else Fingerprint())


if __name__ == "__main__":
    main()
