"""How large a study must be for its interval to reach a wanted margin."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable

from scipy import special

from biofuse.errors import InputError
from biofuse.stats import parameters
from biofuse.stats.correlations import Correlations
from biofuse.stats.rates import check_level


def people_needed(
    rate: float,
    margin: float,
    correlations: Correlations,
    *,
    attempts: int = 1,
    pairs: bool = False,
    level: float = 0.95,
) -> int | None:
    """For a large-sample interval of ± `margin`; None if a billion would not do.

    Each person makes `attempts` decisions or, with `pairs`, that many against every other person.
    """
    enough = _test(rate, margin, correlations, pairs, level)
    return _least(lambda people: enough(people, attempts), 2)


def attempts_needed(
    rate: float,
    margin: float,
    correlations: Correlations,
    *,
    people: int,
    pairs: bool = False,
    level: float = 0.95,
) -> int | None:
    """None if no number would do: correlated attempts cannot make up for too few people."""
    enough = _test(rate, margin, correlations, pairs, level)
    return _least(lambda attempts: enough(people, attempts), 1)


def _least(enough: Callable[[int], bool], start: int) -> int | None:
    found = start + bisect_left(range(start, parameters.LARGEST_STUDY), True, key=enough)
    return found if found < parameters.LARGEST_STUDY else None


def _test(
    rate: float, margin: float, given: Correlations, pairs: bool, level: float
) -> Callable[[int, int], bool]:
    check_level(level, replicates=10)
    if not (0 < rate < 1 and 0 < margin < 1):
        raise InputError("--rate and --margin must be above 0 and below 1, as 0.02 is for 2%")
    if not all(-1 <= value <= 1 for value in vars(given).values()):
        raise InputError("a correlation must be from -1 to 1")
    # A negative estimate is sampling noise, and would promise too much.
    c = Correlations(**{name: max(value, 0) for name, value in vars(given).items()})
    wanted = (margin / special.ndtri((1 + level) / 2)) ** 2

    def enough(people: int, attempts: int) -> bool:
        """Eqs. 14 and 16, for balanced data."""
        if people < 2 or attempts < 1:
            raise InputError("a study needs at least two people and one attempt")
        decisions, inflation = people * attempts, 1 + c.rho * (attempts - 1)
        if pairs:
            decisions *= people - 1
            shared = (c.omega1 + c.omega2 + 2 * c.omega3) * attempts * (people - 2)
            inflation = 1 + c.xi1 + (c.eta + c.xi2) * (attempts - 1) + shared
        return bool(rate * (1 - rate) * inflation / decisions <= wanted)

    return enough
