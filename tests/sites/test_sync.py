import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import biofuse
from tests import toys
from tests.gallery.writer import WriterProcess
from tests.servers import served
from tests.sites.registries import enroll, found, holds, shared

KEY = "a key that both of the sites hold"


def test_people_with_one_number_stay_apart_and_come_back_once(site):
    hq, sites = site("hq"), [site(name) for name in ("north", "south", "east")]
    for one in sites:
        enroll(one, "0001", one.path.stem)
        before = one.path.read_bytes()
        assert hq.sync(one.path).added == 1
        assert one.path.read_bytes() == before
    assert sorted(one.site.split()[0] for one in hq.records.page()) == ["east", "north", "south"]
    hq.records.rename(1, "Ann")
    report = sites[0].sync(hq.path)
    assert (report.added, report.changed, report.samples) == (2, 1, 4)
    assert shared(sites[0]) == shared(hq)
    assert found(sites[0], "north") == "Ann"
    again = hq.sync(sites[0].path)
    assert (again.added, again.changed, again.samples, again.duplicates) == (0, 0, 0, 0)
    assert hq.audit.page(action="sync").total > 4


def test_an_old_copy_undoes_nothing(site, tmp_path):
    hq, north = site("hq"), site("north")
    enroll(north, "ann", fields={"ann": {"born": "1980"}})
    enroll(north, "Benedict")
    north.backup(old := tmp_path / "old.db")
    hq.sync(north.path)
    hq.records.update("ann", changes={"born": "1981"})
    hq.remove("Benedict")
    state = shared(hq)
    for other in (old, north.path):
        hq.sync(other)
    assert shared(hq) == state
    assert north.sync(hq.path, dry_run=True).erased == 1
    assert "Benedict" in north
    assert north.sync(hq.path).erased == 1
    assert not holds(hq, b"Benedict")
    assert not holds(north, b"Benedict")


def test_the_value_that_lost_is_shown_for_review(site):
    hq, north = site("hq"), site("north")
    enroll(north, "ann", fields={"ann": {"town": "Oslo"}})
    hq.sync(north.path)
    hq.records.update("ann", changes={"town": "Bergen"})
    north.records.update("ann", changes={"town": "Molde"})
    assert hq.sync(north.path).lost_values == 1
    (entry,) = hq.review.pending()
    assert {entry.lost["value"], hq.records.show("ann").fields["town"]} == {"Bergen", "Molde"}
    assert north.sync(hq.path).lost_values == 1
    hq.review.dismiss(entry.id)
    hq.sync(north.path)
    assert hq.review.pending().total == 0


def test_a_duplicate_is_queued_and_its_settlement_travels(site):
    hq, north, south = site("hq"), site("north"), site("south")
    enroll(north, "ann")
    enroll(south, "twin", "ann", number=1)
    hq.sync(north.path)
    assert (hq.sync(south.path).duplicates, hq.count()) == (1, 2)
    assert north.sync(south.path).duplicates == 1
    hq.review.dismiss(next(iter(hq.review.pending())).id)
    for one in (north, south):
        one.sync(hq.path)
        assert (one.count(), one.review.pending().total) == (2, 0)


def test_deliveries_are_encrypted_small_and_a_gap_is_named(site, tmp_path):
    hq, north, mark = site("hq"), site("north"), None
    for number, name in enumerate(["Annabel", "Benedict", "Cyrille"]):
        enroll(north, name)
        report = north.changes(tmp_path / f"{number}", since=mark, key=KEY)
        assert report.people == 1
        assert name.encode() not in (tmp_path / f"{number}").read_bytes()
        mark = report.mark
    with pytest.raises(biofuse.InputError, match="needs a key"):
        north.changes(tmp_path / "clear")
    assert not hq.sync(tmp_path / "0", key=KEY).gaps
    (gap,) = hq.sync(tmp_path / "2", key=KEY).gaps
    assert "north" in gap
    assert "have not arrived" in gap
    assert not hq.sync(tmp_path / "1", key=KEY).gaps
    assert shared(hq) == shared(north)


