import numpy as np
import pytest
from scipy import stats

from biofuse.models.tails import MARKOV_BOUND, fit_tail
from biofuse.paper.fused_tails import FusedTails, independent_sum
from biofuse.paper.nbf import Fusion
from biofuse.paper.rules import FpirRule
from tests.paper.worlds import adaptive, channel, scan


@pytest.mark.parametrize("count", [2, 4, 10])
def test_a_sum_of_exponential_tails_is_a_gamma(count):
    total = independent_sum((MARKOV_BOUND,) * count)
    for chance in (1e-2, 1e-6, 1e-10):
        assert total.level(chance) == pytest.approx(stats.gamma(count).isf(chance), abs=0.25)


def test_matchers_of_one_trait_are_not_taken_as_independent():
    both = frozenset("ab")
    assert FusedTails({}, {"a": "face", "b": "face"}).tail(both).level(1e-4) == pytest.approx(
        18.4, abs=0.1
    )
    assert FusedTails({}, {"a": "face", "b": "iris"}).tail(both).level(1e-4) < 12


def rule_for(names, fpir, rng):
    tails = {frozenset([name]): fit_tail(rng.exponential(size=10**5) - 1, 1) for name in names}
    return FpirRule(fpir, FusedTails(tails, {name: name for name in names}))


@pytest.mark.parametrize(
    ("people", "modalities", "samples"), [(20, 1, 1), (500, 1, 4), (100, 3, 1)]
)
@pytest.mark.parametrize("method", [scan, adaptive])
@pytest.mark.slow
def test_the_fpir_is_what_was_asked_for(people, modalities, samples, method):
    rng = np.random.default_rng(7)
    names = "abc"[:modalities]
    rule, accepted = rule_for(names, 0.1, rng), 0
    owners = np.repeat(np.arange(people), samples)
    for _ in range(400):
        fusion = Fusion([channel(rng.exponential(size=len(owners)) - 1, n, owners) for n in names])
        method(fusion, rule)
        accepted += rule.match(fusion) is not None
    assert 0.04 < accepted / 400 < 0.125


def test_missing_scores_are_neutral_and_absent_people_are_no_candidates():
    fusion = Fusion([channel([2, np.nan], "a", [0, 1], 4), channel([3, -1], "b", [0, 2], 4)])
    scan(fusion, None)
    assert fusion.evidence.tolist() == [5, 0, -1, -np.inf]
    assert fusion.ranked(9) == [0, 1, 2]


def test_only_the_best_of_several_samples_counts():
    fusion = Fusion([channel([3, 4, 2, 1], owners=[0, 0, 0, 1])])
    fusion.score(0, np.array([1, 0]))
    assert fusion.evidence.tolist() == [4, 1]
    assert fusion.spent == 4
