"""Screens for minutiae, which are indifferent to rotation and shift."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from biofuse import Minutiae, Screen, ScreenCalibration
from biofuse_fingerprint import parameters
from biofuse_fingerprint.images.lazy import lazy
from biofuse_fingerprint.matching import sketch
from biofuse_fingerprint.matching.sketch import Floats


class Template(Protocol):
    """What the screen needs of a matcher's template."""

    #: A probe's tables are kept here, for every trait that it is compared with.
    screen_probe: Any

    @property
    def indexed(self) -> Minutiae: ...


@dataclass(frozen=True)
class Packed:
    """Sketch t is `words[starts[t] : starts[t + 1]]`."""

    words: sketch.Words
    starts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts) - 1


class Tables:
    """A probe's minutiae, and how likely each kind of neighbour is around each one's mate."""

    def __init__(self, points: Floats) -> None:
        self.points = points
        #: For the central minutiae, which are all that the screen compares.
        self.table = _filled_table(points, 0)

    @lazy
    def outer(self) -> NDArray[np.uint8]:
        """The same for any other minutiae."""
        lanes = self.table.shape[1]
        return _filled_table(self.points, lanes) if len(self.points) > lanes else self.table

    def __reduce__(self) -> tuple[Any, ...]:
        return Tables, (self.points,)

    @lazy
    def coarse(self) -> NDArray[np.uint8]:
        from biofuse_fingerprint.matching import edges

        edges.fill_coarse(coarse := _empty_table(self.table.shape[1] // 2), self.table)
        return coarse

    def first_stage(self, packed: Packed) -> NDArray[np.float32]:
        from biofuse_fingerprint.matching import kernel

        kernel.local_scores(
            self.coarse, packed.words, packed.starts, sums := np.empty(len(packed), np.float32)
        )
        return sums

    def second_stage(self, packed: Packed, chosen: NDArray[np.int64], values: Floats) -> Floats:
        """It fills in the `values` of the chosen sketches."""
        from biofuse_fingerprint.matching import kernel

        kernel.global_scores(self.table, self.points, packed.words, packed.starts, chosen, values)
        return values


class TwoStageProbe(NamedTuple):
    tables: Tables
    #: What a sketch's first stage must reach for it to get the second.
    floor: float


class MinutiaScreen(Screen):
    """Whether similar minutiae agree on one rotation and shift. It holds no trained model."""

    version = "1"
    # The line follows the tail of MINEX's impostors, who become e times rarer every 4.7. The
    # forecast is chosen so that few mates are lost, and strangers cost few scores.
    calibration = ScreenCalibration(
        slope=0.215, intercept=-6.5, score_slope=0.45, score_intercept=-1, score_spread=4
    )

    def sketch(self, template: Template) -> bytes:
        return sketch.sketch(sketch.points(template.indexed))

    def pack(self, sketches: Sequence[bytes]) -> Packed:
        return self.pack_joined(b"".join(sketches), np.cumsum([len(one) for one in sketches]))

    def pack_joined(self, data: bytes, ends: NDArray[np.int64]) -> Packed:
        # The compiled loops check no bounds.
        words, starts = np.frombuffer(data, "<u2"), np.concatenate([[0], ends]) // 2
        if np.diff(starts).min() <= 0 or starts[-1] != len(words):
            raise ValueError("damaged sketches")
        minutiae, uneven = np.divmod(np.diff(starts) - 1, sketch.NEIGHBOURS)
        unmarked = words[starts[:-1]] != sketch.MARK
        if (uneven | unmarked).any() or minutiae.max() > sketch.MOST_MINUTIAE:
            raise ValueError("damaged sketches")
        return Packed(words, starts)

    def values(self, template: Any, packed: Packed) -> Floats:
        return tables_of(template).second_stage(
            packed, np.arange(len(packed)), np.empty(len(packed))
        )

    def warm_up(self) -> None:
        one_minutia = np.array([sketch.MARK, *[0] * sketch.NEIGHBOURS], "<u2").tobytes()
        minutiae = Minutiae(1, 1, [0], [0], [0.0], "E")
        self.values(SimpleNamespace(indexed=minutiae, screen_probe=None), self.pack([one_minutia]))


class TwoStageScreen(MinutiaScreen):
    """For a whole gallery: local likeness for all, and the geometry only for the best."""

    calibration = ScreenCalibration(
        slope=0.2, intercept=-4.2, score_slope=0.72, score_intercept=-2.8, score_spread=15
    )

    def prepare_probe(self, template: Template, reference: Packed, templates: int) -> TwoStageProbe:
        """The floor is what the second stage's share of the gallery is expected to reach."""
        tables, share = tables_of(template), parameters.SECOND_STAGE_PER_ROOT / templates**0.5
        sums = np.sort(tables.first_stage(reference))[::-1]
        return TwoStageProbe(tables, float(sums[int(share * len(sums))]) if share < 1 else 0.0)

    def values(self, template: Any, packed: Packed) -> Floats:
        """A sketch below the floor gets the value that is usual for such an impostor."""
        if not isinstance(probe := template, TwoStageProbe):
            probe = self.prepare_probe(template, packed, len(packed))
        sums, (slope, intercept) = probe.tables.first_stage(packed), parameters.USUAL_SECOND_STAGE
        usual = slope * np.sqrt(sums, dtype=float) + intercept
        return probe.tables.second_stage(packed, np.flatnonzero(sums >= probe.floor), usual)


def tables_of(template: Template) -> Tables:
    if template.screen_probe is None:
        template.screen_probe = Tables(sketch.points(template.indexed))
    return template.screen_probe


def _filled_table(points: Floats, start: int) -> NDArray[np.uint8]:
    from biofuse_fingerprint.matching import edges, lanes  # Importing numba takes half a second.

    edges.fill_table(table := _empty_table(lanes.LANES), points, start)
    return table


def _empty_table(width: int) -> NDArray[np.uint8]:
    # A row for every key that a word can hold, so that no damaged sketch reads past the end.
    size = (2**16 >> sketch.KEY_SHIFT) * width
    # A row that straddled two cache lines would be read at half the speed.
    space = np.zeros(size + width, np.uint8)
    return space[-space.ctypes.data % width :][:size].reshape(-1, width)
