import json
import zlib

import numpy as np
import pytest

from biofuse import Gallery, Options, Sample
from biofuse.index import parameters
from biofuse.storage import models, scores
from tests import toys

pytestmark = pytest.mark.usefixtures("known_tail")


def faulty(number):
    """Whoever it is of, it scores about 0.95 against other such samples."""
    return toys.sample("fault", number=number, noise=0.2)


def enroll(gallery, honest, bad=0, matcher="toy", **options):
    people = {name: toys.sample(name, number=0) for name in toys.people(honest)}
    people |= {f"bad{number}": faulty(number) for number in range(bad)}
    return gallery.enroll(people, matchers=[matcher], **options)


def flagged(gallery):
    return sorted(one.person for one in gallery.info().degenerate)


def names(count):
    return [f"bad{number}" for number in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize(("honest", "bad"), [(0, 8), (7, 4), (25, 5), (20, 10)])
@pytest.mark.parametrize("matcher", ["toy", "graded"])
def test_they_are_reported_and_let_in_no_stranger_like_them(gallery, matcher, honest, bad):
    report = enroll(gallery, honest, bad, matcher)
    assert flagged(gallery) == names(bad)
    (warning,) = (text for text in report.warnings if "degenerate" in text)
    assert all(word in warning for word in ["sample", *names(bad)])
    for number in range(100, 115):
        answer = gallery.identify(faulty(number))
        assert (answer.person, answer.stranger_chance > 0.001) == (None, True)
    assert (answer.cause, answer.candidates[0].person[:3]) == ("uncertain", "bad")
    assert "degenerate" in answer.reason
    assert gallery.verify("bad0", faulty(100)).person is None
    for options in (Options(threshold=0.9), Options(method="ub")):
        assert gallery.identify(faulty(100), options).person is None


def test_they_do_not_raise_everyone_elses_threshold(tmp_path, monkeypatch):
    def members_found(name, bad):
        with Gallery(tmp_path / name, create=True) as gallery:
            people = {person: toys.sample(person, number=0) for person in toys.people(25)}
            people |= {f"bad{n}": toys.sample("fault", number=n, noise=0.6) for n in range(bad)}
            gallery.enroll(people, matchers=["toy"], check=False)
            probes = (toys.sample(person, noise=0.7) for person in toys.people(25))
            return sum(bool(gallery.identify(probe).person) for probe in probes)

    sound, guarded = members_found("sound", 0), members_found("guarded", 6)
    monkeypatch.setattr("biofuse.index.training.degenerate_groups", lambda *_: ())
    assert members_found("unguarded", 6) + 10 < sound - 2 <= guarded


@pytest.mark.slow
@pytest.mark.parametrize("check", [True, False])
def test_those_that_are_no_pivots_are_found_through_the_search_for_duplicates(
    gallery, monkeypatch, check
):
    monkeypatch.setattr(parameters, "COMPARED_WHOLE", 100)
    enroll(gallery, 300, matcher="screened", check=False)
    for number in range(6):
        gallery.enroll({f"bad{number}": faulty(number)}, check=check)
    with gallery._state.store.reading() as db:
        assert scores.read_pivots(db, 1).max() <= 300
    assert flagged(gallery) == (names(6) if check else [])
    assert len(gallery.duplicates()) == 15
    assert flagged(gallery) == names(6)
    assert gallery.identify(faulty(100)).person is None


@pytest.mark.slow
def test_cheap_scores_find_them_without_any_check(gallery):
    enroll(gallery, 600, matcher="graded", check=False)
    people = {name: toys.sample(name) for name in toys.people(90, first=600)}
    gallery.enroll(people | {f"bad{n}": faulty(n) for n in range(4)}, check=False)
    assert flagged(gallery) == names(4)


@pytest.mark.slow
@pytest.mark.parametrize("hubs", [1, 3])
def test_one_that_matches_anyone_hides_nobodys_mate(gallery, hubs):
    def leaning(name, number, weight=0.4, own=1):
        values = np.r_[weight, own * toys.vector(name, sample=number)[1:]]
        return Sample(toys.encoded(values))

    people = {name: leaning(name, 0, 0.1) for name in toys.people(40)}
    people |= {name: leaning(name, 0, 12, 0.1) for name in names(hubs)}
    gallery.enroll(people, matchers=["toy"])
    assert flagged(gallery) == names(hubs)
    assert all(gallery.identify(leaning(p, 1, 0.1)).person == p for p in toys.people(40))
    assert not any(gallery.identify(leaning(p, 1, 0.1)).person for p in toys.people(40, first=40))
    newcomers = {name: leaning(name, 0, 0.1) for name in toys.people(5, first=100)}
    assert not gallery.enroll(newcomers).suspects


def test_another_sample_or_trait_of_the_person_still_matches(gallery):
    people = {p: {t: toys.sample(p, t, 0) for t in "ab"} for p in [*toys.people(25), *names(5)]}
    for number, name in enumerate(names(5)):
        people[name]["a"] = faulty(number)
    gallery.enroll(people, matchers=["toy"])
    assert {one.trait for one in gallery.info().degenerate} == {"a"}
    assert gallery.identify({"a": faulty(99), "b": toys.sample("bad1", "b")}).person == "bad1"
    gallery.enroll({"bad2": {"a": toys.sample("bad2", "a", 0)}})
    (entry,) = (one for one in gallery.review.pending() if one.held)
    gallery.review.dismiss(entry.id)
    assert gallery.identify({"a": toys.sample("bad2", "a")}).person == "bad2"
    assert flagged(gallery) == names(5)


def test_one_person_under_many_names_is_sound_again_once_merged(gallery):
    enroll(gallery, 25, 4)
    assert len(gallery.duplicates()) == 6
    for other in names(4)[1:]:
        gallery.records.merge("bad0", other)
    assert (flagged(gallery), gallery.identify(faulty(100)).person) == ([], "bad0")


@pytest.mark.slow
@pytest.mark.parametrize("honest", [8, 30, 70])
def test_a_few_true_duplicates_are_not_degenerate(gallery, honest):
    enroll(gallery, honest, 3, "graded")
    gallery.enroll({f"again {name}": toys.sample(name) for name in toys.people(3)})
    assert flagged(gallery) == []


def test_a_population_of_many_families_is_left_to_the_threshold(gallery):
    people = {f"{f} {n}": toys.sample(f, number=n) for f in toys.people(12) for n in range(5)}
    gallery.enroll(people, matchers=["graded"], check=False)
    assert flagged(gallery) == []


def test_info_names_them_until_they_are_removed(gallery, cli):
    enroll(gallery, 25, 5)
    gallery.remove("bad4")
    assert "bad3" in cli("info", gallery.path).output
    listed = json.loads(cli("info", gallery.path, "--json").output)["degenerate"]
    assert [(one["person"], one["trait"]) for one in listed] == [(n, "sample") for n in names(4)]
    assert listed[0]["sample"] == gallery.records.show("bad0").samples[0].id


def test_a_model_that_was_stored_before_they_were_looked_for(gallery):
    enroll(gallery, 25)
    text = models.to_json(gallery._state.modalities()[0].model).partition(', "degenerate"')[0]
    assert models.from_json(f'{text}, "checksum": {zlib.crc32(text.encode())}}}').degenerate == ()
