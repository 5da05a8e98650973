"""How closely two aligned prints' minutiae agree, and how many that should agree do not.

Pixels are at 500 dpi. The constants were chosen on the prints that the extractor was trained on.
"""

import math

import numpy as np

from biofuse_fingerprint.matching.alignment import Places, warp
from biofuse_fingerprint.matching.compiling import compiled
from biofuse_fingerprint.matching.sketch import Floats

#: Pixels within which the other print's minutiae show that one lies inside the overlap.
_REACH = 55.0
#: Pixels, and the cosine of the angle, by which paired minutiae may differ.
_PAIR_DISTANCE, _PAIR_COSINE = 15.0, 0.825
#: The squared pixels, and the fall in that cosine, that make a pair e times less exact.
_EXACT_SQUARE, _EXACT_COSINE = 28.0, 0.025
#: Pixels ahead of a minutia at which the warp shows how its direction turns.
_AHEAD = 10.0


@compiled
def measure(
    p: Places,
    p_dir: Places,
    p_points: Floats,
    t: Places,
    t_dir: Places,
    t_points: Floats,
    turn: complex,
    shift: complex,
    count: int,
    scratch: Places,
) -> tuple[float, ...]:
    """The measures of `evidence.AGREEMENT`, under the warp that `alignment.align` has returned."""
    moved, ahead, heading = scratch[4], scratch[5], scratch[6]
    for a in range(len(p)):
        ahead[a] = p[a] + _AHEAD * p_dir[a]
    warp(ahead[: len(p)], turn, shift, scratch[0], scratch[1], count, heading)
    p_near, p_fit, p_best, p_exact = (
        np.zeros(len(p)),
        np.zeros(len(p)),
        np.zeros(len(p)),
        np.zeros(len(p)),
    )
    t_near, t_fit, t_paired = np.zeros(len(t)), np.zeros(len(t)), np.zeros(len(t))
    for a in range(len(p)):
        step = heading[a] - moved[a]
        direction = step * (1 / math.sqrt(step.real**2 + step.imag**2 + 1e-9))
        for b in range(len(t)):
            step = t[b] - moved[a]
            square = step.real * step.real + step.imag * step.imag
            near = max(0.0, 1 - square / _REACH**2)
            p_near[a], t_near[b] = p_near[a] + near, t_near[b] + near
            if square < _PAIR_DISTANCE**2:
                cosine = direction.real * t_dir[b].real + direction.imag * t_dir[b].imag
                fit = (
                    (1 - square / _PAIR_DISTANCE**2) * (cosine - _PAIR_COSINE) / (1 - _PAIR_COSINE)
                )
                if fit > p_fit[a]:
                    p_fit[a], p_best[a] = fit, b
                    p_exact[a] = math.exp((cosine - 1) / _EXACT_COSINE - square / _EXACT_SQUARE)
                t_fit[b] = max(t_fit[b], fit)
    exact = sure_exact = sure = rare = bending = 0.0
    p_inside, t_inside, p_unpaired, t_unpaired = 2.0, 2.0, 0.5, 0.5
    for a in range(len(p)):
        b, weight, fit = int(p_best[a]), p_points[a, 3], 0.0
        if p_fit[a] > 0.05 and p_fit[a] >= t_fit[b]:
            fit = t_paired[b] = p_fit[a]
            both = weight * t_points[b, 3]
            exact, sure_exact = exact + p_exact[a], sure_exact + both * p_exact[a]
            sure, rare = sure + both * fit, rare + fit / math.sqrt(p_near[a] * t_near[b])
        inside = min(p_near[a], 1.0) * weight
        p_inside += inside * weight
        p_unpaired += inside * max(0.0, 1 - 2 * fit)
    for b in range(len(t)):
        inside = min(t_near[b], 1.0) * t_points[b, 3]
        t_inside += inside * t_points[b, 3]
        t_unpaired += inside * max(0.0, 1 - 2 * t_paired[b])
    for centre in range(count):
        bending += scratch[1, centre].real ** 2 + scratch[1, centre].imag ** 2
    overlap, unpaired = math.sqrt(p_inside * t_inside), math.sqrt(p_unpaired * t_unpaired)
    return (
        math.sqrt(overlap),
        1 / math.sqrt(overlap),
        exact,
        sure_exact,
        unpaired,
        rare,
        sure / overlap,
        math.sqrt(bending / count),
    )
