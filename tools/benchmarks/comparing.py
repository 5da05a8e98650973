"""The error rates of `compare`, and how often the mirror hint is given, on real samples."""

from __future__ import annotations

import io
import math
import tempfile
from collections import Counter
from pathlib import Path

import click
from PIL import Image, ImageOps

from biofuse import Gallery, InputError, Sample
from biofuse.matchers.kinds import RUNNERS
from biofuse.search.comparing import Side, default_specs
from biofuse.search.pairs import PairScorer
from biofuse.search.parameters import DEFAULT_FPIR
from biofuse.search.probe import ProbeSample
from tools.data import datasets


def _extracted(files: dict[str, Path]) -> dict[str, ProbeSample]:
    samples = {}
    for name, file in files.items():
        try:
            samples[name] = Side.of_file(file, default_specs(), RUNNERS, None).samples[0]
        except InputError:
            continue
    return samples


def rates(first: dict[str, Path], second: dict[str, Path]) -> str:
    """Files under the same key are mates."""
    pairs: Counter[bool] = Counter()
    matched: Counter[bool] = Counter()
    others = _extracted(second)
    for name, a in _extracted(first).items():
        for other, b in others.items():
            shared = [RUNNERS[spec] for spec in a.extractions if b.template(spec)]
            scorer = PairScorer(shared)
            evidence = scorer.evidence(a, b)
            pairs[name == other] += 1
            matched[name == other] += bool(
                evidence and evidence.neg_log_fmr >= -math.log(DEFAULT_FPIR)
            )
    return (
        f"{matched[True]} of {pairs[True]} mates match, {matched[False]} of {pairs[False]:,} others"
    )


def mirror_hints(scans: Path) -> str:
    """Scan 1 of every other finger is enrolled, and scan 2 of each is presented."""

    def mirrored(file: Path) -> Sample:
        with Image.open(file) as image:
            ImageOps.mirror(image.convert("L")).save(buffer := io.BytesIO(), "PNG")
        return Sample(buffer.getvalue())

    firsts = sorted(scans.glob("*_1.tif"))
    seconds = [file.with_name(file.name.replace("_1.tif", "_2.tif")) for file in firsts]
    with tempfile.TemporaryDirectory() as scratch, Gallery(f"{scratch}/g", create=True) as gallery:
        gallery.enroll({file.stem: file for file in firsts[::2]})
        probes = {
            "mirrored members": [mirrored(file) for file in seconds[::2]],
            "strangers": [Sample.read(file) for file in seconds[1::2]],
        }
        hinted = {
            name: ["mirror" in (gallery.identify(probe).reason or "") for probe in own]
            for name, own in probes.items()
        }
    return ", ".join(f"{sum(own)} of {len(own)} {name}" for name, own in hinted.items())


@click.command()
def main() -> None:
    prints, faces = (datasets.data_folder() / kind for kind in ("fingerprints", "faces"))
    minex = [{f.stem: f for f in sorted((prints / "minex" / side).iterdir())} for side in "ab"]
    click.echo(f"MINEX: {rates(dict(list(minex[1].items())[::2]), minex[0])}")
    scans = [{f.stem[:-2]: f for f in (prints / "crossmatch").glob(f"*_{n}.tif")} for n in "12"]
    click.echo(f"CrossMatch: {rates(*scans)}")
    photos = [{p.name: sorted(p.iterdir())[n] for p in (faces / "lfw").iterdir()} for n in (0, 1)]
    click.echo(f"LFW: {rates(*photos)}")
    click.echo(f"The mirror hint, on CrossMatch: {mirror_hints(prints / 'crossmatch')}")


if __name__ == "__main__":
    main()
