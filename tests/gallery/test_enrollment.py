import os
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

import biofuse
from biofuse import Gallery, Options
from biofuse.contract import pixels
from tests import toys


def query(gallery, sql):
    with closing(sqlite3.connect(gallery.path)) as db:
        return db.execute(sql).fetchall()


def test_a_gallery_is_one_owner_only_file_that_records_its_matcher(gallery, tmp_path):
    report = gallery.enroll(toys.write(tmp_path / "in", toys.people(5)), matchers=["toy"])
    assert (report.added, report.people, report.failures) == (5, 5, ())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gallery.db", "in"]
    assert os.name == "nt" or gallery.path.stat().st_mode & 0o777 == 0o600
    (modality,) = gallery.info().modalities
    assert (modality.name, modality.version, modality.pivots) == ("sample/toy", "1", 0)


def test_known_files_are_skipped_by_content(gallery, tmp_path, calls):
    folder = toys.write(tmp_path / "in", toys.people(5))
    gallery.enroll(folder, matchers=["toy"])
    shutil.copy(folder / "p0000" / "0.vec", folder / "p0000" / "copy.vec")
    calls.clear()
    report = gallery.enroll(folder)
    assert (report.added, report.known, dict(calls)) == (0, 6, {})


@pytest.mark.slow
def test_more_people_cost_only_their_pivot_scores(gallery, tmp_path, calls):
    gallery.enroll(toys.write(tmp_path / "a", toys.people(200)), matchers=["toy"])
    calls.clear()
    gallery.enroll(toys.write(tmp_path / "b", toys.people(10, first=200)), check=False)
    assert calls["score"] == 10 * gallery.info().modalities[0].pivots == 160
    assert gallery.identify(toys.sample("p0205")).person == "p0205"


@pytest.mark.slow
def test_a_gallery_grown_one_by_one_gains_pivots_and_a_threshold(gallery, tmp_path):
    for name in toys.people(100):
        gallery.enroll(toys.write(tmp_path / name, [name]), matchers=["toy"])
    (modality,) = gallery.info().modalities
    assert modality.pivots == 8
    assert modality.impostor_pairs > 1000
    assert gallery.identify(toys.sample("p0099")).person == "p0099"


def test_a_bad_file_is_named_and_the_rest_go_on(gallery, tmp_path):
    folder = toys.write(tmp_path / "in", toys.people(3))
    (folder / "p0001" / "0.vec").write_text("nonsense")
    report = gallery.enroll(folder, matchers=["toy"])
    assert [(f.path, f.reason) for f in report.failures] == [
        (str(folder / "p0001/0.vec"), "not a vector")
    ]
    assert gallery.people() == ["p0000", "p0002"]


@pytest.mark.parametrize("later", [False, True])
def test_one_file_under_two_people_is_flagged(gallery, tmp_path, later):
    folder = toys.write(tmp_path / "in", ["ann"])
    if later:
        gallery.enroll(folder, matchers=["toy"])
    shutil.copytree(folder / "ann", folder / "bob")
    (failure,) = gallery.enroll(folder, matchers=["toy"]).failures
    assert "bob" in failure.path
    assert "ann" in failure.reason


def test_a_dry_run_makes_nothing(gallery, tmp_path, calls):
    report = gallery.enroll(
        toys.write(tmp_path / "in", toys.people(3), "ab"), matchers=["toy"], dry_run=True
    )
    assert report.modalities == {"a/toy": 3, "b/toy": 3}
    assert not gallery.path.exists()
    assert not calls


def test_a_second_matcher_extracts_only_its_own_templates(gallery, tmp_path, calls):
    folder = toys.write(tmp_path / "in", toys.people(20))
    gallery.enroll(folder, matchers=["toy"])
    calls.clear()
    gallery.enroll(folder, matchers=["twin"])
    assert calls["extract"] == 20
    assert set(gallery.identify(toys.sample("p0003")).candidates[0].scores) == {
        "sample/toy",
        "sample/twin",
    }


def test_enrolling_again_at_another_dpi_replaces_templates_only_when_asked(gallery, tmp_path):
    folder = toys.write(tmp_path / "in", toys.people(3))
    gallery.enroll(folder, matchers=["toy"])
    assert gallery.enroll(folder, dpi=1000).added == 0
    assert gallery.enroll(folder, dpi=1000, replace=True).added == 3
    assert gallery.enroll(folder).known == 3
    assert query(gallery, "SELECT dpi FROM samples") == [(1000,)] * 3


