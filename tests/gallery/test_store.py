import os
import pickle
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import biofuse
from biofuse import Gallery, GalleryError, MatcherError
from biofuse.storage import parameters, schema, store, templates
from biofuse_fingerprint.matching.screen import TwoStageScreen
from biofuse_sourceafis.matcher import Template
from tests import toys


@pytest.fixture
def stored(tmp_path):
    with Gallery(tmp_path / "g.db", create=True) as gallery:
        gallery.enroll(toys.write(tmp_path / "in", toys.people(50)), matchers=["toy"])
    return tmp_path / "g.db"


def execute(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(sql).fetchall()


def other_database(path):
    path.unlink()
    execute(path, "CREATE TABLE recipes (name)")


def overwritten(path):
    data = path.read_bytes()
    path.write_bytes(data[:8192] + b"\xab" * 16384 + data[8192 + 16384 :])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: execute(path, "PRAGMA user_version = 99"), "upgrade biofuse"),
        (lambda path: path.write_text("Dear diary, " * 99), "not a biofuse gallery"),
        (lambda path: path.write_text("x"), "not a biofuse gallery"),
        (other_database, "not a biofuse gallery"),
        (lambda path: os.truncate(path, 50_000), "damaged"),
        (overwritten, "damaged"),
        (lambda path: execute(path, "UPDATE modalities SET model = '{'"), "damaged"),
    ],
)
def test_what_is_no_sound_gallery_is_refused_untouched(cli, stored, spoil, cause):
    spoil(stored)
    before, folder = stored.read_bytes(), stored.parent / "in"
    for arguments in (["info"], ["identify", folder], ["enroll", folder], ["remove", "p0001"]):
        result = cli(arguments[0], stored, *arguments[1:])
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert stored.read_bytes() == before


@pytest.mark.parametrize("version", range(1, schema.FORMAT + 1))
@pytest.mark.slow
def test_a_gallery_of_every_format_opens_whole(fixtures, tmp_path, version):
    with Gallery(shutil.copy(fixtures / f"gallery-format-{version}.db", tmp_path)) as gallery:
        info = gallery.info()
        assert (info.people, info.templates, info.calibration_samples) == (50, 53, 6)
        assert [a.person for a in gallery.identify_all(fixtures / "prints/probes")] == [
            "ada",
            "ben",
            None,
        ]
        gallery.remove("ada")
        gallery.enroll(fixtures / "prints/probes")
        assert gallery.identify(fixtures / "prints/enroll/ada/right_index.png").person == "ada"


@pytest.mark.slow
def test_the_sketches_of_format_1_are_converted_when_it_is_opened(fixtures, tmp_path):
    Gallery(path := shutil.copy(fixtures / "gallery-format-1.db", tmp_path)).close()
    with closing(sqlite3.connect(path)) as db:
        query = "SELECT t.data, s.data FROM templates t JOIN sketches s ON s.template = t.id"
        stored = db.execute(query).fetchall()
    assert len(stored) == 59
    screen = TwoStageScreen()
    for template, sketch in stored:
        words = [np.frombuffer(one, "<u2") for one in (sketch, screen.sketch(Template(template)))]
        # A direction that is rounded twice may end one step away.
        assert np.array_equal(words[0] >> 3, words[1] >> 3)
        assert np.mean(words[0] == words[1]) > 0.9


def test_a_migration_is_all_or_nothing(stored, monkeypatch):
    monkeypatch.setattr(store, "FORMAT", schema.FORMAT + 1)
    step = ["CREATE TABLE later (x)", "nonsense"]
    monkeypatch.setattr(store, "MIGRATIONS", [*schema.MIGRATIONS, step])
    before = stored.read_bytes()
    with pytest.raises(GalleryError):
        Gallery(stored)
    assert stored.read_bytes() == before
    step.pop()
    with Gallery(stored) as gallery:
        gallery.remove("p0001")
        assert (gallery.info().format, gallery.info().people) == (schema.FORMAT + 1, 49)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_read_only_gallery_can_be_searched(stored):
    def search(path):
        with Gallery(path) as gallery:
            return gallery.identify(toys.sample("p0001")).person

    search(stored)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(stored, folder))
        path.chmod(0o444)
        path.parent.chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # Permissions do not bind root.
        try:
            assert search(path) == "p0001"
            with Gallery(path) as gallery, pytest.raises(GalleryError, match="cannot write"):
                gallery.remove("p0001")
        finally:
            os.seteuid(user)
            path.parent.chmod(0o700)


def test_a_second_writer_is_refused_and_a_reader_is_not(stored, monkeypatch):
    monkeypatch.setattr(parameters, "WRITER_WAIT_SECONDS", 0.05)
    with closing(store.Store(stored)) as first, first.sole_writer(), Gallery(stored) as second:
        assert second.identify(toys.sample("p0001")).person == "p0001"
        with pytest.raises(GalleryError, match="another process is writing"):
            second.remove("p0001")


def test_a_pickle_is_never_stored(gallery, monkeypatch):
    monkeypatch.setattr(toys.Toy, "dump", lambda self, template: pickle.dumps(template))
    (failure,) = gallery.enroll({"a": toys.sample("a")}, matchers=["toy"]).failures
    assert "pickle" in failure.reason


