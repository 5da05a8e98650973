"""The FNMR at a fixed FMR, whose threshold is itself estimated from the scores."""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from biofuse.errors import InputError
from biofuse.stats import parameters
from biofuse.stats.rates import ClusteredBeta, Rate, rate
from biofuse.stats.scores import Scores


@dataclass(frozen=True, kw_only=True)
class OperatingPoint:
    #: The FMR that was asked for, and the lowest threshold that keeps to it in these scores.
    fmr: float
    threshold: float
    fnmr: Rate
    #: False if there are too few impostor pairs to show that any threshold keeps to that FMR.
    #: The FNMR's upper limit is then 1.
    supported: bool


def at_fmr(scores: Scores, fmr: float, *, level: float = 0.95) -> OperatingPoint:
    """The interval allows for the true threshold being any at which the FMR's interval holds `fmr`.

    That doubt and the FNMR's own are combined after Newcombe, with their correlation over people.
    """
    if not 0 < fmr < 1:
        raise InputError(f"--fmr must be above 0 and below 1, as 0.001 is; not {fmr:g}")
    genuine, impostor = np.sort(scores.genuine), np.sort(scores.impostor)[::-1]
    allowed, tail = min(int(fmr * len(impostor) + 1e-9), len(impostor) - 1), (1 - level) / 2

    def threshold(errors: int) -> float:
        """The lowest at which no more than so many impostor scores are matches."""
        return math.nextafter(float(impostor[errors]), math.inf)

    def limits(errors: int) -> tuple[float, float]:
        return ClusteredBeta(scores.false_matches(threshold(errors))).interval(tail)

    def fnmr(errors: int) -> float:
        return int(genuine.searchsorted(threshold(errors))) / len(genuine)

    own = rate(scores.false_non_matches(threshold(allowed)), level=level)
    last = min(len(impostor) - 1, parameters.LOOSEST_THRESHOLD * (allowed + 10))
    strict = bisect_left(range(allowed + 1), True, key=lambda n: limits(n)[1] > fmr) - 1
    loose = bisect_left(range(last), True, allowed, key=lambda n: limits(n)[0] >= fmr)
    p, together = own.estimate, _correlation(scores, threshold(allowed))

    def both(a: float, b: float) -> float:
        return math.sqrt(a * a + b * b + 2 * together * a * b)

    low = p - both(p - own.low, p - fnmr(loose))
    high = p + both(own.high - p, fnmr(strict) - p) if strict >= 0 else 1.0
    above = [side[side >= threshold(allowed)] for side in (genuine, impostor)]
    # If the highest scores are tied, only a threshold above all of them keeps to the FMR.
    beyond = max(math.floor(top + 1), threshold(0)) if math.isfinite(top := impostor[0]) else top
    return OperatingPoint(
        fmr=fmr,
        threshold=min((float(side.min()) for side in above if len(side)), default=float(beyond)),
        fnmr=replace(
            own,
            low=max(low, 0.0),
            high=min(high, 1.0),
            se=both(own.se, (fnmr(max(strict, 0)) - fnmr(loose)) / -(2 * special.ndtri(tail))),
        ),
        supported=strict >= 0,
    )


def _correlation(scores: Scores, threshold: float) -> float:
    """Those who raise the threshold may also be those who fail it. It is taken at the high end."""
    if scores.whose is None:
        return 0.0
    decided = scores.false_matches(threshold), scores.false_non_matches(threshold)
    first, second = (
        own.by_people(own.residuals) for one in decided for own in [one.among(scores.whose.names)]
    )
    spread = float(np.linalg.norm(first) * np.linalg.norm(second))
    seen = float(first @ second) / spread if spread else 0.0
    return min(max(seen + 2 / math.sqrt(len(first)), 0.0), 1.0)
