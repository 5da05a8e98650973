"""The minutiae of an NBIS .xyt file: x, y, an angle and perhaps a quality on each line."""

from __future__ import annotations

import re

from biofuse import Reader, Sample
from biofuse_containers import parameters, positions
from biofuse_containers.minutiae import Minutia, minutiae_part
from biofuse_containers.parts import unreadable

_NUMBER = re.compile(r"[-+]?[0-9]{1,6}(\.[0-9]{0,20})?")
_REMARK = re.compile(r'#|[\s,;]"?[^\W\d]')
# mindtct knows 32 directions. With -m1 it writes them in steps of two degrees.
_DIRECTIONS = [int(step * 11.25 + 0.5) for step in range(32)]
_NIST_ANGLES = {(270 - degrees) % 360 for degrees in _DIRECTIONS}
_M1_ANGLES = {(90 - degrees) % 360 // 2 for degrees in _DIRECTIONS}


class Xyt(Reader):
    """NBIS minutiae, as mindtct writes them and bozorth3 reads them."""

    name = "xyt"
    suffixes = (".xyt",)

    def split(self, sample: Sample) -> list[Sample] | None:
        """The format has no signature, so the file's name decides."""
        if not sample.name.lower().endswith(self.suffixes):
            return None
        rows = _rows(_text(sample))
        angles = {row[2] for row in rows}
        # A finger's minutiae point every way, so angles that stop at 180 are in steps of two.
        halved = len(angles) >= parameters.FEWEST_XYT_ANGLES and all(0 <= a < 180 for a in angles)
        m1 = (halved or angles <= _M1_ANGLES) and not angles <= _NIST_ANGLES
        best = sorted(rows, key=lambda row: row[3:], reverse=True)[: parameters.MOST_XYT_MINUTIAE]
        minutiae = [
            Minutia(x, y, 2 * angle) if m1 else Minutia.from_nist(x, y, angle)
            for x, y, angle, *_ in best
        ]
        if len(best) < len(rows):
            sample.note(f"only the best {len(best)} of its {len(rows)} minutiae are used")
        return [minutiae_part(sample, minutiae, "minutiae", positions.finger_trait(0, sample))]


def _text(sample: Sample) -> str:
    if len(sample.data) > parameters.MOST_XYT_BYTES:
        raise unreadable(f"over the limit of {parameters.MOST_XYT_BYTES // 2**10} kB an .xyt file")
    if (text := sample.text()) is None:
        raise unreadable("an .xyt file is text, and this is not")
    return text


def _rows(text: str) -> list[list[float]]:
    """Titles above the first minutia, and words after one, are passed over."""
    rows: list[list[float]] = []
    for place, line in enumerate(text.splitlines(), 1):
        line = _REMARK.split(line, 1)[0].rstrip(" \t,;\x1a")
        separator = next((mark for mark in ";," if mark in line), None)
        cells = [cell for one in line.split(separator) if (cell := one.strip().strip('"'))]
        if not cells or not (rows or _NUMBER.fullmatch(cells[0]) or cells[0][0].isdigit()):
            continue
        widths = (len(rows[0]),) if rows else (3, 4)
        if len(cells) not in widths or not all(map(_NUMBER.fullmatch, cells)):
            count = " or ".join(map(str, widths))
            raise unreadable(f"line {place} is not {count} numbers: x, y, angle and any quality")
        rows.append([float(cell) for cell in cells])
        if abs(rows[-1][2]) > 360:
            raise unreadable(f"line {place} has an angle of over 360 degrees in its third column")
    return rows
