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
