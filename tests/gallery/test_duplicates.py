import json

import numpy as np
import pytest

import biofuse
from biofuse import Gallery, Sample
from tests import toys
from tools.benchmarks.degenerate import lfw
from tools.benchmarks.faces import StoredFace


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


@pytest.mark.slow
def test_an_uncalibrated_second_matcher_is_left_out_with_a_warning(gallery):
    people = {p: toys.sample(p, number=0) for p in toys.people(130)} | {
        "again": toys.sample("p0001")
    }
    gallery.enroll(people, matchers=["toy", "uncalibrated"])
    pairs = gallery.duplicates(fpir=0.1)
    assert [(pair.first, pair.second) for pair in pairs] == [("again", "p0001")]
    assert "sample/uncalibrated was left out" in pairs.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("runs", [1, 2])
def test_many_people_enrolled_twice_leave_the_others_as_they_were(tmp_path, data, runs):
    biofuse.register(StoredFace)
    first, second = ([Sample(vector.tobytes()) for vector in own] for own in lfw())
    people, again = (
        {f"{n}{end}": own[n] for n in range(count)}
        for own, count, end in [(first, 1350, ""), (second, 700, "b")]
    )
    found = []
    for name, batches in enumerate([[people], [people | again] if runs == 1 else [people, again]]):
        with Gallery(tmp_path / str(name), create=True) as gallery:
            for batch in batches:
                gallery.enroll(batch, matchers=[StoredFace.name], check=False)
            found.append([gallery.identify(second[n]).person == str(n) for n in range(1350)])
            pairs, (modality,) = gallery.duplicates(), gallery.info().modalities
    # A gallery that is half as large again costs two and a half points by its size alone.
    assert np.mean(found[1][700:]) > np.mean(found[0][700:]) - 0.035
    assert sum(pair.second == f"{pair.first}b" for pair in pairs) > 0.95 * sum(found[0][:700])
    assert (0.55 < modality.threshold < 0.59, modality.threshold_warning) == (True, None)


def test_info_says_when_a_threshold_is_far_from_the_matchers_own(cli, gallery, known_tail):
    def alike(name):
        return Sample(toys.encoded(toys.vector(name) + 0.55 * toys.vector("everyone")))

    gallery.enroll({name: alike(name) for name in toys.people(60)}, matchers=["toy"], check=False)
    assert "far stricter than the" in cli("info", gallery.path).stdout


def test_records_that_a_review_told_apart_share_no_match(gallery, known_tail):
    people = {name: toys.sample(name, number=0) for name in toys.people(30)}
    gallery.enroll(people | {"twin": toys.sample("p0001", number=5)}, matchers=["toy"])
    answer = gallery.identify(toys.sample("p0001"))
    assert {answer.person, answer.also[0].person} == {"p0001", "twin"}
    assert gallery.verify("twin", toys.sample("p0001")).also[0].person == "p0001"
    gallery.review.dismiss(next(iter(gallery.review.pending())).id)
    assert gallery.identify(toys.sample("p0001")).cause == "uncertain"
    assert gallery.verify("twin", toys.sample("p0001")).cause == "uncertain"
