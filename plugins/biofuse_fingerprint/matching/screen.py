"""A screen for minutiae, in two stages: local likeness for all, then geometry for the best."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from biofuse import Minutiae, Screen, ScreenCalibration
from biofuse_fingerprint import parameters
from biofuse_fingerprint.images.lazy import lazy
from biofuse_fingerprint.matching import sketch
from biofuse_fingerprint.matching.sketch import Floats


class Template(Protocol):
    """What the screen needs of a matcher's template."""

    #: The screen keeps a probe's tables here, for every trait that it is screened against.
    screen_probe: Any

    @property
    def minutiae(self) -> Minutiae: ...


@dataclass(frozen=True)
class Packed:
    """Sketch t is `words[starts[t] : starts[t + 1]]`."""

    words: sketch.Words
    starts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts) - 1


class ScreenProbe:
    """A probe's table, and for each part of a sketch the sum that it must reach to go on."""

    def __init__(self, points: Floats, floors: Floats | None = None) -> None:
        from biofuse_fingerprint.matching import (  # Importing numba takes half a second.
            edges,
            lanes,
        )

        self.points, self.floors = points, np.zeros(sketch.PARTS) if floors is None else floors
        self.table = _empty_table(lanes.LANES)
        edges.fill_table(self.table, points)

    @lazy
    def coarse(self) -> NDArray[np.uint8]:
        from biofuse_fingerprint.matching import edges

        edges.fill_coarse(coarse := _empty_table(self.table.shape[1] // 2), self.table)
        return coarse

    def __reduce__(self) -> tuple[Any, ...]:
        return ScreenProbe, (self.points, self.floors)

    def without_floors(self) -> ScreenProbe:
        """A copy that shares the tables."""
        copy = object.__new__(ScreenProbe)
        vars(copy).update(vars(self), coarse=self.coarse, floors=np.zeros(sketch.PARTS))
        return copy

    def first_stage(self, packed: Packed) -> NDArray[np.float32]:
        from biofuse_fingerprint.matching import kernel

        sums = np.empty((sketch.PARTS, len(packed)), np.float32)
        kernel.local_scores(self.coarse, packed.words, packed.starts, self.floors, sums)
        return sums


class MinutiaScreen(Screen):
    """Indifferent to rotation and shift. It holds no trained model, only a few constants."""

    version = "1"
    calibration = ScreenCalibration(
        slope=0.2, intercept=-4.2, score_slope=0.72, score_intercept=-2.8, score_spread=15
    )

    def sketch(self, template: Template) -> bytes:
        return sketch.sketch(sketch.points(template.minutiae))

    def pack(self, sketches: Sequence[bytes]) -> Packed:
        return self.pack_joined(b"".join(sketches), np.cumsum([len(one) for one in sketches]))

    def pack_joined(self, data: bytes, ends: NDArray[np.int64]) -> Packed:
        from biofuse_fingerprint.matching import edges

        # The compiled loops check no bounds.
        words, starts = np.frombuffer(data, "<u2"), np.concatenate([[0], ends]) // 2
        if np.diff(starts).min() <= 0 or starts[-1] != len(words):
            raise ValueError("damaged sketches")
        if (words[starts[:-1]] != sketch.MARK).any():
            words, starts = edges.mark_all(words, starts)
            words.flags.writeable = False  # Or numba would compile the kernel a second time.
        minutiae, uneven = np.divmod(np.diff(starts) - 1, sketch.NEIGHBOURS)
        if uneven.any() or minutiae.max() > sketch.MOST_MINUTIAE:
            raise ValueError("damaged sketches")
        return Packed(words, starts)

    def prepare_probe(self, template: Template, reference: Packed, templates: int) -> ScreenProbe:
        spared = parameters.NEVER_ABANDONED / templates
        shares = [share + spared for share in parameters.SHARES_KEPT]
        return _probe(template, reference, [*shares, _second_stage_size(templates) / templates])

    def prepare_thorough_probe(
        self, template: Template, reference: Packed, templates: int
    ) -> ScreenProbe:
        """It abandons no sketch, and about ten times as many reach the second stage."""
        second = parameters.THOROUGH_PER_ROOT / templates**0.5
        return _probe(template, reference, [1.0] * (sketch.PARTS - 1) + [second])

    def values(self, template: Template | ScreenProbe, packed: Packed) -> Floats:
        from biofuse_fingerprint.matching import kernel

        probe = template
        if not isinstance(probe, ScreenProbe):
            probe = self.prepare_probe(probe, packed, len(packed))
        return kernel.scores(
            probe.coarse, probe.table, probe.points, packed.words, packed.starts, probe.floors
        )

    def warm_up(self) -> None:
        from biofuse_fingerprint.matching import edges

        points = edges.central_first(np.zeros((4, 1)))
        one_minutia = np.array([sketch.MARK, *[0] * sketch.NEIGHBOURS], "<u2").tobytes()
        self.values(ScreenProbe(points), self.pack([one_minutia]))


class ShortlistScreen(MinutiaScreen):
    """The second stage for every sketch, where the vectors have taken the place of the first."""

    # From what `python -m tools.training.train_scorer fingerprint` prints, with a forecast that is
    # chosen so that few mates are lost, and strangers cost few scores.
    calibration = ScreenCalibration(
        slope=0.17, intercept=-5.5, score_slope=0.45, score_intercept=-1, score_spread=4
    )

    def prepare_probe(self, template: Template, reference: Packed, templates: int) -> ScreenProbe:
        return _tables(template)

    prepare_thorough_probe = Screen.prepare_thorough_probe

    def values(self, template: Template | ScreenProbe, packed: Packed) -> Floats:
        from biofuse_fingerprint.matching import kernel

        probe = template if isinstance(template, ScreenProbe) else _tables(template)
        values, every = np.empty(len(packed)), np.arange(len(packed))
        kernel.global_scores(probe.table, probe.points, packed.words, packed.starts, every, values)
        return values


def _tables(template: Template) -> ScreenProbe:
    if template.screen_probe is None:
        template.screen_probe = ScreenProbe(sketch.points(template.minutiae))
    return template.screen_probe


def _probe(template: Template, reference: Packed, shares: list[float]) -> ScreenProbe:
    """Each part's floor is the sum that its share of the gallery is expected to reach."""
    probe = _tables(template).without_floors()
    sums = np.sort(probe.first_stage(reference))[:, ::-1]
    probe.floors = np.array([_reached(*pair) for pair in zip(sums, shares, strict=True)])
    return probe


def _empty_table(width: int) -> NDArray[np.uint8]:
    # A row for every key that a word can hold, so that no damaged sketch reads past the end.
    size = (2**16 >> sketch.KEY_SHIFT) * width
    # A row that straddled two cache lines would be read at half the speed.
    space = np.zeros(size + width, np.uint8)
    return space[-space.ctypes.data % width :][:size].reshape(-1, width)


def _second_stage_size(templates: int) -> int:
    """The second stage costs some fifteen times a whole first stage."""
    return int(16 + 0.004 * templates + 3 * templates**0.5)


def _reached(descending: Floats, share: float) -> float:
    """The sum that this share reaches. Where the sample is too small to tell, the sums' roots are
    taken to be normal."""
    if share >= 1:
        return 0.0
    rank = round(share * len(descending))
    if rank >= parameters.FEWEST_FOR_FLOOR or len(descending) < 20 * parameters.FEWEST_FOR_FLOOR:
        return float(descending[max(rank - 1, 0)])
    ranks = parameters.FEWEST_FOR_FLOOR * np.array([1, 10])
    z = [-NormalDist().inv_cdf(one) for one in (*(ranks / len(descending)), share)]
    high, low = np.sqrt(descending[ranks - 1])
    return float(high + (high - low) * (z[2] - z[0]) / (z[0] - z[1])) ** 2
