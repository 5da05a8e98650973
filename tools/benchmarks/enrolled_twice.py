"""What people who are enrolled twice do to everyone else, and how many `duplicates` finds.

Faces are LFW's embeddings, and fingers are MINEX's, each as a person. A second record is made from
the person's second sample, so `identify` has its chance on the same pair.
"""

from __future__ import annotations

import tempfile
from collections.abc import Sequence

import click

import biofuse
from biofuse import Gallery, Sample
from tools.benchmarks.degenerate import lfw
from tools.benchmarks.faces import StoredFace
from tools.data.datasets import data_folder

SHARES = (0.05, 0.2, 0.5)
Pairs = Sequence[tuple[Sample, Sample]]


def rows(title: str, members: Pairs, strangers: Sequence[Sample], matchers: list[str]) -> None:
    """The first people are enrolled twice, and the last half never are."""
    half = len(members) // 2
    firsts = {f"{n}": first for n, (first, _) in enumerate(members)}
    found = [False] * len(members)
    for share, runs in [(0.0, 1), *((share, runs) for share in SHARES for runs in (1, 2))]:
        again = {f"{n} again": members[n][1] for n in range(int(share * len(members)))}
        with (
            tempfile.TemporaryDirectory() as scratch,
            Gallery(f"{scratch}/g", create=True) as gallery,
        ):
            for people in [firsts | again] if runs == 1 else [firsts, again]:
                gallery.enroll(people, matchers=matchers, check=False)
            if not share:
                found = [
                    gallery.identify(two).person == str(n) for n, (_, two) in enumerate(members)
                ]
            others = [
                gallery.identify(members[n][1]).person == str(n) for n in range(half, len(members))
            ]
            accepted = sum(bool(gallery.identify(sample).person) for sample in strangers)
            pairs = [(pair.first, pair.second) for pair in gallery.duplicates()]
        true = sum(second == f"{first} again" for first, second in pairs)
        print(
            f"| {title} | {len(again)} | {runs} | {sum(others) / len(others):.1%} "
            f"| {accepted} of {len(strangers)} | {true} | {sum(found[: len(again)])} "
            f"| {len(pairs) - true} |",
            flush=True,
        )


@click.command(help=__doc__)
@click.argument("sets", nargs=-1, type=click.Choice(["LFW", "MINEX"]))
def main(sets: tuple[str, ...]) -> None:
    print(
        "| data | enrolled twice | runs | the others identified | strangers accepted "
        "| `duplicates` finds | `identify` would | other pairs |\n" + "|---" * 8 + "|"
    )
    if "LFW" in (sets or ["LFW"]):
        biofuse.register(StoredFace)
        faces = [(Sample(a.tobytes()), Sample(b.tobytes())) for a, b in zip(*lfw(), strict=True)]
        strangers = [sample for pair in faces[1350:] for sample in pair]
        rows("LFW, 1,350", faces[:1350], strangers, [StoredFace.name])
    if "MINEX" in (sets or ["MINEX"]):
        cards = data_folder() / "fingerprints" / "minex"
        files = sorted((cards / "a").iterdir())
        prints = [(Sample.read(file), Sample.read(cards / "b" / file.name)) for file in files]
        rows("MINEX, 317", prints[:317], [sample for pair in prints[317:] for sample in pair], [])


if __name__ == "__main__":
    main()