@pytest.mark.slow
def test_remove_erases_a_pivot_and_the_index_heals(gallery, tmp_path):
    names = [f"person-number-{n}-name" for n in range(150)]
    gallery.enroll(toys.write(tmp_path / "in", names), matchers=["toy"])
    ((name, template),) = query(
        gallery,
        """SELECT name, data FROM pivots JOIN templates t ON t.id = template
           JOIN samples s ON s.id = sample JOIN people p ON p.id = person
           ORDER BY pivots.id LIMIT 1""",
    )
    assert gallery.identify(toys.sample(name)).person == name
    assert gallery.remove(name, "nobody") == [name]

    stored = b"".join(path.read_bytes() for path in tmp_path.glob("gallery.db*"))
    assert name.encode() not in stored
    assert template[-64:] not in stored
    assert gallery.identify(toys.sample(name)).decision == "no_match"
    answers = [gallery.identify(toys.sample(other, noise=0.2)) for other in names if other != name]
    assert all(answer.person == answer.probe for answer in answers)
    assert sum(answer.penetration for answer in answers) / len(answers) < 0.35


def test_removing_everyone_leaves_a_gallery_that_works(gallery, tmp_path):
    folder = toys.write(tmp_path / "in", ["ann"])
    gallery.enroll(folder, matchers=["toy"])
    gallery.remove("ann")
    assert gallery.identify(toys.sample("ann")).decision == "no_match"
    assert gallery.enroll(folder).modalities == {"sample/toy": 1}
    assert gallery.identify(toys.sample("ann")).person == "ann"


def test_remove_works_without_the_matcher(gallery, tmp_path, monkeypatch):
    gallery.enroll(toys.write(tmp_path / "in", toys.people(3)), matchers=["toy"])
    monkeypatch.setattr(toys.Toy, "version", "2")
    with Gallery(gallery.path) as again:
        assert again.remove("p0001") == ["p0001"]
        assert again.info().people == 2


def test_a_matcher_with_no_calibration_says_so_then_works_after_calibrate(gallery, tmp_path):
    report = gallery.enroll(toys.write(tmp_path / "a", toys.people(60)), matchers=["uncalibrated"])
    assert "biofuse calibrate" in report.warnings[0]
    with pytest.raises(biofuse.GalleryError, match="biofuse calibrate"):
        gallery.identify(toys.sample("p0001"))
    assert not gallery.calibrate(toys.write(tmp_path / "b", toys.people(40), samples=[5])).warnings
    assert gallery.identify(toys.sample("p0051")).person == "p0051"
    info = gallery.info()
    assert (info.people, info.templates, info.calibration_samples) == (60, 60, 40)
    assert (info.modalities[0].calibration, info.modalities[0].genuine_pairs) == ("labelled", 40)


def test_other_people_can_calibrate_and_are_never_found(gallery, tmp_path):
    gallery.enroll(toys.write(tmp_path / "a", toys.people(30)), matchers=["uncalibrated"])
    gallery.calibrate(toys.write(tmp_path / "b", toys.people(20, first=500), samples=[5, 6]))
    assert gallery.identify(toys.sample("p0001")).person == "p0001"
    assert gallery.identify(toys.sample("p0501"), Options(method="exhaustive")).person is None
    assert gallery.remove("p0501") == ["p0501"]
    assert gallery.info().modalities[0].genuine_pairs == 19


def test_the_enrolled_files_themselves_calibrate_nothing(gallery, tmp_path):
    folder = toys.write(tmp_path / "a", toys.people(30))
    gallery.enroll(folder, matchers=["toy"])
    report = gallery.calibrate(folder)
    assert (report.added, report.known) == (0, 30)
    assert "keeps its starting calibration" in report.warnings[0]


@pytest.mark.slow
def test_calibration_lets_a_pivot_search_give_up_on_strangers(gallery, tmp_path):
    gallery.enroll(toys.write(tmp_path / "a", toys.people(600)), matchers=["toy"])

    def cost():
        return sum(gallery.identify(toys.sample(f"s{n}")).penetration for n in range(20)) / 20

    before = cost()
    gallery.calibrate(toys.write(tmp_path / "b", toys.people(300), samples=[5]))
    assert cost() < min(before, 0.3)
    found = sum(gallery.identify(toys.sample(n)).person == n for n in toys.people(200, first=400))
    full = Options(method="exhaustive")
    assert (
        found
        >= sum(gallery.identify(toys.sample(n), full).person == n for n in toys.people(200, 400))
        - 3
    )


