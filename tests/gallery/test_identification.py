from concurrent.futures import ThreadPoolExecutor

import pytest

import biofuse
from biofuse import Gallery, Options, Sample
from tests import toys


@pytest.fixture(scope="module")
def hands(tmp_path_factory):
    """120 people with two traits; the last 20 lack the second."""
    folder = tmp_path_factory.mktemp("hands")
    toys.write(folder / "in", toys.people(100), ["left", "right"])
    toys.write(folder / "in", toys.people(20, first=100), ["left"])
    with Gallery(folder / "gallery.db", create=True) as gallery:
        gallery.enroll(folder / "in", matchers=["toy"])
        yield gallery


def both(person):
    return {trait: toys.sample(person, trait) for trait in ("left", "right")}


@pytest.mark.slow
@pytest.mark.parametrize("method", ["default", "pi-phi-nbs-nbf", "pi-pi-nbf", "exhaustive"])
def test_penetration_is_counted_where_the_plugin_is_called(hands, calls, method):
    answer = hands.identify(both("p0007"), Options(method=method))
    assert answer.person == "p0007"
    assert (answer.scores_computed, answer.scores_possible) == (calls["score"], 220)
    assert calls["prepare"] == 2


def test_a_new_attempt_starts_with_an_empty_cache(hands):
    first, second = (hands.identify(both("p0007")) for _ in "12")
    assert first.scores_computed == second.scores_computed > 0


def test_templates_load_only_when_first_scored(hands, calls):
    with Gallery(hands.path) as fresh:
        answer = fresh.identify(both("p0007"))
        # Each modality also repeats three stored scores, once.
        assert calls["load"] == answer.scores_computed + 2 + 2 * 4 < 100
        calls.clear()
        fresh.identify(both("p0007"))
        assert calls["load"] == 2


def test_people_and_attempts_may_lack_a_trait(hands):
    assert hands.identify(both("p0110")).person == "p0110"
    answer = hands.identify({"Right": toys.sample("p0003", "right")})
    assert (answer.person, answer.scores_possible) == ("p0003", 100)


def test_a_bare_sample_is_tried_as_every_trait(hands):
    answer = hands.identify(toys.sample("p0003", "right"), Options(method="exhaustive"))
    assert (answer.person, answer.scores_possible) == ("p0003", 220)
    assert list(answer.candidates[0].scores) == ["right/toy"]
    assert hands.identify(toys.sample("p0003", "right")).person == "p0003"


def test_a_failed_sample_is_left_out_and_named(hands):
    answer = hands.identify({**both("p0003"), "left": Sample(b"junk", "left.vec")})
    assert (answer.person, answer.warnings) == ("p0003", ("left.vec: not a vector",))
    answer = hands.identify(Sample(b"junk", "left.vec"))
    assert (answer.decision, answer.reason) == ("failed", "left.vec: not a vector")


def test_an_unknown_trait_names_the_known_ones(hands):
    assert "left, right" in hands.identify({"nose": toys.sample("p0003")}).reason


@pytest.mark.parametrize("penetration", [0.01, 0.2, 1.0])
def test_a_stranger_spends_exactly_the_penetration_given(hands, penetration):
    answer = hands.identify(both("stranger"), Options(penetration=penetration))
    assert (answer.decision, answer.scores_computed) == ("no_match", int(220 * penetration))


def test_candidates_are_ranked_and_their_posteriors_are_chances(hands):
    candidates = hands.identify(both("p0007"), Options(top=5)).candidates
    posteriors = [candidate.posterior for candidate in candidates]
    assert len(candidates) == 5
    assert posteriors == sorted(posteriors, reverse=True)
    assert 0.99 < sum(posteriors) <= 1


