import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biofuse import Gallery, InputError, NotFound
from biofuse.samples.names import folded
from biofuse.storage import parameters
from biofuse.storage.contents import name_bucket
from tests import toys


@pytest.fixture
def held(gallery, monkeypatch):
    monkeypatch.setattr(parameters, "SEGMENT_TEMPLATES", 16)
    names = [*toys.people(40), "Zoë Ødegård", "Émile"]
    gallery.enroll(
        {name: {trait: toys.sample(name, trait, 0) for trait in "ab"} for name in names},
        matchers=["screened"],
        fields={"Émile": {"village": "São Tomé"}, "p0003": {"born": "1990", "site": "north"}},
        check=False,
    )
    return gallery


def who(gallery, name, trait="a"):
    return gallery.identify({trait: toys.sample(name, trait)}).person


def test_a_rename_keeps_the_id_and_erases_the_old_name(held, cli):
    before = held.records.show("Émile")
    assert who(held, "Émile") == "Émile"
    after = json.loads(cli("rename", held.path, "Émile", "Emil Berg", "--json").stdout)
    assert (after["id"], after["created"], after["fields"]) == (
        before.id,
        before.created,
        before.fields,
    )
    assert after["changed"] > before.changed
    assert who(held, "Émile") == "Emil Berg"
    assert "Émile".encode() not in held.path.read_bytes()
    assert cli("show", held.path, f"#{before.id}").stdout.startswith("Emil Berg")
    for old, new, cause in [
        ("x", "y", "not in"),
        ("p0001", " ", "name"),
    ]:
        result = cli("rename", held.path, old, new)
        assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_name_may_be_corrected_to_a_namesakes(held, cli):
    ids = {held.records.show(name).id for name in ("p0001", "p0002")}
    assert cli("rename", held.path, "p0001", "p0002").exit_code == 0
    assert {one.id for one in held.records.page("p0002") if one.name == "p0002"} == ids
    assert [one.cause for one in held.review.pending()] == ["similar_name"]
    assert all(f"p0002 (#{id_})" in cli("review", held.path).stdout for id_ in ids)


def test_two_spellings_of_a_field_never_overwrite_one_another(held, cli, tmp_path):
    both = {"note": "a", "Nöte": "b"}
    with pytest.raises(InputError, match="note and Nöte are one field"):
        held.records.update("p0003", changes=both)
    with pytest.raises(InputError, match="one field"):
        held.enroll({"new": toys.sample("new")}, fields={"new": both})
    (tmp_path / "m.csv").write_text("path,person,note,Note\nx.vec,new,a,b\n")
    for command in (
        ["set", held.path, "p0003", "note=a", "note=b"],
        ["enroll", held.path, tmp_path / "m.csv"],
    ):
        assert "are one field" in cli(*command).stderr
    held.records.update("p0003", changes={"note": "a"}, clear=True)
    assert held.records.update("p0003", changes={"Note": "a", "note": None}).fields == {"Note": "a"}


def test_fields_change_and_are_erased(held, cli):
    cli("set", held.path, "p0003", "BORN=1991", "site=", "note=a=b; \x1b[31m")
    assert held.records.show("p0003").fields == {"born": "1991", "note": "a=b; \x1b[31m"}
    assert "\x1b" not in cli("show", held.path, "p0003").stdout
    with pytest.raises(InputError, match="2,000"):
        held.records.update("p0003", name="new", changes={"note": "x" * 2001})
    assert "p0003" in held
    held.remove("Émile")
    assert not any(word.encode() in held.path.read_bytes() for word in ("north", "São Tomé"))


def test_a_merge_is_seen_by_every_process_and_loses_no_field(held):
    held.records.update("p0005", changes={"born": "1985", "site": "north", "phone": "1"})
    with Gallery(held.path) as other:
        assert [who(gallery, "p0005") for gallery in (held, other)] == ["p0005"] * 2
        record = held.records.merge("p0003", "p0005")
        for gallery in (held, other):
            assert [who(gallery, name) for name in ("p0003", "p0005", "p0006")] == [
                "p0003",
                "p0003",
                "p0006",
            ]
    assert record.fields == {"born": "1990", "site": "north", "born (2)": "1985", "phone": "1"}
    assert (len(record.samples), held.count(), held.duplicates()) == (4, 41, [])
    assert b"p0005" not in held.path.read_bytes()
    with pytest.raises(InputError, match="one record"):
        held.records.merge("p0003", record.id)
    held.backup(held.path.with_name("sound.db"))


