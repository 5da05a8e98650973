"""NIST's Biometric Scores Set, Release 1, as it is laid out on disk."""

from __future__ import annotations

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from biofuse.arrays import Floats
from biofuse.errors import InputError
from biofuse.scores.table import ScoreTable, Side, check_size


def matcher_folders(folder: Path) -> list[Path]:
    """A set's `sims/dos/<trait>/<matcher>` folders."""
    return sorted(path for path in folder.glob("sims/dos/*/*") if path.is_dir())


def read_bssr1(folder: Path) -> ScoreTable:
    """`folder` is one matcher's, or a set that has only one."""
    folders = matcher_folders(folder) or [folder]
    if len(folders) > 1:
        raise InputError(
            f"{folder} has several matchers; name one of {', '.join(map(str, folders))}"
        )
    lists = next(
        (p / "sets/dos" for p in folders[0].resolve().parents if (p / "sets/dos").is_dir()), None
    )
    if lists is None:
        raise InputError(f"{folder} is a folder, but not BSSR1's <set>/sims/dos/<trait>/<matcher>")
    users, enrollees = _signatures(lists / "users.xml"), _signatures(lists / "enrollees.xml")
    check_size(len(users.ids) * len(enrollees.ids), folder)
    matrix = np.array([_scores(folders[0] / name, len(enrollees.ids)) for name in users.ids])
    return ScoreTable.from_matrix(users, enrollees, matrix)


def _signatures(path: Path) -> Side:
    try:
        found = [
            element.attrib
            for element in ElementTree.parse(path).iter()
            if element.tag.rpartition("}")[2] == "signature"
        ]
        if not found:
            raise KeyError("signature")
        return Side.of([one["subject_id"] for one in found], [one["name"] for one in found])
    except (ElementTree.ParseError, KeyError) as error:
        raise InputError(f"{path} is not a list of BSSR1 signatures ({error})") from None


def _scores(path: Path, count: int) -> Floats:
    """One header line, a count, the scores, and one trailer line."""
    lines = [line for line in path.read_bytes().splitlines() if line.strip()]
    try:
        if int(lines[1]) == count and len(lines) >= count + 2:
            return np.array(lines[2 : count + 2], dtype=np.float64)
    except (IndexError, ValueError):
        pass
    raise InputError(f"{path} does not hold a count and {count} scores, one for each enrollee")
