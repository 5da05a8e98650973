"""The public data sets under BIOFUSE_DATA, laid out as the benchmarks and tests need them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

FOUR_FINGERS = ("02", "03", "07", "08")
MINEX_ENROLLED = 40


def data_folder() -> Path:
    if "BIOFUSE_DATA" not in os.environ:
        raise SystemExit("set BIOFUSE_DATA to the folder of test data (see docs/development.md)")
    return Path(os.environ["BIOFUSE_DATA"]).resolve()


@dataclass(frozen=True)
class Split:
    enroll: Path
    probes: Path
    pattern: str


def linked(folder: Path, files: Iterable[Path]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        if not (folder / file.name).exists():
            (folder / file.name).symlink_to(file)
    return folder


def minex(scratch: Path, *, four_fingers: bool) -> Split:
    """`a` of people 001–040 to enroll, and `b` of all 50 to probe with."""
    root = data_folder() / "fingerprints" / "minex"
    files = [f for f in root.glob("*/*.png") if not four_fingers or f.stem[-2:] in FOUR_FINGERS]
    enrolled = (f for f in files if f.parent.name == "a" and int(f.stem[:3]) <= MINEX_ENROLLED)
    return Split(
        linked(scratch / "enroll", enrolled),
        linked(scratch / "probes", (f for f in files if f.parent.name == "b")),
        "{person}_{trait}.png" if four_fingers else "{person}.png",
    )


def lfw(scratch: Path) -> Split:
    """The first image of 150 people to enroll, and the other two of all 200 to probe with."""
    people = [sorted(p.iterdir()) for p in sorted((data_folder() / "faces" / "lfw").iterdir())]
    return Split(
        linked(scratch / "enroll", (images[0] for images in people[:150])),
        linked(scratch / "probes", (image for images in people for image in images[1:])),
        "{person}_{sample}.jpg",
    )


def orl(scratch: Path) -> Split:
    """The first image of each person to enroll, and the other nine to probe with."""
    for person in (data_folder() / "faces" / "orl").iterdir():
        linked(scratch / "enroll" / person.name, person.glob("1.pgm"))
        linked(scratch / "probes" / person.name, (f for f in person.glob("*.pgm") if f.stem != "1"))
    return Split(scratch / "enroll", scratch / "probes", "{person}/{sample}.pgm")


def virtual_people(scratch: Path) -> Split:
    """200 LFW faces, each paired with a MINEX finger; 150 of these virtual people are enrolled."""
    root = data_folder()
    fingers = sorted(file.name for file in (root / "fingerprints/minex/a").iterdir())[::2]
    fingers += ["050_09.png"] * (200 - len(fingers))
    for number, person in enumerate(sorted((root / "faces/lfw").iterdir())):
        faces = sorted(person.iterdir())
        for part, face, card in (("enroll", faces[0], "a"), ("probes", faces[1], "b")):
            if part == "probes" or number < 150:
                own = scratch / part / f"virtual-{number}"
                linked(own / "face", [face])
                linked(own / "finger", [root / "fingerprints/minex" / card / fingers[number]])
    return Split(scratch / "enroll", scratch / "probes", "{person}/{trait}/*")
