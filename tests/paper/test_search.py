import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biofuse import InputError
from biofuse.models.pivot_choice import draw_pivots, pivot_count
from biofuse.paper import methods, pseudo
from biofuse.paper.nbf import Fusion
from biofuse.paper.nbs import NaiveBayesSearch, PivotOrder
from biofuse.paper.queue import CandidateQueue
from biofuse.paper.rules import PosteriorRule
from biofuse.search.methods import method_name, method_named
from biofuse.search.scores import score_budget
from tests.paper import literal
from tests.paper.worlds import World, adaptive, scan

seeds = st.integers(0, 10**6)
KINDS = {
    pseudo.LpNorm: literal.lp,
    pseudo.lp_norm(3): lambda a, b: literal.lp(a, b, 3),
    pseudo.SpearmanRho: lambda a, b: round(literal.rho(a, b)),
    pseudo.SpearmanFootrule: literal.footrule,
    pseudo.KendallTau: literal.kendall,
}


def distance(kind, query, template):
    measure = kind(np.array([template]))
    return measure.distances(
        measure.encode(np.array([query]))[0], measure.encode(np.array([template]))
    )[0]


def test_the_papers_spearman_rho_is_14():
    assert distance(pseudo.SpearmanRho, [1.0, 4, 2, 3], [4.0, 2, 1, 3]) == 14


@pytest.mark.parametrize(
    ("m", "n", "penetration", "t"), [(4, 450, 0.35, 502), (2, 2000, 0.025, 36)]
)
def test_the_papers_budgets(m, n, penetration, t):
    assert score_budget(m * n, penetration) - m * 32 == t


@given(seeds, st.sampled_from(list(KINDS)), st.integers(2, 12))
def test_pseudo_scores_equal_their_definitions(seed, kind, size):
    query, template = np.random.default_rng(seed).integers(0, 9, (2, size)).astype(float)
    assert distance(kind, query, template) == pytest.approx(KINDS[kind](query, template))


@given(
    seeds,
    st.sampled_from(list(KINDS)[:2]),
    st.integers(1, 3),
    st.sampled_from([0.3, 0.6, 1.0]),
    st.sampled_from([None, 0.6, 0.99]),
    st.sampled_from([None, 0.5]),
    st.booleans(),
)
def test_nbs_equals_the_literal_paper(
    seed, kind, modalities, penetration, threshold, prior, member
):
    world = World(seed, modalities=modalities, member=member, missing=0.1)
    fusion = world.fusion(penetration, stranger_prior=prior)
    rule = PosteriorRule(threshold) if threshold else None
    NaiveBayesSearch(kind, interval=1).search(fusion, rule)

    g = [channel.pivots.guide(kind).model.ratio for channel in world.channels]
    steps = world.budget - 5 * modalities
    order, posteriors, accepted = literal.search(world, KINDS[kind], g, steps, threshold, prior)
    assert world.asked[5 * modalities :] == order
    assert np.exp(fusion.evidence - fusion.log_total()) == pytest.approx(posteriors[1:], 1e-5)
    if rule:
        assert rule.match(fusion) == (accepted - 1 if accepted else None)


@given(seeds, st.sampled_from([0.3, 0.7]))
def test_pi_nbf_takes_the_nearest_non_pivots(seed, penetration):
    world = World(seed, modalities=1)
    fusion = world.fusion(penetration)
    PivotOrder(pseudo.LpNorm).search(fusion, None)
    query = world.scores[0][world.pivots[0]]
    others = sorted(
        set(range(30)) - set(world.pivots[0]), key=lambda i: literal.lp(query, world.vectors[0][i])
    )
    assert [row for _, row in world.asked[5:]] == others[: world.budget - 5]


def search_named(name):
    ours = {"default": adaptive, "exhaustive": scan}
    return ours.get(name) or methods.method_named(method_name(name)).search


METHODS = [
    "default",
    "pi-phi-nbs-nbf",
    "pi-kendall-nbs-nbf",
    "pi-pi-nbf",
    "pi-linf-nbf",
    "exhaustive",
]


@given(seeds, st.sampled_from(METHODS), st.floats(0.01, 1))
def test_every_method_spends_exactly_its_budget_and_asks_once(seed, name, penetration):
    world = World(seed, people=50)
    fusion = world.fusion(penetration)
    search_named(name)(fusion, None)
    assert len(set(world.asked)) == len(world.asked) == fusion.spent == world.budget


@pytest.mark.parametrize("name", METHODS)
def test_at_full_penetration_every_method_ends_with_the_same_evidence(name):
    world = World(1, people=50)
    fusion = Fusion(world.channels)
    search_named(name)(fusion, None)
    expected = sum(f(scores) for f, scores in zip(world.f, world.scores, strict=True))
    assert fusion.evidence == pytest.approx(expected)


def test_ub_scans_the_modality_with_the_lowest_error_rate():
    world = World(2)
    search_named("ub")(Fusion(world.channels), None)
    assert world.asked == [(int(world.error_rates.argmin()), row) for row in range(30)]


def test_nbs_finds_mates_sooner_than_pseudo_scores_alone():
    def found(name):
        total = 0
        for seed in range(40):
            world = World(seed, people=100, modalities=4)
            search_named(name)(world.fusion(0.1), None)
            total += sum(row == world.mate for _, row in world.asked)
        return total

    assert found("PIΦ-NBS-NBF") > 1.1 * found("PIΦ-NBF")


def test_a_step_does_no_work_on_everyone(monkeypatch):
    """Count the whole-gallery passes of a search of thousands of steps."""
    passes = []
    for owner, name in [(Fusion, "log_total"), (CandidateQueue, "_sort_more")]:
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda self, f=original: passes.append(1) or f(self))
    world = World(3, people=2000, modalities=2, member=False)
    NaiveBayesSearch(pseudo.LpNorm, interval=1).search(
        Fusion(world.channels), PosteriorRule(0.9999)
    )
    assert len(world.asked) == 4000
    assert len(passes) <= 3


@given(st.lists(st.floats(-5, 5) | st.just(-np.inf), max_size=600), st.integers(1, 300))
def test_the_frontier_pops_in_order(keys, count):
    queue, popped = CandidateQueue(np.array(keys, dtype=float)), []
    while len(taken := queue.pop(count)):
        popped += taken.tolist()
    assert popped == sorted(
        (i for i, key in enumerate(keys) if key > -np.inf), key=lambda i: -keys[i]
    )


def test_pivots_are_seeded_keep_earlier_ones_and_spread_over_people():
    owners = np.repeat(np.arange(20), 3)
    first, second = (draw_pivots(owners, np.array([7]), 20, np.random.default_rng(1)) for _ in "12")
    assert first.tolist() == second.tolist()
    assert first[0] == 7
    assert len(set(owners[first])) == 20


def test_the_pivot_count_suits_the_gallery():
    assert [pivot_count(n) for n in (10, 47, 97, 317, 1680, 10**6)] == [0, 0, 8, 24, 80, 128]


def test_an_unknown_method_lists_the_known():
    with pytest.raises(InputError, match="exhaustive"):
        method_named("pi-nothing-nbf")