def test_threshold_and_prior_act_on_the_posterior(hands):
    probe = {"left": toys.sample("p0007", "left", noise=1.4)}
    plain = hands.identify(probe, Options(method="exhaustive"))
    wary = hands.identify(probe, Options(method="exhaustive", prior=0.99))
    assert wary.posterior < plain.posterior
    between = (wary.posterior + plain.posterior) / 2
    assert hands.identify(probe, Options(method="exhaustive", threshold=between)).person == "p0007"
    assert not hands.identify(
        probe, Options(method="exhaustive", threshold=between, prior=0.99)
    ).person


def test_verify_scores_one_person(hands):
    answer = hands.verify("p0007", both("p0007"))
    assert (answer.person, answer.scores_computed, answer.scores_possible) == ("p0007", 2, 2)
    assert hands.verify("p0008", both("p0007")).decision == "no_match"
    assert hands.verify("p0110", {"right": toys.sample("p0110", "right")}).decision == "failed"
    with pytest.raises(biofuse.InputError, match="not enrolled"):
        hands.verify("nobody", both("p0007"))
    # A missing claim must not turn into a search of everyone.
    with pytest.raises(TypeError):
        hands.verify(None, both("p0007"))


def test_threads_may_share_a_gallery(hands):
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda name: hands.identify(both(name)).person, toys.people(60)))
    assert found == toys.people(60)


@pytest.mark.parametrize("matchers", [["bulk"], ["toy", "twin"]])
@pytest.mark.slow
def test_the_fpir_holds_as_the_gallery_grows(gallery, tmp_path, matchers):
    for first, count in [(0, 30), (30, 270)]:
        gallery.enroll(
            toys.write(tmp_path / str(first), toys.people(count, first)), matchers=matchers
        )
        options = Options(fpir=0.5, method="exhaustive")
        accepted = [gallery.identify(toys.sample(f"s{n}"), options).person for n in range(300)]
        assert 10 <= sum(person is not None for person in accepted) <= 160
        members = toys.people(first + count)[::10]
        assert [gallery.identify(toys.sample(name), options).person for name in members] == members


def test_distances_give_the_same_answers_in_their_own_units(gallery, tmp_path):
    gallery.enroll(toys.write(tmp_path / "in", toys.people(60)), matchers=["distance"])
    best = gallery.identify(toys.sample("p0009")).candidates[0]
    expected = 1 - toys.vector("p0009", sample=1) @ toys.vector("p0009")
    assert (best.person, best.scores) == ("p0009", {"sample/distance": pytest.approx(expected)})


def test_a_cheap_matcher_is_scanned_in_one_call(gallery, tmp_path, calls):
    gallery.enroll(toys.write(tmp_path / "in", toys.people(300)), matchers=["bulk"], check=False)
    calls.clear()
    answer = gallery.identify(toys.sample("p0009"))
    assert (answer.person, answer.penetration, calls["batch"]) == ("p0009", 1, 1)
    assert gallery.identify(toys.sample("p0009"), Options(penetration=0.2)).penetration <= 0.2


@pytest.mark.parametrize(
    "bad",
    [
        {"fpir": 0},
        {"fpir": float("nan")},
        {"fpir": 0.1, "threshold": 0.9},
        {"penetration": 2},
        {"top": 0},
    ],
)
def test_bad_options_are_refused(bad):
    with pytest.raises(biofuse.InputError):
        Options(**bad)


def test_a_penetration_that_allows_no_score_is_refused(hands):
    with pytest.raises(biofuse.InputError, match="percentage"):
        hands.identify(both("p0007"), Options(penetration=0.001))


@pytest.mark.slow
def test_named_and_unnamed_fingers_find_each_other(gallery, fixtures):
    def image(part, person):
        return fixtures / "prints" / part / person / "right_index.png"

    report = gallery.enroll(
        {"ada": image("enroll", "ada"), "ben": {"right_index": image("enroll", "ben")}}
    )
    assert "some fingerprints name their finger" in report.warnings[0]
    assert gallery.identify({"right_index": image("probes", "ada")}).person == "ada"
    assert gallery.identify({"fingerprint": image("probes", "ben")}).person == "ben"
