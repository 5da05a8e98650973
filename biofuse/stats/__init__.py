"""Error rates with intervals that allow for decisions sharing people, after Schuckers.

Equation numbers are those of his slides, "Distribution-Free Statistical Methods for Biometric
Performance Evaluation". Everything exported here keeps working in later releases.
"""

from biofuse.stats.comparisons import Difference, FTest, difference, f_test
from biofuse.stats.correlations import Correlations, correlations
from biofuse.stats.curves import Curve, det_curve
from biofuse.stats.decisions import Decisions
from biofuse.stats.planning import attempts_needed, people_needed
from biofuse.stats.rates import Rate, rate
from biofuse.stats.scores import Scores

__all__ = [
    "Correlations",
    "Curve",
    "Decisions",
    "Difference",
    "FTest",
    "Rate",
    "Scores",
    "attempts_needed",
    "correlations",
    "det_curve",
    "difference",
    "f_test",
    "people_needed",
    "rate",
]