def test_enrolling_the_calibration_samples_keeps_the_calibration(gallery, tmp_path):
    gallery.enroll(toys.write(tmp_path / "a", toys.people(30)), matchers=["uncalibrated"])
    labelled = toys.write(tmp_path / "b", toys.people(20), samples=[5])
    gallery.calibrate(labelled)
    assert gallery.enroll(labelled).added == 20
    (modality,) = gallery.info().modalities
    assert (modality.templates, modality.genuine_pairs) == (50, 20)


def test_an_uncalibrated_second_matcher_leaves_the_first_working(gallery, tmp_path):
    folder = toys.write(tmp_path / "a", toys.people(10))
    gallery.enroll(folder, matchers=["toy"])
    gallery.enroll(folder, matchers=["uncalibrated"])
    answer = gallery.identify(toys.sample("p0001"))
    assert (answer.person, "was left out" in answer.warnings[0]) == ("p0001", True)


def test_a_new_trait_goes_to_the_gallerys_one_matcher(gallery, tmp_path):
    gallery.enroll(toys.write(tmp_path / "a", ["ann"], "a"), matchers=["toy"])
    assert gallery.enroll(toys.write(tmp_path / "b", ["ann"], "b")).modalities == {"b/toy": 1}


def test_a_stored_dpi_serves_later_matchers_and_a_failed_change_loses_nothing(
    gallery, tmp_path, monkeypatch
):
    folder, extract = toys.write(tmp_path / "a", ["ann"]), toys.Toy.extract
    monkeypatch.setattr(
        toys.Twin, "extract", lambda self, s: extract(self, s) if s.dpi == 1000 else 1 / 0
    )
    gallery.enroll(folder, matchers=["toy"], dpi=1000)
    assert not gallery.enroll(folder, matchers=["twin"]).failures
    assert gallery.enroll(folder, dpi=500, replace=True).failures
    assert gallery.info().templates == 2


class Tuned(toys.Toy):
    name = "tuned"

    def __init__(self, level="1"):
        self.level = level


def test_a_trait_keeps_its_matcher_and_settings_after_its_last_holder(gallery, monkeypatch):
    biofuse.register(Tuned)
    gallery.enroll({"ann": {"iris": toys.sample("ann")}}, matchers=["tuned:level=6"])
    gallery.enroll({"bob": {"ear": toys.sample("bob")}}, matchers=["twin"])
    gallery.remove("ann")
    monkeypatch.setattr(Tuned, "version", "2")
    with Gallery(gallery.path) as later:
        assert not later.enroll({"cy": {"iris": toys.sample("cy")}}).failures
        (iris,) = (m for m in later.info().modalities if m.trait == "iris")
        assert (iris.name, iris.settings, iris.version) == ("iris/tuned", {"level": "6"}, "2")
        later.remove("cy")
        later.enroll({"di": {"iris": toys.sample("di")}}, matchers=["toy"])
        assert [m.name for m in later.info().modalities] == ["ear/twin", "iris/toy"]


def test_a_samples_own_dpi_and_path_serve_reextract(gallery, tmp_path, monkeypatch):
    path, seen, extract = toys.write(tmp_path, ["ann"]) / "ann/0.vec", [], toys.Toy.extract
    gallery.enroll({"ann": biofuse.Sample.read(path, dpi=1000)}, matchers=["toy"])
    assert gallery.enroll({"ann": biofuse.Sample.read(path, dpi=1000)}).known == 1
    monkeypatch.setattr(toys.Toy, "version", "2")
    monkeypatch.setattr(toys.Toy, "extract", lambda m, s: seen.append(s.dpi) or extract(m, s))
    with Gallery(gallery.path) as later:
        assert (later.reextract().added, seen) == (1, [1000])
        assert later.enroll({"ann": biofuse.Sample.read(path, dpi=600)}, replace=True).added == 1
    assert query(gallery, "SELECT dpi FROM samples") == [(600,)]


def test_samples_decode_side_by_side(monkeypatch):
    both = threading.Barrier(2, timeout=30)
    monkeypatch.setattr(pixels, "decode", lambda *_: np.zeros((1, both.wait() + 1), np.uint8))
    image = pixels.encode(np.zeros((1, 1), np.uint8))
    with ThreadPoolExecutor(2) as pool:
        decoded = pool.map(lambda data: biofuse.Sample(data).grey().size, [image, image])
        assert sorted(decoded) == [1, 2]
