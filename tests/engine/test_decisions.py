import math

import numpy as np
import pytest
from scipy import optimize, stats

from biofuse.engine.adaptive import AdaptiveSearch
from biofuse.engine.fusion import Fusion, Screening
from biofuse.engine.models import (
    ScoreModel,
    equal_error_rate,
    fit_guide,
    fit_scores,
)
from biofuse.engine.ratios import Line, fit_ratio
from biofuse.engine.rules import FpirRule
from biofuse.engine.search import Exhaustive
from biofuse.engine.tails import (
    MARKOV_BOUND,
    ImpostorTails,
    fit_tail,
    independent_sum,
    unknown_mates,
)
from tests.engine.worlds import channel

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


@pytest.mark.parametrize("count", [2, 4, 10])
def test_a_sum_of_exponential_tails_is_a_gamma(count):
    total = independent_sum([MARKOV_BOUND] * count)
    for chance in (1e-2, 1e-6, 1e-10):
        assert total.level(chance) == pytest.approx(stats.gamma(count).isf(chance), abs=0.25)


def test_matchers_of_one_trait_are_not_taken_as_independent():
    both = frozenset("ab")
    assert ImpostorTails({}, {"a": "face", "b": "face"}).tail(both).level(1e-4) == pytest.approx(
        18.4, abs=0.1
    )
    assert ImpostorTails({}, {"a": "face", "b": "iris"}).tail(both).level(1e-4) < 12


def test_equal_error_rate_grows_with_the_gallery():
    genuine = np.random.default_rng(5).normal(5, 1, 5000)
    tail = fit_tail(TRUE_RATIO(np.random.default_rng(6).normal(size=10**6)))
    rates = [equal_error_rate(ScoreModel(TRUE_RATIO), tail, genuine, n) for n in (1, 1000)]
    assert rates == pytest.approx([stats.norm.sf(2.5), 0.108], rel=0.25)


def rule_for(names, fpir, rng):
    tails = {frozenset([name]): fit_tail(rng.exponential(size=10**5) - 1, 1) for name in names}
    return FpirRule(fpir, ImpostorTails(tails, {name: name for name in names}))


@pytest.mark.parametrize(
    ("people", "modalities", "samples"), [(20, 1, 1), (500, 1, 4), (100, 3, 1)]
)
@pytest.mark.parametrize("method", [Exhaustive(), AdaptiveSearch(0)])
@pytest.mark.slow
def test_the_fpir_is_what_was_asked_for(people, modalities, samples, method):
    rng = np.random.default_rng(7)
    names = "abc"[:modalities]
    rule, accepted = rule_for(names, 0.1, rng), 0
    owners = np.repeat(np.arange(people), samples)
    for _ in range(400):
        fusion = Fusion([channel(rng.exponential(size=len(owners)) - 1, n, owners) for n in names])
        method.search(fusion, rule)
        accepted += rule.match(fusion) is not None
    assert 0.04 < accepted / 400 < 0.125


def test_missing_scores_are_neutral_and_absent_people_are_no_candidates():
    fusion = Fusion([channel([2, np.nan], "a", [0, 1], 4), channel([3, -1], "b", [0, 2], 4)])
    Exhaustive().search(fusion, None)
    assert fusion.evidence.tolist() == [5, 0, -1, -np.inf]
    assert fusion.ranked(9) == [0, 1, 2]


def test_only_the_best_of_several_samples_counts():
    fusion = Fusion([channel([3, 4, 2, 1], owners=[0, 0, 0, 1])])
    fusion.score(0, np.array([1, 0]))
    assert fusion.evidence.tolist() == [4, 1]
    assert fusion.spent == 4


class Screened:
    """A screen that sees the true score through noise."""

    def __init__(self, noise=0.7):
        self.rng, self.noise = np.random.default_rng(8), noise
        genuine = self.rng.normal(5, 1, 3000)
        self.guide = fit_guide(self.blur(genuine), self.blur(self.rng.normal(size=30000)), genuine)
        tail = fit_tail(TRUE_RATIO(self.rng.normal(size=10**5)))
        self.rule = FpirRule(0.01, ImpostorTails({frozenset("m"): tail}, {"m": "m"}))

    def blur(self, scores):
        return scores + self.rng.normal(0, self.noise, len(scores))

    def search(self, method, member):
        scores = self.rng.normal(size=1000)
        scores[500] += 5 * member
        screening = Screening(lambda: self.blur(scores), self.guide)
        fusion = Fusion([channel(scores, model=ScoreModel(TRUE_RATIO), screening=screening)])
        method.search(fusion, self.rule)
        acceptable = TRUE_RATIO(scores[500]) >= self.rule.floor(fusion)
        return fusion.spent, acceptable and self.rule.match(fusion) != 500


@pytest.mark.parametrize("budget", [0.005, 0.05])
@pytest.mark.slow
def test_giving_up_loses_no_more_members_than_the_miss_budget(budget):
    world = Screened(noise=2)
    lost = np.mean([world.search(AdaptiveSearch(budget), member=True)[1] for _ in range(600)])
    assert lost <= budget + 2 * math.sqrt(budget / 600)


def test_a_stranger_costs_few_scores_unless_the_budget_is_zero():
    world = Screened()
    assert np.mean([world.search(AdaptiveSearch(), member=False)[0] for _ in range(50)]) < 30
    assert world.search(AdaptiveSearch(0), member=False)[0] == 1000


def test_a_second_screen_runs_only_when_the_first_leaves_doubt():
    world, ran = Screened(), []
    rule = FpirRule(0.01, ImpostorTails({}, {"a": "a", "b": "b"}))

    def screened(name, mate_score):
        scores = np.append(np.zeros(99), mate_score)
        screening = Screening(lambda: ran.append(name) or scores, world.guide)
        return channel(scores, name, model=ScoreModel(TRUE_RATIO), screening=screening)

    for first, expected in [(7, ["a"]), (1, ["a", "b"])]:
        ran.clear()
        fusion = Fusion([screened("a", first), screened("b", 8)])
        AdaptiveSearch().search(fusion, rule)
        assert (rule.match(fusion), ran) == (99, expected)


def test_a_cheap_modality_is_scanned_to_spare_a_dear_one():
    scores = np.append(np.full(499, -4.0), 9)
    dear, cheap = (
        channel(scores, "a", seconds_per_score=0.1),
        channel(scores, "b", seconds_per_score=1e-7),
    )
    fusion, rule = Fusion([dear, cheap]), FpirRule(0.01, ImpostorTails({}, {"a": "a", "b": "b"}))
    AdaptiveSearch().search(fusion, rule)
    assert rule.match(fusion) == 499
    assert [int(scored.sum()) for scored in fusion.scored] == [1, 500]