def test_a_trait_or_a_sample_is_erased_but_never_the_last(held, cli):
    first, second = held.records.show("p0001").samples
    assert cli("remove", held.path, "p0002", "--sample", first.id).exit_code == 2
    assert cli("remove", held.path, "p0001", "--trait", "A").exit_code == 0
    assert (who(held, "p0001", "a"), who(held, "p0001", "b")) == (None, "p0001")
    assert toys.vector("p0001", "a").tobytes()[:64] not in held.path.read_bytes()
    assert "no sample" in cli("remove", held.path, "p0001", "--sample", second.id).stderr
    with pytest.raises(NotFound, match="has no a"):
        held.records.remove("p0001", trait="a")


@pytest.mark.parametrize(
    ("search", "names"),
    [("ZOE odeg", ["Zoë Ødegård"]), ("sao tome", ["Émile"]), ("%", []), ("north 1990", ["p0003"])],
)
def test_a_search_ignores_case_and_accents(held, search, names):
    assert [record.name for record in held.records.page(search)] == names


def test_pages_cover_everyone_once_in_order(held, cli):
    pages = [held.records.page(offset=offset, limit=10) for offset in range(0, 50, 10)]
    assert [r.name for page in pages for r in page] == ["Émile", *toys.people(40), "Zoë Ødegård"]
    assert cli("people", held.path, "p00", "--limit", 3).stdout.endswith("3 of 40 people.\n")


def test_an_id_is_never_given_again(held):
    last = held.records.show("Émile").id
    held.remove(last)
    held.enroll({"Émile": {"a": toys.sample("Émile", "a")}})
    assert held.records.show("Émile").id > last


@given(st.text("aAéÉeEßsSøØoıIi йЙи \u0301"))
def test_names_that_fold_alike_share_a_bucket(name):
    assert name_bucket(name) == name_bucket(name.swapcase()) == name_bucket(folded(name))


def test_the_vowel_signs_of_other_scripts_are_no_accents():
    assert folded("राम") != folded("रम")
    assert folded("ばん") != folded("はん")


def test_a_manifests_further_columns_become_fields(gallery, cli, tmp_path):
    toys.write(tmp_path, "xy", samples=[0, 1])
    rows = ["Person ID;Name;File;;Phone", "7;Ann;x/0.vec;;+47 1", "7;Ann;x/1.vec;;2", "8;;y/0.vec"]
    (tmp_path / "m.csv").write_text("\n".join(rows))
    result = cli("enroll", gallery.path, tmp_path / "m.csv", "--matcher", "toy")
    assert "the column Phone differs" in result.stderr
    assert [(r.name, r.fields) for r in gallery.records.page()] == [
        ("7", {"Name": "Ann", "Phone": "+47 1"}),
        ("8", {}),
    ]
    (tmp_path / "m.csv").write_text("path,person,site\ny/0.vec,8,north")
    assert gallery.enroll(tmp_path / "m.csv").known == 1
    assert gallery.records.show("8").fields == {"site": "north"}


@pytest.mark.parametrize("writable", [True, False])
def test_format_1_is_migrated_in_a_copy_if_it_is_read_only(
    fixtures, cli, tmp_path, monkeypatch, writable
):
    original = fixtures / "gallery-format-1.db"
    path = shutil.copy(original, tmp_path / "g.db")
    with closing(sqlite3.connect(path)) as db:
        ids = {name: id_ for id_, name in db.execute("SELECT id, name FROM people")}
    monkeypatch.setattr("os.access", lambda _, mode, **__: writable or mode != os.W_OK)
    reading = [
        ["show", "ada"],
        ["people"],
        ["review"],
        ["audit"],
        ["audit", "--verify"],
        ["tokens"],
    ]
    for command, *arguments in [*reading, ["backup", tmp_path / "copy.db"]]:
        assert cli(command, path, *arguments).exit_code == 0, command
    assert (path.read_bytes() != original.read_bytes()) == writable
    for own in (path, tmp_path / "copy.db"):
        with Gallery(own) as gallery:
            assert {one.name: one.id for one in gallery.records.page(limit=None)} == ids
