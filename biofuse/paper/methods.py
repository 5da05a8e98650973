"""The paper's methods by name."""

from __future__ import annotations

import math
import re
from functools import cache

from biofuse.paper import pseudo
from biofuse.paper.nbs import Method, NaiveBayesSearch, PivotOrder, Unimodal

_INDEXES: dict[str, type[pseudo.PseudoScore]] = {
    "phi": pseudo.LpNorm,
    "pi": pseudo.SpearmanRho,
    "footrule": pseudo.SpearmanFootrule,
    "kendall": pseudo.KendallTau,
    "whitened": pseudo.WhitenedCosine,
}


def method_named(name: str) -> Method | None:
    """`name` is "ub", "pi-INDEX-nbf" or "pi-INDEX-nbs-nbf". None if there is no such method."""
    indexed = re.fullmatch(r"pi-([^-]+)(-nbs)?-nbf", name)
    if indexed and (kind := _index_named(indexed[1])):
        return NaiveBayesSearch(kind) if indexed[2] else PivotOrder(kind)
    return Unimodal() if name == "ub" else None


@cache
def _index_named(name: str) -> type[pseudo.PseudoScore] | None:
    if re.fullmatch(r"l(inf|[1-9](\.\d+)?)", name):
        return pseudo.lp_norm(math.inf if name == "linf" else float(name[1:]))
    return _INDEXES.get(name)
