import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from biofuse import stats
from biofuse.stats import Decisions, bootstraps
from biofuse.stats.curves import equal_error
from biofuse.stats.rates import METHODS
from tools.benchmarks.statistics import coverage, stats_checks
from tools.benchmarks.statistics.coverage import Cell


def drawn(cell, seed=0):
    return cell.decisions(cell.latent(np.random.default_rng(seed)))


@given(st.integers(1, 200), st.floats(0, 1))
def test_independent_decisions_get_clopper_and_pearsons_interval(count, share):
    errors = round(share * count)
    rate = stats.rate(Decisions.independent(np.arange(count) < errors))
    assert (rate.low, rate.high) == pytest.approx(
        scipy_stats.binomtest(errors, count).proportion_ci(), abs=1e-9
    )


@pytest.mark.parametrize("method", METHODS)
def test_no_errors_still_gives_an_upper_bound(method):
    rate = stats.rate(Decisions.by_person(np.zeros(500), np.arange(500) % 50), method=method)
    assert (rate.low, rate.high) == (0, pytest.approx(1 - 0.025 ** (1 / 50)))
    assert stats.rate(drawn(Cell("FMR", 25, 1e-9, "none")), method=method).high > 3 / 600


def test_repeating_the_same_decisions_is_not_more_data():
    wrong, people = np.arange(80) < 8, np.arange(80)
    once, often = (
        stats.rate(Decisions.by_person(np.tile(wrong, n), np.tile(people, n))) for n in (1, 10)
    )
    assert often.se == pytest.approx(once.se)
    assert often.high >= once.high - 1e-9


@pytest.mark.parametrize("method", bootstraps.BOOTSTRAPS)
def test_bootstraps_are_seeded(method):
    decisions = drawn(Cell("FMR", 25, 0.1, "both"))
    rates = [stats.rate(decisions, method=method, rng=seed) for seed in (1, 1, 2)]
    assert rates[0] == rates[1] != rates[2]


@pytest.mark.parametrize("method", ["subsets", "two-instance", "person"])
def test_bootstraps_on_tallies_match_literal_resampling(method):
    rng, size = np.random.default_rng(0), 12
    probes, templates = rng.integers(size, size=(2, 400))
    probes, templates = probes[probes != templates], templates[probes != templates]
    decisions = Decisions.by_pair(rng.random(len(probes)) < 0.1 + 0.04 * probes, probes, templates)

    def replicate():
        rows = rng.integers(size, size=(size, 1))
        columns = {
            "subsets": np.arange(size),
            "two-instance": rng.integers(size, size=(size, size)),
            "person": rows.T,
        }
        return (
            decisions.errors[rows, columns[method]].sum()
            / decisions.counts[rows, columns[method]].sum()
        )

    fast = bootstraps.BOOTSTRAPS[method](decisions, 3000, rng)
    assert scipy_stats.ks_2samp(fast, [replicate() for _ in range(3000)]).pvalue > 0.001


@pytest.mark.parametrize(
    "cell",
    [
        Cell("FMR", 100, 0.02, "both"),
        Cell("FMR", 100, 0.001, "probe"),
        Cell("FNMR", 100, 0.01, "strong"),
    ],
)
def test_the_default_covers_where_the_binomial_does_not(cell):
    default, binomial = coverage.coverage(cell, 500, ("default", "binomial"))
    assert default >= 0.92 > binomial


@pytest.mark.slow
@pytest.mark.parametrize("cell", [Cell("FMR", 100, 0.01, "both"), Cell("FNMR", 100, 0.1, "strong")])
def test_tests_keep_their_level(cell):
    assert coverage.rejections(cell, 300).max() <= 0.07


@pytest.mark.parametrize("kind", ["FMR", "FNMR"])
def test_pairing_finds_a_difference_that_independence_misses(kind):
    cells = [
        Cell(kind, 100, rate, "both" if kind == "FMR" else "strong") for rate in (0.1, 0.1, 0.13)
    ]
    groups = [drawn(cell) for cell in cells]
    for bootstrap in (False, True):
        paired, apart = (
            stats.difference(*groups[1:], paired=p, bootstrap=bootstrap) for p in (True, False)
        )
        assert paired.low < paired.estimate < paired.high < 0 < apart.high
        assert paired.p_value < 0.01 < 0.05 < apart.p_value
    assert (
        stats.f_test(groups, paired=True).p_value
        < 0.02
        < stats.f_test(groups, paired=False).p_value
    )


