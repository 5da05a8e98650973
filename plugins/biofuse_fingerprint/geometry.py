"""Minutiae as points: their mirror image, and whether ready ones lie as a finger's can.

SourceAFIS pairs minutiae by the lengths and angles of the lines between them, and takes for granted
that those vary. Where they do not, any two templates agree, and strangers score as mates do.
The check runs for every enrolled template, and on so few numbers numpy would be the slower.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import compress
from operator import mul

from biofuse import Minutiae, SampleError
from biofuse_fingerprint import parameters


def check(minutiae: Minutiae) -> None:
    """Too few minutiae are refused elsewhere."""
    if len(minutiae.types) > parameters.MOST_MINUTIAE:
        raise SampleError(
            f"over the limit of {parameters.MOST_MINUTIAE} minutiae", cause="unreadable"
        )
    if len(minutiae.types) >= parameters.FEWEST_MINUTIAE and (fault := _fault(minutiae)):
        raise SampleError(
            f"its minutiae {fault}, as no finger's do, and it would match strangers; "
            "check the resolution and the program that wrote it",
            cause="unreadable",
        )


def only(minutiae: Minutiae, kept: list[bool]) -> Minutiae:
    return replace(
        minutiae,
        x=list(compress(minutiae.x, kept)),
        y=list(compress(minutiae.y, kept)),
        directions=list(compress(minutiae.directions, kept)),
        types="".join(compress(minutiae.types, kept)),
        confidences=bytes(compress(minutiae.confidences, kept)),
    )


def scaled(minutiae: Minutiae, factor: float) -> Minutiae:
    x, y = ([round(factor * place) for place in own] for own in (minutiae.x, minutiae.y))
    return replace(minutiae, x=x, y=y)


def mirrored(minutiae: Minutiae) -> Minutiae:
    # Just under a whole turn would be rounded up to one, which SourceAFIS refuses.
    turned = [min((math.pi - one) % math.tau, 6.283) for one in minutiae.directions]
    return replace(minutiae, x=[minutiae.width - 1 - x for x in minutiae.x], directions=turned)


def area_a_minutia(minutiae: Minutiae) -> float:
    """In square pixels, of a rectangle that they would fill evenly."""
    return 12 * math.prod(_deviations(minutiae)) / len(minutiae.types)


def _fault(minutiae: Minutiae) -> str | None:
    xs, ys, directions = minutiae.x, minutiae.y, minutiae.directions
    side = parameters.CROWDING_CELL
    breadth, length = _deviations(minutiae)
    if breadth < parameters.LEAST_BREADTH:
        return "lie on one point" if length < parameters.LEAST_BREADTH else "lie on one line"
    cells = {(x // side, y // side) for x, y in zip(xs, ys, strict=True)}
    if len(cells) < parameters.FEWEST_CELLS_A_MINUTIA * len(xs):
        return "crowd on one another"
    turns = (abs(math.remainder(one - directions[0], math.tau)) for one in directions)
    return "all point one way" if all(turn < parameters.LEAST_TURN for turn in turns) else None


def _deviations(minutiae: Minutiae) -> tuple[float, float]:
    """The standard deviations of their places, across and along the line that fits best."""
    xs, ys = minutiae.x, minutiae.y
    count = len(xs)
    x, y = sum(xs) / count, sum(ys) / count
    xx = sum(map(mul, xs, xs)) / count - x * x
    yy = sum(map(mul, ys, ys)) / count - y * y
    xy = sum(map(mul, xs, ys)) / count - x * y
    middle, gap = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    return math.sqrt(max(middle - gap, 0)), math.sqrt(max(middle + gap, 0))
