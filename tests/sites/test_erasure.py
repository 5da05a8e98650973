"""Someone is erased only because a user erased them. Nothing infers it from what is absent."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest

import biofuse
from biofuse import Gallery
from biofuse.records import parameters
from biofuse.records.sync.writing import Joiner
from biofuse.storage.carrying import Replaced
from tests import toys
from tests.sites.registries import enroll, found, holds, shared


def causes(gallery):
    return [(one.person, one.cause) for one in gallery.review.pending()]


@pytest.mark.slow
def test_moving_and_dropping_matchers_erases_nobody_from_a_released_backup(fixtures, tmp_path):
    backup, path = fixtures / "gallery-format-2.db", tmp_path / "g.db"
    shutil.copy(backup, path)
    with Gallery(path) as gallery:
        before = gallery.info()
        gallery.reextract(matchers=["fingerprint"], moved_to=fixtures / "prints/enroll")
        gallery.drop("ridges")
        report = biofuse.restore(path, backup)
        assert (report.erased, report.people) == (0, 50)
        assert [m.templates for m in gallery.info().modalities] == [
            m.templates for m in before.modalities
        ]


def test_a_retake_and_a_restore_lose_no_record_here_or_at_headquarters(site, tmp_path, cli):
    hq, north = site("hq"), site("north")
    id_ = enroll(north, "ann", traits="a", fields={"ann": {"born": "1980"}})
    hq.sync(north.path)
    north.backup(tmp_path / "backup")
    (old,) = north.records.show("ann").samples
    enroll(north, id_, "ann", "a", number=1)
    north.records.remove("ann", sample=old.id)
    asked = cli("restore", north.path, tmp_path / "backup")
    assert (asked.exit_code, "ann" in asked.stdout) == (2, True)
    report = biofuse.restore(north.path, tmp_path / "backup")
    assert (report.erased, report.losing_samples, report.emptied) == (0, ("ann",), ("ann",))
    assert hq.sync(north.path).losing_samples == ("ann",)
    for one in (north, hq):
        assert one.records.show("ann").fields == {"born": "1980"}
        assert causes(one) == [("ann", "no_samples")]
        assert not holds(one, toys.vector("ann", "a", 0).tobytes())
    enroll(north, id_, "ann", number=2)
    hq.sync(north.path)
    assert (found(hq, "ann"), causes(hq), causes(north)) == ("ann", [], [])


def test_two_sites_that_each_remove_another_sample_keep_the_record(site, cli):
    north, south = site("north"), site("south")
    enroll(north, "ann")
    south.sync(north.path)
    north.records.remove("ann", trait="a")
    south.records.remove("ann", trait="b")
    assert "another site has removed: ann" in cli("sync", north.path, south.path).stdout
    south.sync(north.path)
    for one in (north, south):
        assert (one.records.show("ann").samples, causes(one)) == ((), [("ann", "no_samples")])


def test_erasing_someone_whose_merge_was_undone_erases_nobody_else(site, tmp_path):
    here = site("here")
    for name in ("Ann", "Robert"):
        enroll(here, name)
    here.backup(tmp_path / "apart")
    here.records.merge("Ann", "Robert")
    here.backup(tmp_path / "merged")
    biofuse.restore(here.path, tmp_path / "apart")
    here.remove("Robert")
    biofuse.restore(here.path, tmp_path / "merged")
    assert (here.people(), found(here, "Ann"), found(here, "Robert")) == (["Ann"], "Ann", None)
    assert not holds(here, toys.vector("Robert", "a").tobytes())


def test_a_merge_across_sites_keeps_the_kept_records_site(site):
    north, south = site("north"), site("south")
    for number in range(4):
        enroll(north, f"n{number}")
        enroll(south, f"s{number}")
    north.sync(south.path)
    for number in range(4):
        keep, other = [(f"n{number}", f"s{number}"), (f"s{number}", f"n{number}")][number % 2]
        north.records.merge(keep, other)
    south.sync(north.path)
    for one in (north, south):
        assert [own.site[0] for own in one.records.page()] == list("nnss")


@pytest.mark.slow
@pytest.mark.parametrize(
    "folder",
    [
        "kenya",
        "turkey",
        pytest.param("caf\udce9", marks=pytest.mark.posix("a name that is no text")),
    ],
)
def test_the_folders_name_does_not_matter_to_a_damaged_gallery(tmp_path, known_tail, folder, cli):
    (tmp_path / folder).mkdir()
    path, backup, key = (tmp_path / folder / name for name in ("g.db", "backup", "key"))
    with Gallery(path, create=True) as gallery:
        enroll(gallery, "ann")
        gallery.backup(backup)
    path.write_bytes(path.read_bytes()[:100] + bytes(5000))
    assert cli("restore", path, backup, "--yes").exit_code == 0
    key.write_text("a long enough key")
    assert cli("encrypt", path, "--key-file", key).exit_code == 0
    with Gallery(path, key=key.read_text()) as gallery:
        assert found(gallery, "ann") == "ann"


def test_only_damage_lets_a_restore_go_on_without_the_erasures(site, tmp_path, monkeypatch):
    here = site("here")
    for name in ("ann", "bob"):
        enroll(here, name)
    here.backup(tmp_path / "backup")
    here.remove("bob")
    monkeypatch.setattr(Replaced, "removed_samples", lambda self: self._rows("a syntax error"))
    with pytest.raises(biofuse.GalleryError, match="syntax error"):
        biofuse.restore(here.path, tmp_path / "backup")
    assert here.people() == ["ann"]


@pytest.fixture
def large(site):
    """A site whose records take several transactions to bring in."""
    north = site("north")
    names = toys.people(parameters.JOINED_AT_ONCE + 20)
    north.enroll(
        {name: {"a": toys.sample(name, "a")} for name in names}, matchers=["indexed"], check=False
    )
    return north


def test_an_error_late_in_a_large_sync_changes_nothing(site, large, monkeypatch):
    def broken(*_):
        raise biofuse.GalleryError("the last step")

    hq = site("hq")
    monkeypatch.setattr(Joiner, "settle", broken)
    with pytest.raises(biofuse.GalleryError, match="last step"):
        hq.sync(large.path)
    assert hq.count() == 0


@pytest.mark.slow
def test_others_write_during_a_large_sync_and_an_interrupted_one_is_finished(site, large):
    hq, seen = site("hq"), []
    giving_way = hq._state.store.giving_way

    def between_batches():
        with Gallery(hq.path) as other:
            other.audit.start()
            seen.append(other.count())
        if seen[-1] > 100:
            raise KeyboardInterrupt
        return giving_way()

    hq._state.store.giving_way = between_batches
    with pytest.raises(KeyboardInterrupt):
        hq.sync(large.path)
    del hq._state.store.giving_way
    assert 100 < hq.count() < large.count()
    assert not hq.sync(large.path).gaps
    assert shared(hq) == shared(large)


@pytest.mark.slow
@pytest.mark.parametrize("format_", [3, 4])
def test_each_formats_delivery_arrives_whole(site, fixtures, format_):
    hq = site("hq")
    report = hq.sync(fixtures / f"delivery-format-{format_}.db")
    assert (report.added, report.samples, report.gaps) == (2, 4, ())
    assert hq.records.show("ada").fields == {"born": "1980"}
    assert hq.identify(fixtures / "prints/probes/ada/left_index.png").person == "ada"


@pytest.fixture
def erased_since(site, tmp_path):
    """A gallery, and a backup from before Bob was erased."""
    here = site("here")
    for name in ("ann", "bob"):
        enroll(here, name)
    here.backup(tmp_path / "backup")
    here.remove("bob")
    return here, tmp_path / "backup"


@pytest.mark.slow
def test_a_gallery_under_a_later_key_is_not_taken_for_a_damaged_one(erased_since, tmp_path):
    (here, _), backup = erased_since, tmp_path / "under the first"
    here.encrypt("the first key")
    here.backup(backup)
    here.encrypt("the second key")
    with pytest.raises(biofuse.GalleryError, match="--backup-key-file"):
        biofuse.restore(here.path, backup, key="the second key")
    with pytest.raises(biofuse.GalleryError, match="key does not open"):
        biofuse.restore(here.path, backup, key="the first key")


@pytest.mark.parametrize("pragma", ["application_id = 7", "user_version = 99"])
def test_another_programs_file_or_a_newer_gallery_is_not_replaced(erased_since, pragma):
    here, backup = erased_since
    with closing(sqlite3.connect(here.path)) as db:
        db.execute(f"PRAGMA {pragma}")
    with pytest.raises(biofuse.InputError, match="another name"):
        biofuse.restore(here.path, backup)


@pytest.mark.parametrize("table", ["uids", "tokens", "audit", "state"])
def test_one_damaged_table_brings_no_erased_person_back(erased_since, table):
    (here, backup), plans = erased_since, []
    here.close()
    with closing(sqlite3.connect(here.path)) as db:
        query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE tbl_name = ?"
        pages = db.execute(f"{query} AND rootpage", (table,)).fetchall()
    with here.path.open("r+b") as file:
        for page, size in pages:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)
    report = biofuse.restore(here.path, backup, confirm=plans.append)
    assert (report.erased_people, report.people) == (("bob",), 1)
    assert report.not_carried == plans[0].not_carried != ()


def test_a_merge_that_a_restore_undid_no_longer_joins_two_trails(site, tmp_path):
    here = site("here")
    ann, bob = (enroll(here, name) for name in ("ann", "bob"))
    here.backup(tmp_path / "apart")
    here.records.merge(ann, bob)
    here.backup(tmp_path / "merged")
    assert here.records.merged_into(bob) == ann
    biofuse.restore(here.path, tmp_path / "apart")
    assert bob not in {entry.person for entry in here.audit.entries(person=ann)}
    assert here.records.merged_into(bob) is None
    here.remove(ann)
    biofuse.restore(here.path, tmp_path / "merged")
    assert (here.records.show(bob).name, found(here, "bob")) == ("bob", "bob")


def test_commands_name_a_record_that_has_no_sample(site, cli, tmp_path):
    here = site("here")
    enroll(here, "ann", matcher="twin", traits="c")
    enroll(here, "bob")
    for command in (("drop", "twin", "--with-samples"), ("export", tmp_path / "out")):
        warning = cli(command[0], here.path, *command[1:]).stderr
        assert ("1 record has no sample" in warning, warning.split()[-1]) == (True, "ann")


def test_a_long_job_pauses_once_another_process_waits_to_write(site, monkeypatch):
    here, pauses = site("here"), []
    store = here._state.store
    monkeypatch.setattr(time, "sleep", pauses.append)
    with Gallery(here.path) as other, store.sole_writer():
        with store.giving_way():
            pass
        assert not pauses
        # It asks before it waits, so the job knows even if the write never gets through.
        with store.giving_way(), other._state.store.recording():
            pass
        assert len(pauses) == 1
