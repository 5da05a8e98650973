"""Error rates with intervals that allow for decisions sharing people, after Schuckers.

Equation numbers are those of his slides, "Distribution-Free Statistical Methods for Biometric
Performance Evaluation". Everything exported here keeps working in later releases.
"""

from biofuse.stats.comparisons import Difference, FTest, difference, f_test
from biofuse.stats.correlations import Correlations, correlations
from biofuse.stats.curves import Curve, det_curve
from biofuse.stats.decisions import Decisions
from biofuse.stats.groups import Groups, by_group
from biofuse.stats.operating_points import OperatingPoint, at_fmr
from biofuse.stats.planning import attempts_needed, people_needed
from biofuse.stats.rates import Rate, rate
from biofuse.stats.scores import Scores

__all__ = [
    "Correlations",
    "Curve",
    "Decisions",
    "Difference",
    "FTest",
    "Groups",
    "OperatingPoint",
    "Rate",
    "Scores",
    "at_fmr",
    "attempts_needed",
    "by_group",
    "correlations",
    "det_curve",
    "difference",
    "f_test",
    "people_needed",
    "rate",
]
