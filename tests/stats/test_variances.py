"""The fast variances against Eqs. 9–16 taken literally, over all pairs of decisions."""

import itertools
from collections import Counter, defaultdict
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from biofuse import InputError, stats
from biofuse.stats import Decisions
from biofuse.stats.decisions import PairDecisions

pair_decisions = st.lists(
    st.tuples(st.booleans(), st.integers(0, 5), st.integers(0, 5)).filter(lambda d: d[1] != d[2]),
    min_size=2,
    max_size=40,
)


def class_of(a, b):
    """Eq. 15."""
    (i, k, repeat), (i2, k2, repeat2) = a, b
    if (i, k) == (i2, k2):
        return "eta"
    if (i, k) == (k2, i2):
        return "xi1" if repeat == repeat2 else "xi2"
    if i == i2:
        return "omega1"
    if k == k2:
        return "omega2"
    return "omega3" if i == k2 or k == i2 else None


def literal(decisions):
    wrong, seen, keys = [d[0] for d in decisions], Counter(), []
    for _, i, k in decisions:
        keys.append((i, k, seen[i, k]))
        seen[i, k] += 1
    p, products = np.mean(wrong), defaultdict(list)
    for a, b in itertools.permutations(range(len(keys)), 2):
        products[class_of(keys[a], keys[b])].append((wrong[a] - p) * (wrong[b] - p))
    c = defaultdict(
        float, {name: np.mean(v) / (p * (1 - p)) for name, v in products.items() if name}
    )
    people, n, inflated = range(6), seen, len(wrong)
    for i, k in itertools.permutations(people, 2):
        rest = [j for j in people if j not in (i, k)]
        both = min(n[i, k], n[k, i])
        inflated += (
            c["eta"] * n[i, k] * (n[i, k] - 1)
            + c["omega1"] * n[i, k] * sum(n[i, j] for j in rest)
            + c["omega2"] * n[i, k] * sum(n[j, k] for j in rest)
            + c["omega3"] * n[i, k] * sum(n[j, i] + n[k, j] for j in rest)
            + c["xi1"] * both
            + c["xi2"] * (n[i, k] * n[k, i] - both)
        )
    return max(p * (1 - p) * inflated / len(wrong) ** 2, 0), dict(c)


@given(pair_decisions, st.booleans())
def test_eq_16(decisions, sparse):
    wrong, probes, templates = map(np.array, zip(*decisions, strict=True))
    assume(0 < wrong.mean() < 1)
    fast = Decisions.by_pair(wrong, probes, templates)
    if sparse:
        fast = PairDecisions(wrong, np.arange(2000), [probes, templates])
    variance, correlations = literal(decisions)
    assert stats.rate(fast).se ** 2 == pytest.approx(variance, abs=1e-12)
    assert asdict(stats.correlations(fast)) == pytest.approx({"rho": 0, **correlations}, abs=1e-9)


@given(st.lists(st.tuples(st.booleans(), st.sampled_from("abcde")), min_size=2, max_size=40))
def test_eqs_12_and_14(decisions):
    wrong, people = map(np.array, zip(*decisions, strict=True))
    p, total = wrong.mean(), len(wrong)
    assume(0 < p < 1)
    pairs = [(a, b) for a, b in itertools.permutations(range(total), 2) if people[a] == people[b]]
    rho = np.mean([(wrong[a] - p) * (wrong[b] - p) for a, b in pairs] or [0]) / (p * (1 - p))
    variance = (
        p * (1 - p) / total**2 * (total + rho * sum(n * (n - 1) for n in Counter(people).values()))
    )
    fast = Decisions.by_person(wrong, people)
    assert (fast.variance, stats.correlations(fast).rho) == pytest.approx(
        (variance, rho), abs=1e-12
    )


def test_eq_10():
    assert Decisions.independent([True] * 3 + [False] * 17).variance == pytest.approx(
        0.15 * 0.85 / 20
    )


def test_a_symmetric_matcher_gains_nothing_from_both_orders():
    first, second = np.triu_indices(30, 1)
    wrong = np.random.default_rng(0).random(len(first)) < 0.1 + 0.3 * (first < 5)
    once = Decisions.by_pair(wrong, first, second)
    twice = Decisions.by_pair(np.tile(wrong, 2), np.r_[first, second], np.r_[second, first])
    assert twice.variance == pytest.approx(once.variance)
    assert stats.correlations(twice).xi1 == pytest.approx(1)
    pooled = stats.correlations(once, symmetric=True)
    assert pooled.omega1 == pooled.omega3 == pytest.approx(stats.correlations(twice).omega2)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Decisions.independent([]),
        lambda: Decisions.by_person([True], ["a", "b"]),
        lambda: Decisions.by_pair([True], ["a"], ["a"]),
        lambda: stats.rate(Decisions.independent([True]), method="guess"),
        lambda: stats.rate(Decisions.independent([True]), level=95),
    ],
)
def test_bad_input_is_refused(make):
    with pytest.raises(InputError):
        make()