@pytest.mark.slow
@pytest.mark.parametrize("key", [KEY, None])
def test_a_damaged_file_or_a_wrong_key_changes_nothing(site, tmp_path, key):
    hq, north = site("hq"), site("north")
    for name in toys.people(30):
        enroll(north, name, check=False)
    north.changes(whole := tmp_path / "whole", key=key, plain=not key)
    data, bad, before = whole.read_bytes(), tmp_path / "bad", hq.audit.count()
    at = len(data) - 2000 if key else data.index(toys.vector("p0020", "a").tobytes())
    for damaged in (
        b"",
        data[:-4096],
        data[: len(data) // 2],
        data[:at] + b"x" * 8 + data[at + 8 :],
    ):
        bad.write_bytes(damaged)
        with pytest.raises(biofuse.BiofuseError):
            hq.sync(bad, key=key)
    if key:
        with pytest.raises(biofuse.GalleryError, match="key"):
            hq.sync(whole, key="another key, and long enough")
    else:
        with closing(sqlite3.connect(shutil.copy(whole, bad))) as db, db:
            db.execute("DELETE FROM uids WHERE person = 3")
        with pytest.raises(biofuse.GalleryError, match="damaged"):
            hq.sync(bad)
    assert (hq.count(), hq.audit.count()) == (0, before)


def test_a_sync_recovers_what_a_backup_lacked(site, tmp_path, cli):
    hq, north = site("hq"), site("north")
    enroll(north, "ann")
    north.backup(backup := tmp_path / "backup.db")
    enroll(north, "ben")
    north.remove("ann")
    hq.sync(north.path)
    assert cli("restore", north.path, backup, "--yes").exit_code == 0
    enroll(north, "cy")
    north.sync(hq.path)
    hq.sync(north.path)
    assert sorted(north.people()) == sorted(hq.people()) == ["ben", "cy"]


def test_two_sites_that_began_as_one_file(site, tmp_path):
    north = site("north")
    enroll(north, "ann")
    north.backup(tmp_path / "copy.db")
    with biofuse.Gallery(tmp_path / "copy.db") as copy:
        enroll(north, "ben")
        enroll(copy, "cy")
        north.sync(copy.path)
        copy.sync(north.path)
        assert shared(copy) == shared(north)
    assert sorted(north.people()) == ["ann", "ben", "cy"]


@pytest.mark.slow
@pytest.mark.posix("SIGKILL")
def test_a_kill_at_any_point_leaves_all_or_nothing(site, tmp_path):
    hq, north = site("hq"), site("north")
    enroll(north, "gone")
    hq.sync(north.path)
    north.remove("gone")
    for name in toys.people(8):
        enroll(north, name)
    enroll(north, "twin", "p0001", number=1)
    before, after = shared(hq), shared(north)

    def run(killed_at):
        hq.backup(copy := tmp_path / f"{killed_at}.db")
        return copy, WriterProcess(["sync", copy, north.path], killed_at=killed_at).outcome()

    _, (status, _, steps) = run(None)
    assert status == 0
    seen = []
    for step in range(steps - 5, 0, -steps // 12):
        with biofuse.Gallery(run(step)[0]) as killed:
            seen.append([before, after].index(shared(killed)))
            killed.sync(north.path)
            assert shared(killed) == after
            assert [entry.cause for entry in killed.review.pending()] == ["duplicate"]
    assert set(seen) == {0, 1}


@pytest.mark.slow
@pytest.mark.parametrize("format_", [1, 2])
def test_a_gallery_of_a_released_format_takes_part(site, fixtures, tmp_path, format_):
    hq, old = (
        site("hq"),
        shutil.copy(fixtures / f"gallery-format-{format_}.db", tmp_path / "old.db"),
    )
    before = old.read_bytes()
    hq.enroll({"new": {"right_index": fixtures / "prints/probes/stranger/right_index.png"}})
    report = hq.sync(old)
    assert (report.added >= 3, report.gaps, old.read_bytes()) == (True, (), before)
    assert hq.sync(old).added == 0
    with biofuse.Gallery(old) as opened:
        assert opened.sync(hq.path).added == 1
        assert shared(opened).keys() >= shared(hq).keys()
    assert hq.sync(old).added == 0
    probe = {"right_index": fixtures / "prints/probes/ada/right_index.png"}
    assert hq.identify(probe).person == "ada"
    assert hq.identify(fixtures / "prints/probes/stranger/right_index.png").person == "new"


@pytest.mark.slow
def test_the_fpir_holds_over_an_older_and_a_newer_matcher(site):
    hq, north = site("hq"), site("north")
    for gallery, matcher, first in ((hq, "toy", 0), (north, "graded", 100)):
        people = {p: {"a": toys.sample(p, "a", 0)} for p in toys.people(100, first)}
        gallery.enroll(people, matchers=[matcher], check=False)
    assert "share their matcher" in hq.sync(north.path).warnings[0]
    for name in ("p0001", "p0101"):
        assert hq.identify({"a": toys.sample(name, "a")}).person == name
    options = biofuse.Options(fpir=0.05)
    accepted = sum(bool(hq.identify({"a": toys.sample(f"x{n}")}, options)) for n in range(400))
    assert accepted <= 28  # The 97th percentile at a rate of 0.05.


def test_kept_images_travel_serve_and_are_erased(site, fixtures, tmp_path):
    hq, north = site("hq"), site("north")
    image = (fixtures / "prints/enroll/ada/right_index.png").read_bytes()
    north.enroll(
        {"ben": {"right_index": (fixtures / "prints/enroll/ben/right_index.png").read_bytes()}}
    )
    north.enroll({"ada": {"right_index": image}}, keep_images=True)
    hq.sync(north.path)
    assert (hq.info().without_images, hq.info().not_extractable) == (1, 1)
    hq.export(tmp_path / "out")
    assert [file.read_bytes() for file in (tmp_path / "out/images").rglob("*.*")] == [image]
    hq.remove("ben")
    assert holds(hq, image[2000:2100]) or holds(hq, image[3000:3100])
    hq.remove("ada")
    north.sync(hq.path)
    for one in (hq, north):
        assert not any(holds(one, image[at : at + 100]) for at in range(1000, len(image) - 99, 999))


def test_kept_images_move_everyone_to_another_matcher(site):
    hq, north = site("hq"), site("north")
    enroll(north, "ann", keep_images=True)
    hq.sync(north.path)
    assert not hq.reextract(matchers=["graded"]).failures
    assert [one.templates for one in hq.info().modalities if one.matcher == "graded"] == [1, 1]
    assert found(hq, "ann") == "ann"


def test_a_programme_on_the_command_line(cli, tmp_path, monkeypatch, known_tail):
    monkeypatch.setenv("BIOFUSE_CHANGES_KEY", KEY)
    north, hq, stick = (tmp_path / name for name in ("north.db", "hq.db", "stick"))
    assert "north" in cli("settings", north, "--create", "--site", "north").stdout
    cli("enroll", north, toys.write(tmp_path / "in", toys.people(3)), "--matcher", "toy")
    mark = json.loads(cli("changes", north, stick, "--json").stdout)["mark"]
    assert (cli("sync", hq, stick).exit_code, hq.exists()) == (2, False)
    cli("settings", hq, "--create")
    assert "3 people added" in cli("sync", hq, stick).stdout
    monkeypatch.delenv("BIOFUSE_CHANGES_KEY")
    assert "--changes-key-file" in cli("sync", hq, stick).stderr
    cli("changes", north, plain := tmp_path / "plain", "--plain")
    assert "name the gallery first" in cli("sync", plain, hq).stderr
    monkeypatch.setenv("BIOFUSE_CHANGES_KEY", KEY)
    cli("remove", north, "p0001")
    assert cli("changes", north, stick, "--since", mark).exit_code == 2
    cli("changes", north, tmp_path / "second", "--since", mark)
    assert "1 erased" in cli("sync", hq, tmp_path / "second", "--dry-run").stdout
    assert json.loads(cli("sync", hq, tmp_path / "second", "--json").stdout)["erased"] == 1
    assert "north" in cli("show", hq, "p0002").stdout


def test_over_http(site):
    hq, north = site("hq"), site("north")
    enroll(north, "ann")
    with served(north) as client:
        assert client.post("/changes").status_code == 422
        sent = client.post("/changes", json={"key": KEY})
    with served(hq) as client:
        file = {"file": ("stick", sent.content)}
        refused = client.post("/sync", files=file)
        assert (refused.is_success, "stick" in refused.json()["detail"]) == (False, True)
        data = {"fields": json.dumps({"key": KEY})}
        assert client.post("/sync", files=file, data=data).json()["added"] == 1
    assert {file.name for file in hq.path.parent.iterdir()} == {"hq.db", "north.db"}


@pytest.mark.slow
@pytest.mark.parametrize("keep_images", [False, True])
def test_duplicates_are_found_across_matchers(site, fixtures, keep_images):
    hq, north = site("hq"), site("north")
    hq.enroll(fixtures / "prints/enroll")
    north.enroll(fixtures / "prints/probes", matchers=["sourceafis"], keep_images=keep_images)
    assert hq.sync(north.path).duplicates == 2
    assert {(one.person, one.other) for one in hq.review.pending()} == {("ada",) * 2, ("ben",) * 2}
    pairs = hq.duplicates()
    assert ({(one.first, one.second) for one in pairs}, pairs.warnings) == (
        {("ada",) * 2, ("ben",) * 2},
        (),
    )