def test_a_changed_matcher_is_refused_until_one_command_reextracts(cli, stored, monkeypatch, calls):
    monkeypatch.setattr(toys.Toy, "version", "2")
    with Gallery(stored) as gallery:
        for use in (gallery.identify, lambda sample: gallery.enroll({"new": sample})):
            with pytest.raises(MatcherError, match="biofuse reextract"):
                use(toys.sample("p0001"))
    calls.clear()
    assert [cli("reextract", stored).exit_code for _ in "12"] == [0, 0]
    assert calls["extract"] == 50
    with Gallery(stored) as gallery:
        (modality,) = gallery.info().modalities
        assert (modality.name, modality.version, modality.templates, modality.pivots) == (
            "sample/toy",
            "2",
            50,
            4,
        )
        assert gallery.identify(toys.sample("p0001")).person == "p0001"


def test_missing_sources_lose_nothing_unless_asked(stored, tmp_path, monkeypatch, calls):
    (tmp_path / "in/p0001").rename(tmp_path / "moved")
    (tmp_path / "in/p0002/0.vec").write_bytes(toys.sample("someone else").data)
    monkeypatch.setattr(toys.Toy, "version", "2")
    with Gallery(stored) as gallery:
        assert len(gallery.reextract().failures) == 2
        assert [(m.version, m.templates) for m in gallery.info().modalities] == [("1", 50)]
        calls.clear()
        (failure,) = gallery.reextract(moved_to=tmp_path / "moved", drop_missing=True).failures
        assert ("p0002" in failure.path, calls["extract"]) == (True, 1)
        assert [(m.version, m.templates) for m in gallery.info().modalities] == [("2", 49)]
        assert "p0002" not in gallery


def test_remove_also_erases_half_reextracted_templates(stored, tmp_path, monkeypatch):
    shutil.rmtree(tmp_path / "in/p0001")
    monkeypatch.setattr(toys.Toy, "version", "2")
    with biofuse.Gallery(stored) as gallery:
        gallery.reextract()
        gallery.remove("p0003")
    assert toys.vector("p0003").tobytes()[-64:] not in stored.read_bytes()
    assert b"p0003" not in stored.read_bytes()


def test_dropping_never_empties_a_gallery_whose_folder_moved(stored, tmp_path, monkeypatch):
    (tmp_path / "in").rename(tmp_path / "moved")
    monkeypatch.setattr(toys.Toy, "version", "2")
    with Gallery(stored) as gallery:
        assert "--from" in gallery.reextract(drop_missing=True).warnings[0]
        assert gallery.info().people == 50


@pytest.mark.slow
def test_a_changed_screen_is_noticed_and_sketched_again(fixtures, tmp_path, monkeypatch):
    monkeypatch.setattr("biofuse_fingerprint.matching.screen.MinutiaScreen.version", "next")
    probe = {"right_index": fixtures / "prints/probes/ada/right_index.png"}
    with Gallery(shutil.copy(fixtures / "gallery-format-1.db", tmp_path)) as gallery:
        before = gallery.identify(probe, biofuse.Options(penetration=0.99))
        gallery.reextract()
        after = gallery.identify(probe, biofuse.Options(penetration=0.99))
    assert (before.person, before.screened, "reextract" in before.warnings[0]) == ("ada", 0, True)
    assert (after.person, after.screened, after.warnings) == ("ada", 50, ())


def test_sketches_are_read_byte_for_byte_and_a_damaged_one_is_left_out(gallery):
    gallery.enroll({name: toys.sample(name) for name in toys.people(20)}, matchers=["toy"])
    rng = np.random.default_rng(0)
    sketches = [b"", b"\0\0\xff", b"\xef\xbb\xbf,", *map(rng.bytes, rng.integers(1, 3000, 17))]
    damage = ["data = x'00'", "data = 'é'", "checksum = x'01'", "checksum = 'abcd'", "data = 7"]
    with closing(sqlite3.connect(gallery.path)) as db:
        templates.add_sketches(db, enumerate(sketches, 1))
        for id_, change in enumerate(damage, 10):
            own = f"SELECT sketch FROM template_rows WHERE id = {id_}"
            db.execute(f"UPDATE contents SET {change} WHERE id = ({own})")
            sketches[id_ - 1] = None
        order = rng.permutation(20)
        read = templates.read_sketches(db, np.r_[order + 1, 999])
        assert read.cut() == [*(sketches[at] for at in order), None]
        assert templates.read_sketches(db, np.array([2])).cut(1, 2) == [b"\0"]
        assert templates.read_sketches(db, np.array([999])).cut() == [None]


def test_a_connection_that_has_run_many_statements_still_compiles_each_once(stored):
    """SQLite asks the authorizer only while it compiles a statement."""
    asked = []
    with Gallery(stored) as gallery, gallery._state.store.reading() as db:
        for number in range(500):
            db.execute(f"SELECT {number}")
        db.set_authorizer(lambda action, table, *_: asked.append(table) or sqlite3.SQLITE_OK)
        for _ in range(10):
            db.execute("SELECT hash FROM audit").fetchall()
            db.execute("SELECT uid FROM uids").fetchall()
    assert (asked.count("audit"), asked.count("uids")) == (1, 1)
