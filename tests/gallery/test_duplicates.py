import json

import pytest

from tests import toys


@pytest.mark.parametrize("matcher", ["toy", "bulk"])
@pytest.mark.slow
def test_doubles_and_triples_are_found_and_nobody_else(cli, gallery, matcher):
    people = {p: {t: toys.sample(p, t, 0) for t in "ab"} for p in toys.people(130)}
    people |= {f"again-{n}": {t: toys.sample("p0007", t, n) for t in "ab"} for n in (1, 2)}
    people["one trait"] = {"b": toys.sample("someone", "b")}
    gallery.enroll(people, matchers=[matcher])
    pairs = [
        json.loads(line) for line in cli("duplicates", gallery.path, "--json").stdout.splitlines()
    ]
    assert {(pair["first"], pair["second"]) for pair in pairs} == {
        ("again-1", "again-2"),
        ("again-1", "p0007"),
        ("again-2", "p0007"),
    }


def test_several_samples_of_one_person_are_no_duplicate(cli, gallery):
    gallery.enroll({"a": [toys.sample("a", number=n) for n in range(3)]}, matchers=["toy"])
    assert cli("duplicates", gallery.path).stdout == "Found 0 pairs of names for one person.\n"


@pytest.mark.slow
def test_one_sample_under_two_traits_or_with_the_hands_swapped_is_found(gallery):
    hands = ("right_index", "left_index")
    people = {p: {t: toys.sample(p, t, 0) for t in hands} for p in toys.people(130)}
    people["unnamed"] = {"fingerprint": toys.sample("p0001", "right_index", noise=0)}
    people["other finger"] = {"right_thumb": toys.sample("p0002", "left_index", noise=0)}
    people["swapped"] = {
        named: toys.sample("p0003", real, noise=0.9)
        for named, real in zip(hands, hands[::-1], strict=True)
    }
    gallery.enroll(people, matchers=["toy"])
    assert {
        (pair.first, pair.second): len(pair.scores) for pair in gallery.duplicates(fpir=0.1)
    } == {
        ("p0001", "unnamed"): 1,
        ("other finger", "p0002"): 1,
        ("p0003", "swapped"): 2,
    }


def test_an_uncalibrated_second_matcher_is_left_out_with_a_warning(gallery):
    people = {p: toys.sample(p, number=0) for p in toys.people(130)} | {
        "again": toys.sample("p0001")
    }
    gallery.enroll(people, matchers=["toy", "uncalibrated"])
    pairs = gallery.duplicates(fpir=0.1)
    assert [(pair.first, pair.second) for pair in pairs] == [("again", "p0001")]
    assert "sample/uncalibrated was left out" in pairs.warnings[0]
