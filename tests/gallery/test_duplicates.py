import json

import pytest

from tests import toys


@pytest.mark.parametrize("matcher", ["toy", "bulk"])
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
