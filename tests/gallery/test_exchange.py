import pytest

from biofuse import Gallery, InputError, Options, Sample
from tests import toys
from tools.benchmarks import sequential
from tools.data import datasets


@pytest.fixture
def hands(gallery):
    """Everyone has a and b; only a few have c."""
    people = {
        p: {t: toys.sample(p, t, 0) for t in "abc"[: 2 + (p < "p0005")]} for p in toys.people(60)
    }
    gallery.enroll(people, matchers=["toy"])
    return gallery


@pytest.mark.slow
def test_a_clear_first_sample_ends_it(hands):
    exchange = hands.exchange()
    assert exchange.step.decision == "present_another"
    assert exchange.step.next_trait in "ab"
    assert exchange.present("B", toys.sample("p0030", "b")).person == "p0030"
    with pytest.raises(InputError, match="ended"):
        exchange.present("a", toys.sample("p0030", "a"))


@pytest.mark.slow
def test_earlier_scores_are_kept(hands, calls):
    exchange = hands.exchange()
    first = exchange.present("a", toys.sample("p0030", "a", noise=1.3))
    assert (first.decision, first.next_trait) == ("present_another", "b")
    with pytest.raises(InputError, match="not wanted"):
        exchange.present("a", toys.sample("p0030", "a"))
    assert exchange.present("b", Sample(b"junk")).identification.decision == "failed"
    hands.remove("nobody")
    last = exchange.present("b", toys.sample("p0030", "b"))
    assert (last.person, last.presented, calls["prepare"]) == ("p0030", ("a", "b"), 2)
    assert last.identification.scores_computed == calls["score"]


@pytest.mark.slow
def test_someone_removed_midway_is_not_named(hands):
    exchange = hands.exchange(most_samples=2)
    exchange.present("a", toys.sample("p0030", "a", noise=1.3))
    with Gallery(hands.path) as other:
        other.remove("p0030")
    assert exchange.present("b", toys.sample("p0030", "b")).decision == "no_match"


@pytest.mark.slow
def test_the_fpir_holds_over_the_whole_exchange(gallery):
    gallery.enroll(
        {p: {t: toys.sample(p, t, 0) for t in "abcd"} for p in toys.people(150)}, matchers=["bulk"]
    )
    accepted = 0
    for stranger in range(400):
        exchange = gallery.exchange(Options(fpir=0.1))
        while trait := exchange.step.next_trait:
            exchange.present(trait, toys.sample(stranger, trait))
        accepted += exchange.step.decision == "match"
    assert 0 < accepted <= 40


@pytest.mark.slow
def test_minex_a_finger_at_a_time(data, tmp_path):
    tally = sequential.compare(tmp_path, datasets.FOUR_FINGERS)
    assert (tally.stepwise, tally.wrong) == (tally.at_once, 0)
    assert tally.asked_of_members <= 1.7


@pytest.mark.slow
def test_a_trait_that_keeps_failing_is_no_longer_asked_for(hands):
    exchange, asked = hands.exchange(), []
    while (trait := exchange.step.next_trait) and len(asked) < 99:
        asked.append(trait)
        exchange.present(trait, Sample(b"junk"))
    assert sorted(asked) == sorted("abc" * 4)
    assert (exchange.step.decision, exchange.step.identification.decision) == ("no_match", "failed")
