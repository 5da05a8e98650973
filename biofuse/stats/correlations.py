"""The correlations of Eqs. 11, 13 and 15, by moments."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from biofuse.stats.decisions import Cells, Decisions, PairDecisions


@dataclass(frozen=True, kw_only=True)
class Correlations:
    """Between two decisions. One that the data has no such two for is 0."""

    #: On one person: ρ for false non-matches, and ψ for failures to acquire.
    rho: float = 0.0
    #: On the same probe person and the same template person.
    eta: float = 0.0
    #: Sharing only the probe person; only the template person; one person in both roles.
    omega1: float = 0.0
    omega2: float = 0.0
    omega3: float = 0.0
    #: On the same two people in reversed roles: the same repeat of each, and different ones.
    xi1: float = 0.0
    xi2: float = 0.0


def correlations(decisions: Decisions, *, symmetric: bool = False) -> Correlations:
    """Each is the mean product of residuals over its class of pairs, over p(1 − p).

    Repeats of a pair are numbered in the order given. Under a `symmetric` matcher roles mean
    nothing, so the three ω are pooled, and so are η and ξ2. The variance is the same either way.
    """
    spread = decisions.estimate * (1 - decisions.estimate)
    if spread == 0:
        return Correlations()
    residuals, total = decisions.residuals * decisions.total, decisions.total
    if isinstance(decisions, PairDecisions):
        repeats, matched = _reversed_repeats(decisions)
        products = _pair_classes(residuals, total * spread, repeats)
        pairs = _pair_classes(decisions.counts.astype(np.float64), total, matched)
    else:
        products = {"rho": residuals @ residuals - total * spread}
        pairs = {"rho": decisions.counts @ decisions.counts - total}
    pools = [("omega1", "omega2", "omega3"), ("eta", "xi2")] if symmetric else []
    found = {}
    for name in products:
        pool = next((pool for pool in pools if name in pool), (name,))
        count = sum(pairs[member] for member in pool)
        found[name] = float(sum(products[m] for m in pool) / count / spread) if count else 0.0
    return Correlations(**{name: round(value, 12) + 0.0 for name, value in found.items()})


def _pair_classes(cells: Cells, own: float, same_repeat: float) -> dict[str, float]:
    """Sums of products by class. `own` is that of each decision with itself."""
    as_probe, as_template = cells.sum(axis=1), cells.sum(axis=0)
    same, mirrored = (cells * cells).sum(), (cells * cells.T).sum()
    return {
        "eta": same - own,
        "omega1": as_probe @ as_probe - same,
        "omega2": as_template @ as_template - same,
        "omega3": 2 * (as_probe @ as_template - mirrored),
        "xi1": same_repeat,
        "xi2": mirrored - same_repeat,
    }


def _reversed_repeats(decisions: PairDecisions) -> tuple[float, int]:
    """Over decisions (i, k, ℓ) that have a (k, i, ℓ): the sum of products, and how many."""
    size = len(decisions.names)
    probes, templates = (side.astype(np.int64) for side in decisions.sides)
    order = np.argsort(probes * size + templates, kind="stable")
    probes, templates, wrong = probes[order], templates[order], decisions.wrong[order]
    cells, reverse = probes * size + templates, templates * size + probes
    partner = (
        np.searchsorted(cells, reverse) + np.arange(len(cells)) - np.searchsorted(cells, cells)
    )
    exists = (partner < len(cells)) & (cells[partner.clip(max=len(cells) - 1)] == reverse)
    own, other = wrong[exists] - decisions.estimate, wrong[partner[exists]] - decisions.estimate
    return float(own @ other), len(own)
