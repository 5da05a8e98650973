"""The default search, on real galleries whose matchers look up simulated scores."""

import math
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import biofuse
from biofuse import Options, Sample
from biofuse.index.protocol import Candidates
from biofuse.models.calibration import fit_guide
from biofuse.search.candidates import Queue
from tests import toys

PEOPLE, MATE, NOISE = 1000, 500, 2.0


def draws(probe):
    """Unit normal scores, and the screen's noise. An odd probe's mate is five deviations higher."""
    scores, noise = np.random.default_rng(probe).normal(size=(2, PEOPLE))
    scores[MATE] += 5 * (probe >= PEOPLE and probe % 2)
    return scores, noise


class NoisyScreen(biofuse.Screen):
    """It sees the true score through noise."""

    version = "1"

    def __init__(self, noise):
        rng, self._noise = np.random.default_rng(8), noise
        genuine, impostor = rng.normal(5, 1, 3000), rng.normal(size=30_000)
        blurred = (own + rng.normal(0, noise, len(own)) for own in (genuine, impostor))
        guide = fit_guide(*blurred, genuine)
        self.calibration = biofuse.ScreenCalibration(
            slope=guide.ratio.slope,
            intercept=guide.ratio.intercept,
            score_slope=guide.forecast.mean.slope,
            score_intercept=guide.forecast.mean.intercept,
            score_spread=guide.forecast.spread,
        )

    def sketch(self, template):
        return template

    def pack(self, sketches):
        return np.array([int(sketch) for sketch in sketches])

    def values(self, template, packed):
        scores, noise = draws(int(template))
        return (scores + self._noise * noise)[packed]


@biofuse.register
class Simulated(biofuse.Matcher):
    name, version, cost = "simulated", "1", 1e-3
    calibration = biofuse.Calibration(slope=5, intercept=-12.5, impostor_decay=0.22)

    def __init__(self, noise):
        self.screen = NoisyScreen(float(noise))

    def extract(self, sample):
        return sample.data

    def prepare(self, template):
        return draws(int(template))[0]

    def score(self, probe, template):
        return probe[int(template)]


def simulated(gallery, noise):
    people = {str(n): Sample(b"%d" % n) for n in range(PEOPLE)}
    gallery.enroll(people, matchers=[f"simulated:noise={noise}"], check=False)
    return lambda probe, **options: gallery.identify(
        Sample(b"%d" % (PEOPLE + probe)), Options(fpir=0.01, **options)
    )


@pytest.mark.parametrize("budget", [0.005, 0.05])
@pytest.mark.slow
def test_giving_up_loses_no_more_members_than_the_miss_budget(gallery, budget):
    identify = simulated(gallery, NOISE)
    missed = [n for n in range(1, 1200, 2) if identify(n, miss_budget=budget).person != str(MATE)]
    lost = sum(identify(n, method="exhaustive").person == str(MATE) for n in missed)
    assert lost / 600 <= budget + 2 * math.sqrt(budget / 600)


def test_a_stranger_costs_few_scores_unless_the_budget_is_zero(gallery):
    identify = simulated(gallery, 0.7)
    assert np.mean([identify(n).scores_computed for n in range(0, 100, 2)]) < 30
    assert identify(0, miss_budget=0).scores_computed == PEOPLE


def test_a_cheap_matcher_is_scanned_to_spare_a_dear_one(gallery, calls):
    people = {name: {t: toys.sample(name, t, 0) for t in "ab"} for name in toys.people(500)}
    gallery.enroll(people, matchers=["a=bulk", "b=toy"], check=False)
    gallery.warm_up()
    calls.clear()
    answer = gallery.identify({trait: toys.sample("p0499", trait) for trait in "ab"})
    assert (answer.person, calls["score"], calls["batch"]) == ("p0499", 1, 1)


