"""A name is not an identity."""

import csv

import pytest

from biofuse import Gallery, InputError, NotFound
from tests import toys

pytestmark = pytest.mark.usefixtures("known_tail")


@pytest.fixture
def filled(gallery):
    gallery.enroll(
        {name: toys.sample(name, number=0) for name in toys.people(20)}, matchers=["toy"]
    )
    return gallery


@pytest.fixture
def manifest(tmp_path):
    """A row's second cell says whose sample it has, as `who` or `(who, number)`."""

    def write(header, *rows):
        with (path := tmp_path / "m.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(header.split(","))
            for first, (who, number), *rest in rows:
                toys.write(tmp_path, [who], samples=[number])
                writer.writerow([first, f"{who}/{number}.vec", *rest])
        return path

    return write


def test_two_ids_with_one_name_are_two_people(filled, manifest):
    rows = [("Ann Lee", ("one", 0), 1, "Oslo"), ("Ann Lee", ("two", 0), 2, "Lima")]
    assert filled.enroll(manifest("name,path,id,town", *rows)).people == 2
    ids = [filled.identify(toys.sample(who)).id for who in ("one", "two")]
    assert [filled.records.show(id_).fields["town"] for id_ in ids] == ["Oslo", "Lima"]
    assert [filled.verify(f"#{id_}", toys.sample("one")).id for id_ in ids] == [ids[0], None]
    for ambiguous in (filled.remove, filled.records.show):
        with pytest.raises(InputError, match=f"#{ids[0]}.*#{ids[1]}"):
            ambiguous("Ann Lee")
    assert filled.enroll(manifest("name,path,id,town", *rows)).added == 0
    assert filled.enroll({"Ann Lee": toys.sample("two", number=5)}).added == 1
    assert len(filled.records.show(ids[1]).samples) == 2


def test_namesakes_stay_apart_through_an_export(filled, manifest, tmp_path):
    filled.enroll(manifest("name,path,id", ("Ann", ("one", 0), 1), ("Ann", ("two", 0), 2)))
    filled.export(tmp_path / "out")
    with Gallery(tmp_path / "new.db", create=True) as new:
        new.enroll(tmp_path / "out/manifest.csv", matchers=["toy"])
        assert new.people() == filled.people()


def test_ids_that_number_rows_do_not_split_a_person(filled, manifest):
    report = filled.enroll(manifest("name,path,id", ("Ann", ("one", 0), 1), ("Ann", ("one", 1), 2)))
    assert (filled.count(), len(filled.records.show("Ann").samples), report.suspects) == (21, 2, ())


def test_a_known_id_under_another_name_goes_to_review(filled, manifest):
    filled.enroll(manifest("name,path,id", ("Ann", ("one", 0), 1)))
    report = filled.enroll(manifest("name,path,id", ("Bob", ("two", 0), 1)))
    assert [(one.cause, one.other) for one in filled.review.pending()] == [("same_id", "Ann")]
    assert "person_id" in " ".join(report.warnings)


@pytest.mark.parametrize(("verdict", "then"), [("accept", "p0001"), ("reject", None)])
def test_a_contradicting_sample_is_held_until_its_review(filled, cli, verdict, then):
    assert filled.enroll({"p0001": toys.sample("intruder", number=0)}).held == 1
    assert not filled.identify(toys.sample("intruder"))
    assert not filled.verify("p0001", toys.sample("intruder"))
    (entry,) = filled.review.pending()
    assert cli("review", filled.path, verdict, entry.id).exit_code == 0
    assert filled.identify(toys.sample("intruder")).person == then
    assert len(filled.records.show("p0001").samples) == 1 + bool(then)


def test_settling_two_names_says_nothing_of_their_samples(filled):
    filled.enroll({"P0012": {"other": toys.sample("someone", "other")}}, matchers=["toy"])
    (entry,) = filled.review.pending()
    filled.review.dismiss(entry.id)
    again = {"P0012": toys.sample("p0012", number=3)}
    assert [one.other for one in filled.enroll(again, strict=True).refused] == ["p0012"]
    filled.enroll(again, check=False)
    assert [{pair.first, pair.second} for pair in filled.duplicates()] == [{"p0012", "P0012"}]


def test_a_merge_closes_no_pending_review(filled):
    filled.enroll({"b": toys.sample("p0001", number=1)})
    filled.review.dismiss(next(iter(filled.review.pending())).id)
    filled.enroll({"c": toys.sample("p0001", number=2)})
    filled.records.merge("b", "c")
    assert [{one.person, one.other} for one in filled.review.pending()] == [{"b", "p0001"}]


def test_those_who_only_calibrate_are_listed_and_leave_nothing_to_a_namesake(filled, cli):
    filled.calibrate({"visitor": [toys.sample("visitor", number=n) for n in range(2)]})
    assert "only to calibrate" in cli("people", filled.path, "visitor").stdout
    filled.enroll({"visitor": toys.sample("stranger", number=0)})
    assert len(filled.records.show(filled.identify(toys.sample("stranger")).id).samples) == 1


def test_a_name_that_looks_like_an_id_never_erases_someone_else(filled):
    filled.enroll({"#2": toys.sample("odd")})
    for _ in range(2):
        with pytest.raises((InputError, NotFound), match="#2"):
            filled.remove("#2")
    assert filled.count() == 21


@pytest.mark.parametrize("change", ["rename", "merge"])
def test_an_old_name_leaves_the_file(filled, tmp_path, change):
    filled.enroll(toys.write(tmp_path / "in", ["Lovelace"]))
    if change == "rename":
        filled.records.rename("Lovelace", "King")
    else:
        filled.records.merge("p0001", "Lovelace")
    assert b"Lovelace" not in filled.path.read_bytes()


@pytest.mark.usefixtures("known_tail")
def test_a_claim_is_read_loosely_and_a_rename_is_checked(gallery):
    claims = {"Ann Lee": "ann lee", "José Núñez": "Jose Nunez", "O'Neil": "ONeil"}
    gallery.enroll({name: toys.sample(name, number=0) for name in claims}, matchers=["toy"])
    for name, claim in claims.items():
        assert gallery.verify(claim, toys.sample(name)).person == name
    assert gallery.records.rename("O'Neil", "jose nunez").suspected == ("similar_name",)
    assert gallery.records.rename("jose nunez", "O'Neil").suspected == ()
