import math

import numpy as np
import pytest
from scipy import optimize, stats

from biofuse.models.calibration import ScoreModel, equal_error_rate, fit_scores
from biofuse.models.impostors import unknown_mates
from biofuse.models.ratios import Line, fit_ratio
from biofuse.models.tails import fit_tail

# Unit normal impostors against mates five deviations higher.
TRUE_RATIO = Line(5.0, -12.5)


def firth_by_brute_force(genuine, impostor):
    x = np.concatenate([genuine, impostor])
    y = np.arange(len(x)) < len(genuine)
    design = np.stack([np.ones_like(x), x], axis=1)

    def loss(beta):
        p = stats.logistic.cdf(design @ beta)
        information = design.T @ np.diag(p * (1 - p)) @ design
        return -stats.bernoulli.logpmf(y, p).sum() - np.linalg.slogdet(information)[1] / 2

    fit = optimize.minimize(
        loss, [0, 0], method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-12}
    )
    return fit.x[1], fit.x[0] - math.log(len(genuine) / len(impostor))


@pytest.mark.parametrize("gap", [0.5, 2, 9])
def test_firth_equals_direct_maximisation_even_when_separated(gap):
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal(gap, 1, 25), rng.normal(0, 1, 200)
    line = fit_ratio(genuine, impostor)
    assert (line.slope, line.intercept) == pytest.approx(
        firth_by_brute_force(genuine, impostor), 1e-4
    )


def test_firth_on_a_two_by_two_table_adds_a_half_to_each_cell():
    line = fit_ratio(np.ones(8), np.repeat([0.0, 1.0], [17, 3]))
    assert line.slope == pytest.approx(math.log(8.5 / 3.5 * 17.5 / 0.5), 1e-6)


@pytest.mark.parametrize("impostors", [3_000, 300_000])
def test_the_ratio_does_not_depend_on_the_training_odds(impostors):
    rng = np.random.default_rng(1)
    ratio = fit_scores(rng.normal(2, 1, 3000), rng.normal(0, 1, impostors), None).ratio
    assert (ratio.slope, ratio.intercept) == pytest.approx((2, -2), abs=0.15)


def test_a_few_genuine_pairs_move_a_starting_calibration_only_a_little():
    rng = np.random.default_rng(2)
    start, impostor = ScoreModel(TRUE_RATIO), rng.normal(size=1000)
    assert fit_scores(np.full(4, 9.0), impostor, start) is start
    assert fit_scores(rng.normal(20, 1, 6), impostor, start).ratio.slope > 4


@pytest.mark.parametrize(
    "law",
    [
        stats.expon(0, 5),
        stats.norm(0, 3),
        stats.gumbel_r(),
        stats.lognorm(0.5),
        stats.genpareto(0.1),
    ],
)
@pytest.mark.parametrize("people", [50, 500])
@pytest.mark.slow
def test_a_gallerys_tail_is_neither_loose_nor_far_too_strict_at_an_fpir_of_a_thousandth(
    law, people
):
    rng, chance, pairs = np.random.default_rng(3), 1e-3 / people, min(people**2 // 2, 8000)
    levels = [fit_tail(law.rvs(pairs, random_state=rng)).level(chance) for _ in range(200)]
    assert law.sf(levels).mean() < 1.5 * chance
    assert 1 < np.median(levels) / law.isf(chance) < 1.9


def test_a_stated_decay_is_followed_closely():
    rng = np.random.default_rng(3)
    levels = [fit_tail(rng.exponential(size=5000), 1.0).level(1e-7) for _ in range(50)]
    assert np.array(levels) == pytest.approx(-math.log(1e-7) + 0.5, abs=2.5)


def level(scores, templates, decay, chance):
    kept = scores[~unknown_mates(scores, len(scores), templates, decay)]
    return fit_tail(kept, decay).level(chance)


def test_near_duplicates_do_not_turn_a_stated_decay_into_a_heavy_tail():
    rng = np.random.default_rng(5)
    clean = rng.exponential(size=300_000)
    spoiled = np.append(clean, rng.uniform(3, 40, 2000))
    assert level(spoiled, 200, 1, 1e-8) < 1.2 * fit_tail(clean, 1).level(1e-8)


def test_duplicate_enrollments_barely_raise_the_tail():
    clean = np.random.default_rng(4).exponential(size=5000)
    spoiled = np.append(clean, np.linspace(20, 90, 40))
    assert level(spoiled, 100, 1, 1e-7) == pytest.approx(fit_tail(clean, 1).level(1e-7), abs=1)
    assert -math.log(1e-7) < level(spoiled, 100, 0, 1e-7) < 1.2 * fit_tail(clean).level(1e-7)


def test_equal_error_rate_grows_with_the_gallery():
    genuine = np.random.default_rng(5).normal(5, 1, 5000)
    tail = fit_tail(TRUE_RATIO(np.random.default_rng(6).normal(size=10**6)))
    rates = [equal_error_rate(ScoreModel(TRUE_RATIO), tail, genuine, n) for n in (1, 1000)]
    assert rates == pytest.approx([stats.norm.sf(2.5), 0.108], rel=0.25)