@pytest.mark.parametrize("matcher", ["indexed", "screened", "toy", "graded"])
@pytest.mark.slow
def test_a_looser_fpir_turns_no_further_member_away(gallery, matcher):
    people = {name: {t: toys.sample(name, t, 0) for t in "ab"} for name in toys.people(300)}
    gallery.enroll(people, matchers=[matcher], check=False)
    attempts = {name: {t: toys.sample(name, t, noise=1.3) for t in "ab"} for name in people}
    found = [
        {n for n, one in attempts.items() if gallery.identify(one, Options(fpir=fpir)).person == n}
        for fpir in (0.001, 0.01, 0.1)
    ]
    assert 100 < len(found[0]) < len(found[2])
    assert found[0] <= found[1] <= found[2]


@biofuse.register
class WeaklyIndexed(toys.Indexed):
    """Its vector is four of the 48 numbers, and it says how little that tells."""

    name = "weaklyindexed"
    vector_space = biofuse.VectorSpace(length=4, mate_mean=1.8, mate_spread=0.5)

    def vector(self, template):
        return template[:4]


@pytest.mark.slow
def test_vectors_that_are_stated_to_be_weak_list_more_people(gallery):
    names = toys.people(2000)
    gallery.enroll(
        {n: toys.sample(n, number=0) for n in names}, matchers=["weaklyindexed"], check=False
    )
    # They leave out 5% of the mates by that statement, where the usual 100 would leave out 40%.
    assert np.mean([gallery.identify(toys.sample(n)).person == n for n in names[::10]]) >= 0.92


@biofuse.register
class Mirrored(toys.Graded):
    name = "mirrored"
    vector_space = biofuse.VectorSpace(length=toys.DIMENSIONS, mate_mean=6, mate_spread=1)

    def mirror(self, template):
        return template[::-1]


@pytest.mark.slow
def test_a_mirrored_member_is_no_stranger_in_a_large_gallery(gallery):
    people = {name: toys.sample(name, number=0) for name in toys.people(21_000)}
    gallery.enroll(people, matchers=["mirrored"], check=False)
    answer = gallery.identify(Sample(toys.encoded(toys.vector("p0007", sample=1)[::-1])))
    assert (answer.cause, "mirror image" in answer.reason) == ("uncertain", True)
    assert gallery.identify(toys.sample("stranger")).cause == "stranger"


@pytest.mark.slow
def test_the_default_for_fingers_imports_nothing_of_the_papers_methods(fixtures, tmp_path):
    script = """
import sys
from biofuse.cli import main
for arguments in (["enroll", sys.argv[1], sys.argv[2]], ["identify", sys.argv[1], sys.argv[3]]):
    main(arguments, standalone_mode=False)
print([name for name in sys.modules if name.startswith("biofuse.paper")])
"""
    prints = fixtures / "prints"
    arguments = [tmp_path / "g.db", prints / "enroll", prints / "probes/ada/right_index.png"]
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert "MATCH ada" in printed
    assert printed.endswith("\n[]\n")


@given(
    st.lists(st.floats(-12, 3), min_size=1, max_size=300), st.floats(1e-4, 0.1), st.integers(1, 50)
)
def test_a_queue_leaves_the_least_likely_who_hold_less_than_its_budget(ratios, budget, size):
    ratios = np.array(ratios)
    listed = SimpleNamespace(log_ratio=ratios, chances=lambda places: np.exp(ratios[places]) / 300)
    queue, taken = Queue(listed, budget), []
    queue.add(np.arange(len(ratios)))
    while queue:
        taken += queue.take(size, at_least=0).tolist()
    left = np.setdiff1d(np.arange(len(ratios)), taken)
    assert ratios[taken].tolist() == sorted(ratios, reverse=True)[: len(taken)]
    assert listed.chances(left).sum() < budget * (1 + 1e-9)
    assert not taken or listed.chances(np.append(left, taken[-1])).sum() >= budget * (1 - 1e-9)


@given(st.lists(st.tuples(st.integers(1, 20), st.floats(-50, 50)), max_size=60))
def test_a_persons_best_template_counts(rows):
    people, ratios = np.array([p for p, _ in rows], int), np.array([r for _, r in rows], float)
    found = Candidates.of_templates(people, ratios)
    assert list(zip(found.people.tolist(), found.log_ratio.tolist(), strict=True)) == sorted(
        dict(sorted(rows)).items()
    )
