"""Log-likelihood ratios as lines (Eqs. 14 and 15), fitted by Firth's logistic regression."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from biofuse.arrays import Floats

Number = TypeVar("Number", float, Floats)


@dataclass(frozen=True)
class Line:
    slope: float
    intercept: float

    def __call__(self, x: Number) -> Number:
        return self.slope * x + self.intercept

    def inverse(self, y: float) -> float:
        return (y - self.intercept) / self.slope

    def toward(self, other: Line, share: float) -> Line:
        """The line that lies `share` of the way from this one to `other`."""
        return Line(
            self.slope + share * (other.slope - self.slope),
            self.intercept + share * (other.intercept - self.intercept),
        )


def fit_ratio(genuine: Floats, impostor: Floats) -> Line:
    """log(genuine density / impostor density) as a line.

    Firth's penalty keeps the fit finite when the classes do not overlap. A logistic intercept
    holds the training set's prior odds; they are taken out so that 0 means "no evidence".
    """
    values = np.concatenate([genuine, impostor]).astype(np.float64)
    centre, scale = float(values.mean()), float(values.std())
    if scale == 0:
        return Line(0.0, 0.0)
    is_genuine = (np.arange(len(values)) < len(genuine)).astype(np.float64)
    offset, gain = _firth((values - centre) / scale, is_genuine)
    prior_odds = math.log(len(genuine) / len(impostor))
    return Line(float(gain / scale), float(offset - gain * centre / scale - prior_odds))


def _firth(x: Floats, y: Floats) -> Floats:
    design = np.stack([np.ones_like(x), x])

    def assess(coefficients: Floats) -> tuple[float, Floats]:
        """The penalised log-likelihood, and the scoring step from here."""
        logit = coefficients @ design
        softplus = np.logaddexp(0, logit)
        chance, variance = np.exp(logit - softplus), np.exp(logit - 2 * softplus)
        information = (design * variance) @ design.T
        determinant = np.linalg.det(information)
        if not determinant > 0:
            return -math.inf, np.zeros(2)
        covariance = np.linalg.inv(information)
        leverage = variance * ((covariance @ design) * design).sum(axis=0)
        gradient = design @ (y - chance + leverage * (0.5 - chance))
        likelihood = float((y * logit - softplus).sum() + 0.5 * np.log(determinant))
        return likelihood, covariance @ gradient

    best: Floats = np.array([math.log(y.mean() / (1 - y.mean())), 0.0])
    likelihood, step = assess(best)
    for _ in range(500):
        if np.abs(step).max() < 1e-8:
            break
        reached, onward = assess(best + step)
        if reached > likelihood:
            best, likelihood, step = best + step, reached, onward
        else:
            step = step / 2
    return best
