"""The resolution that a record states, checked."""

from __future__ import annotations

from biofuse import Sample
from biofuse_containers import parameters
from biofuse_containers.parts import unreadable

#: The standards' codes for a unit of length. They have none for the millimetre.
NO_UNIT, INCH, CENTIMETRE, MILLIMETRE = 0, 1, 2, -1
_UNITS = {
    INCH: ("an inch", 1),
    CENTIMETRE: ("a centimetre", 2.54),
    MILLIMETRE: ("a millimetre", 25.4),
}

Dpi = tuple[float, float]


def stated_dpi(sample: Sample, field: str, unit: int, across: float, down: float) -> Dpi | None:
    """Across and down. None if it is not credible and the user has given one."""
    name, in_an_inch = _UNITS.get(unit, ("in an unknown unit", 0))
    dpi = round(across * in_an_inch), round(down * in_an_inch)
    least, most = parameters.CREDIBLE_DPI
    if least <= min(dpi) and max(dpi) <= most:
        return dpi
    if sample.given_dpi:
        return None
    raise unreadable(
        f"its resolution ({field}) is {across:g} × {down:g} pixels {name}, "
        f"which is not from {least} to {most} dpi; give the true one with --dpi"
    )
