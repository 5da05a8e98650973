"""Causes, conflicts, required traits and the stranger chance, on toy matchers."""

import numpy as np
import pytest

import biofuse
from biofuse import Gallery, InputError, Options, Sample
from tests import toys

NAMES = toys.people(150)


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("answers") / "g.db", create=True) as gallery:
        everyone = {name: {t: toys.sample(name, t, 0) for t in "abcd"} for name in NAMES}
        gallery.enroll(everyone, matchers=["graded"])
        yield gallery


def poor(person, trait, noise=9):
    return Sample(toys.encoded(0.2 * toys.vector(person, trait, 1, noise)))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["default", "exhaustive", "pi-phi-nbs-nbf"])
@pytest.mark.parametrize("fpir", [0.001, 0.1])
def test_a_match_is_exactly_a_stranger_chance_within_the_fpir(people, method, fpir):
    options = Options(method=method, fpir=fpir)
    answers = [
        people.identify({"a": toys.sample(name, "a", noise=noise)}, options)
        for name, noise in zip(NAMES[:60], np.linspace(0.5, 2.5, 60), strict=True)
    ]
    assert all(
        (a.decision == "match") == (a.stranger_chance <= fpir) == (not a.cause) for a in answers
    )
    assert {answer.cause for answer in answers} == {None, "uncertain", "stranger"}


@pytest.mark.slow
def test_strangers_chances_are_no_smaller_than_they_claim(tmp_path):
    """One pair of traits' fitted tails errs by about 0.04 at the median, so five are pooled."""
    pairs = ("ab", "cd", "ef", "gh", "ij")
    everyone = {name: {t: toys.sample(name, t, 0) for t in "".join(pairs)} for name in NAMES}
    attempts = ({t: toys.sample(f"s{n}", t) for t in own} for own in pairs for n in range(300))
    with Gallery(tmp_path / "g.db", create=True) as gallery:
        gallery.enroll(everyone, matchers=["graded"])
        chances = np.array([gallery.identify(attempt).stranger_chance for attempt in attempts])
    assert 0.1 < np.mean(chances <= 0.5) <= 0.55
    assert np.mean(chances <= 0.05) <= 0.07


@pytest.mark.parametrize("method", ["default", "exhaustive"])
def test_two_members_traits_are_a_conflict_that_names_both(people, method):
    attempt = {"a": toys.sample("p0001", "a"), "b": toys.sample("p0002", "b")}
    answer = people.identify(attempt, Options(method=method))
    assert (answer.decision, answer.cause, answer.person) == ("no_match", "conflict", None)
    assert {candidate.person for candidate in answer.candidates[:2]} == {"p0001", "p0002"}
    assert "p0001" in answer.reason
    assert "p0002" in answer.reason


def test_good_samples_of_a_stranger_contradict_but_poor_ones_say_little(people):
    own = {"a": toys.sample("p0001", "a", 0)}
    good = own | {trait: toys.sample("stranger", trait) for trait in "bcd"}
    assert people.verify("p0001", good).cause == people.identify(good).cause == "conflict"
    answer = people.verify("p0001", own | {trait: poor("p0001", trait) for trait in "bcd"})
    assert (answer.person, answer.quality) == ("p0001", {"a": 100, "b": 20, "c": 20, "d": 20})


def test_a_required_trait_must_pass_by_itself(people):
    own, both = {"a": toys.sample("p0001", "a")}, Options(require=["A", "b"])
    assert people.identify(own | {"b": toys.sample("p0001", "b")}, both).person == "p0001"
    for other, cause in [
        ({}, "uncertain"),
        ({"b": poor("p0001", "b")}, "poor_sample"),
    ]:
        assert people.verify("p0001", own | other).person == "p0001"
        assert people.verify("p0001", own | other, both).cause == cause
    assert people.verify("p0001", own | {"b": toys.sample("x", "b")}, both).cause == "conflict"
    with pytest.raises(InputError, match="nose"):
        people.identify(own, Options(require="nose"))


def test_each_failure_has_its_cause(people, tmp_path, monkeypatch):
    assert people.identify({"a": poor("p0001", "a")}).cause == "poor_sample"
    assert people.identify({"a": tmp_path / "gone.vec"}).cause == "unreadable"
    assert people.identify({"nose": toys.sample("p0001")}).cause == "wrong_kind"
    monkeypatch.setattr(toys.Graded, "is_of_kind", lambda *_: False, raising=False)
    assert people.identify(toys.sample("p0001")).cause == "wrong_kind"
    monkeypatch.setattr(toys.Graded, "is_of_kind", lambda *_: 1 / 0)
    answer = people.identify(toys.sample("p0001"))
    assert (answer.decision, answer.cause) == ("failed", "matcher_error")


def test_an_exchange_takes_a_poor_sample_again_but_not_for_ever(people):
    exchange = people.exchange(most_samples=1)
    assert exchange.present("a", poor("p0001", "a")).next_trait == "a"
    assert exchange.present("a", toys.sample("p0001", "a")).person == "p0001"
    exchange = people.exchange(most_samples=1)
    decisions = [exchange.present("a", poor("p0001", "a")).decision for _ in range(4)]
    assert decisions == ["present_another"] * 3 + ["no_match"]


@pytest.mark.slow
def test_two_samples_of_a_trait_find_more_people_than_either(people):
    noises = np.random.default_rng(0).uniform(0.3, 2, (3, len(NAMES)))

    def found(*numbers):
        attempts = {
            name: {"a": [toys.sample(name, "a", k, noise=noises[k, at]) for k in numbers]}
            for at, name in enumerate(NAMES)
        }
        return sum(people.identify(attempt).person == name for name, attempt in attempts.items())

    assert found(1, 2) > max(found(1), found(2)) > 0
    twice = people.identify({"a": [toys.sample("s", "a")] * 2})
    assert twice.stranger_chance >= people.identify({"a": toys.sample("s", "a")}).stranger_chance


def test_enrollment_reports_and_stores_quality(gallery):
    report = gallery.enroll({"a": toys.sample("a"), "b": poor("b", "")}, matchers=["graded"])
    assert [measured.quality for measured in report.quality] == [100, 20]
    assert [note.reason for note in report.notes] == ["quality 20 of 100: too faint"]
    (modality,) = gallery.info().modalities
    assert (modality.mean_quality, modality.poor_samples) == (60, 1)


@pytest.mark.slow
def test_a_useless_second_matcher_costs_next_to_nothing(tmp_path):
    class Noise(toys.Toy):
        name = "noise"

        def score(self, probe, template):
            return float(np.sin(1e4 * probe[:24]) @ np.sin(1e4 * template[24:])) / 17

    biofuse.register(Noise)
    found = []
    for matchers in (["graded"], ["graded", "noise"]):
        with Gallery(tmp_path / str(len(matchers)), create=True) as gallery:
            gallery.enroll({name: toys.sample(name, number=0) for name in NAMES}, matchers=matchers)
            answers = [gallery.identify(toys.sample(name, noise=0.8)) for name in NAMES[::2]]
            found.append(sum(answer.person == answer.probe for answer in answers))
    assert found[1] >= found[0] - 3 > 30


def test_a_conflict_check_that_the_penetration_cuts_short_is_reported(people):
    attempt = {"a": toys.sample("p0001", "a"), "b": toys.sample("stranger", "b")}
    answer = people.identify(attempt, Options(method="exhaustive", penetration=0.99))
    assert "too few scores to see whether it is someone else's" in answer.warnings[0]
