"""The search methods by name."""

from __future__ import annotations

import math
import re
from functools import cache

from biofuse.engine import pseudo
from biofuse.engine.adaptive import AdaptiveSearch
from biofuse.engine.parameters import MISS_BUDGET
from biofuse.engine.search import Exhaustive, Method, NaiveBayesSearch, PivotOrder, Unimodal
from biofuse.errors import InputError

_INDEXES: dict[str, type[pseudo.PseudoScore]] = {
    "phi": pseudo.LpNorm,
    "pi": pseudo.SpearmanRho,
    "footrule": pseudo.SpearmanFootrule,
    "kendall": pseudo.KendallTau,
    "whitened": pseudo.WhitenedCosine,
}
NAMES = (
    "default, exhaustive, ub, pi-INDEX-nbs-nbf or pi-INDEX-nbf, where INDEX is "
    f"{', '.join(_INDEXES)}, or an Lp norm such as l2"
)


def method_name(text: str) -> str:
    return text.lower().replace("φ", "-phi").replace("π", "-pi")


def method_named(name: str, miss_budget: float = MISS_BUDGET, candidates: int = 1) -> Method:
    name = method_name(name)
    plain: dict[str, Method] = {
        "default": AdaptiveSearch(miss_budget, candidates),
        "exhaustive": Exhaustive(),
        "ub": Unimodal(),
    }
    if name in plain:
        return plain[name]
    indexed = re.fullmatch(r"pi-([^-]+)(-nbs)?-nbf", name)
    if indexed and (kind := _index_named(indexed[1])):
        return NaiveBayesSearch(kind) if indexed[2] else PivotOrder(kind)
    raise InputError(f"there is no method {name!r}; use {NAMES}")


@cache
def _index_named(name: str) -> type[pseudo.PseudoScore] | None:
    if re.fullmatch(r"l(inf|[1-9](\.\d+)?)", name):
        return pseudo.lp_norm(math.inf if name == "linf" else float(name[1:]))
    return _INDEXES.get(name)