def test_a_large_difference_is_found_without_pairing():
    groups = [
        drawn(Cell("FNMR", 100, rate, "weak"), seed) for seed, rate in enumerate((0.02, 0.02, 0.2))
    ]
    assert stats.difference(*groups[1:], paired=False).p_value < 0.001
    assert stats.f_test(groups, paired=False).p_value < 0.005


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("rate", [1e-9, 0.1])
def test_equal_decisions_do_not_differ_yet_leave_doubt(paired, rate):
    same = drawn(Cell("FNMR", 25, rate, "weak"))
    difference = stats.difference(same, same, paired=paired)
    assert (difference.p_value, stats.f_test([same] * 3, paired=paired).p_value) == (1, 1)
    assert difference.low < 0 < difference.high


def test_paired_people_are_matched_by_label():
    first = Decisions.by_person([1, 0, 0, 1], list("abcd"))
    assert (
        stats.difference(first, Decisions.by_person([1, 0, 0, 1], list("dcba")), paired=True).se
        == 0
    )
    assert stats.difference(
        first, Decisions.by_person([1, 0], list("yz")), paired=True
    ).se ** 2 == pytest.approx(1 / 16 + 1 / 8)


def normal_scores(seed, people=60):
    rng = np.random.default_rng(seed)
    effect = rng.normal(0, 0.4, people)
    probes, templates = np.indices((3 * people, people)).reshape(2, -1)
    probes %= people
    own = np.where(
        probes == templates, 2 - 2**0.5 * effect[probes], effect[probes] + effect[templates]
    )
    return stats.Scores.by_people(own + rng.normal(0, 0.68**0.5, len(own)), probes, templates)


@pytest.mark.slow
def test_the_eer_interval_and_the_band_cover_the_truth():
    curves = [stats.det_curve(normal_scores(seed), replicates=200) for seed in range(60)]
    assert np.mean([c.eer.low <= scipy_stats.norm.sf(1) <= c.eer.high for c in curves]) >= 0.88
    truths = [scipy_stats.norm.cdf(scipy_stats.norm.isf(c.fmr) - 2) for c in curves]
    inside = [
        ((c.low <= t) & (t <= c.high))[c.fmr > 0.001].mean()
        for c, t in zip(curves, truths, strict=True)
    ]
    assert np.mean(inside) >= 0.92


def test_separated_scores_give_an_eer_of_zero_with_a_bound():
    curve = stats.det_curve(stats.Scores.anonymous(np.arange(100) + 500, np.arange(200)))
    assert (curve.eer.estimate, curve.eer_threshold) == (0, 500)
    assert curve.eer.high > 0.03


def test_a_score_at_the_threshold_is_a_match():
    scores = stats.Scores.anonymous([5, np.nan], [5])
    assert (scores.false_matches(5).estimate, scores.false_non_matches(5).estimate) == (1, 0)


@pytest.mark.parametrize("name", stats_checks.FILES)
def test_rates_and_eer_agree_with_pyeer_and_scikit_learn(data, name):
    scores = stats_checks.public_scores(name)
    eer, theirs = equal_error(scores)[0], stats_checks.others(scores)
    assert theirs["rate_gap"] < 1e-12
    assert eer == pytest.approx(theirs["sklearn"], abs=1e-6)
    assert theirs["pyeer_low"] - 1e-12 <= eer <= theirs["pyeer_high"] + 1e-12


def test_planning_matches_the_closed_form():
    known = stats.Correlations(rho=0.3)
    assert stats.people_needed(0.5, 0.05, stats.Correlations()) == 385
    assert stats.people_needed(0.02, 0.005, known, attempts=5) == 1326
    assert stats.attempts_needed(0.02, 0.005, known, people=1326) == 5
    assert stats.attempts_needed(0.02, 0.005, known, people=500) is None


def test_a_plan_gives_back_its_pilots_size():
    pilot = drawn(Cell("FMR", 100, 0.05, "both"))
    known, margin = stats.correlations(pilot), 1.96 * pilot.variance**0.5
    assert stats.people_needed(pilot.estimate, margin, known, pairs=True) == pytest.approx(
        100, abs=1
    )


def test_one_persons_eer_is_not_certain():
    values = np.random.default_rng(0).normal(size=2000) + np.repeat([2, 0], 1000)
    eer = stats.det_curve(
        stats.Scores.by_people(values, np.repeat([0, 1], 1000), np.zeros(2000, int))
    ).eer
    assert eer.high - eer.low > 0.3
