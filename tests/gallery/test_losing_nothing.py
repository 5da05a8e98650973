"""A command that adds destroys nothing, and one that fails changes nothing."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import biofuse
from biofuse import Gallery, InputError
from tests import toys

NAMES = toys.people(14)


def contents(gallery):
    return [record.as_dict() for record in gallery.records.page()]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    toys.write(folder / "in", NAMES)
    toys.write(folder / "later", [*NAMES, "stranger"], samples=[1])
    (folder / "junk.vec").write_text("junk")
    with Gallery(folder / "g.db", create=True) as gallery:
        gallery.enroll(
            folder / "in", matchers=["graded"], fields={n: {"phone": "1"} for n in NAMES}
        )
    return folder


@pytest.fixture
def filled(original, tmp_path):
    with Gallery(shutil.copy(original / "g.db", tmp_path)) as gallery:
        yield gallery


@pytest.mark.slow
@given(st.permutations(NAMES), st.data())
def test_a_refused_or_failed_command_changes_nothing(cli, original, names, data):
    one, two = names[:2]
    own, later, stranger = f"in/{two}/0.vec", f"later/{one}/1.vec", "later/stranger/1.vec"
    commands = [
        ["enroll", [(one, own)]],
        ["enroll", [("new", own)]],
        ["enroll", [(one, "junk.vec")]],
        ["enroll", [(one, "gone.vec")]],
        ["enroll", [(one, later), (one, "gone.vec")], "--strict"],
        ["enroll", [(one, f"in/{one}/0.vec"), (one, "gone.vec")], "--strict"],
        ["enroll", [(one, stranger)], "--strict"],
        ["enroll", [("new", later)], "--strict"],
        ["enroll", [(one, later)], "--matcher", "unknown"],
        ["calibrate", [(one, "junk.vec")]],
        ["remove", one, "--sample", 999],
        ["rename", one, " "],
        ["merge", one, "nobody"],
        ["set", one, "phone=2", "note=" + "x" * 3000],
        ["review", "accept", 99],
        ["restore", original / "junk.vec", "--yes"],
    ]
    with tempfile.TemporaryDirectory() as scratch:
        path, manifest = shutil.copy(original / "g.db", scratch), Path(scratch) / "m.csv"
        with Gallery(path) as gallery:
            before = contents(gallery)
            for name, first, *rest in data.draw(st.lists(st.sampled_from(commands), max_size=3)):
                if isinstance(first, list):
                    rows = "".join(f"{who},{original / file},2\n" for who, file in first)
                    manifest.write_text("person,path,phone\n" + rows)
                    first = manifest
                assert cli(name, path, first, *rest).exit_code
                assert contents(gallery) == before


@pytest.mark.slow
def test_a_wrong_dpi_replaces_no_template(gallery, fixtures, tmp_path, cli):
    folder = shutil.copytree(fixtures / "prints/enroll", tmp_path / "in")
    gallery.enroll(folder)
    with Image.open(fixtures / "prints/probes/ada/left_index.png") as image:
        image.resize((2 * image.width, 2 * image.height)).save(folder / "ada/left_thumb.png")
    for more in ([], ["--replace"]):
        cli("enroll", gallery.path, folder, "--dpi", 1000, "--strict", *more)
        for name in ("ada", "ben"):
            assert (
                gallery.identify(fixtures / f"prints/probes/{name}/right_index.png").person == name
            )


def test_an_overlong_field_fails_alone(filled, original, tmp_path, cli):
    row = f"new,{original}/later/stranger/1.vec,1,{'x' * 3000}"
    (tmp_path / "m.csv").write_text(f"person,path,phone,note\n{row}\n")
    result = cli("enroll", filled.path, tmp_path / "m.csv")
    assert (result.exit_code, "note" in result.output) == (1, True)
    assert filled.records.show("new").fields == {"phone": "1"}


def test_all_the_fields_of_a_merge_survive_an_export(filled, tmp_path):
    for name in NAMES[:2]:
        filled.records.update(name, changes={f"{name} {n}": "x" for n in range(55)})
    fields = filled.records.merge(*NAMES[:2]).fields
    filled.export(tmp_path / "out")
    with Gallery(tmp_path / "new.db", create=True) as new:
        new.enroll(tmp_path / "out/manifest.csv", matchers=["graded"])
        assert (new.records.show(NAMES[0]).fields, len(fields)) == (fields, 111)


def test_no_output_overwrites_a_gallery(filled, gallery, original, tmp_path, cli):
    gallery.enroll({"other": toys.sample("other")}, matchers=["toy"])
    (tmp_path / "s.csv").write_text("1 0.9\n-1 0.1\n")
    sample, before = original / "in/p0001/0.vec", filled.path.read_bytes()
    for command in (
        ["stats", "rates", tmp_path / "s.csv", "--curve", filled.path],
        ["compare", sample, sample, "--matcher", "toy", "--out", filled.path],
        ["backup", gallery.path, filled.path, "--force"],
        ["export", gallery.path, filled.path],
        ["evaluate", original / "in", "--out", filled.path],
    ):
        assert (cli(*command).exit_code, filled.path.read_bytes() == before) == (2, True)


def test_a_sample_too_poor_to_check_is_reported_as_unchecked(filled):
    faint = {"new": biofuse.Sample(toys.encoded(0.1 * toys.vector("someone")))}
    assert [one.cause for one in filled.enroll(faint, strict=True).suspects] == ["unchecked"]
    assert filled.enroll(faint).unchecked == 1


def test_a_near_miss_goes_to_review(filled):
    probes = (toys.sample("p0001", number=n, noise=1.2) for n in range(99))
    near = next(one for one in probes if filled.identify(one).cause == "uncertain")
    report = filled.enroll({"again": near}, strict=True)
    assert ([one.other for one in report.suspects], report.added) == (["p0001"], 0)


def test_an_answer_is_true_only_for_a_match(filled):
    member, stranger = toys.sample("p0001"), toys.sample("stranger")
    assert [bool(filled.identify(one)) for one in (member, stranger)] == [True, False]
    compared = (biofuse.compare(member, one, matchers=["toy"]) for one in (member, stranger))
    assert list(map(bool, compared)) == [True, False]


def test_a_gallery_is_never_in_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        Gallery(":memory:", create=True)


def test_a_missing_file_fails_its_attempt_alone(filled, original, cli):
    result = cli("identify", filled.path, original / "gone.vec", original / "later/p0001/1.vec")
    assert (result.exit_code, "FAILED" in result.stdout, "MATCH p0001" in result.stdout) == (
        1,
        True,
        True,
    )


def test_a_calibration_that_the_scores_contradict_is_not_believed(gallery, monkeypatch):
    monkeypatch.setattr(toys.Toy, "score", lambda _, probe, own: 20 + 75 * float(probe @ own))
    report = gallery.enroll({name: toys.sample(name) for name in toys.people(42)}, matchers=["toy"])
    assert (report.suspects, "calibration that toy states" in " ".join(report.warnings)) == (
        (),
        True,
    )
    assert not any(gallery.identify(toys.sample(name)) for name in toys.people(20, first=50))
