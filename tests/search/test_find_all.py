"""The check at enrollment and `duplicates` find whom `identify` finds, under any matchers."""

import shutil

import numpy as np
import pytest

import biofuse
from biofuse import Gallery, Sample
from biofuse_face.matcher import Face
from biofuse_face.refiner import Mirror
from tests import toys

pytestmark = pytest.mark.slow


@pytest.fixture
def prints(fixtures, tmp_path):
    return shutil.copytree(fixtures / "prints", tmp_path / "prints")


@pytest.fixture
def mixed(gallery, prints):
    """Ada's finger is under one matcher, and the trait that names no finger under another."""
    gallery.enroll(
        {"ada": {"right_index": prints / "enroll/ada/right_index.png"}}, matchers=["ridges"]
    )
    gallery.enroll(
        {"ben": {"fingerprint": prints / "enroll/ben/left_index.png"}},
        matchers=["fingerprint=fingerprint"],
    )
    assert {m.matcher for m in gallery.info().modalities if m.trait == "fingerprint"} == {
        "fingerprint"
    }
    return gallery


def again(prints):
    return {
        "ada again": {"fingerprint": prints / "probes/ada/right_index.png"},
        "ben again": {"right_index": prints / "probes/ben/left_index.png"},
    }


def test_a_strict_enrollment_refuses_a_member_who_is_under_another_matcher(mixed, prints):
    assert [mixed.identify(one).person for one in again(prints).values()] == ["ada", "ben"]
    report = mixed.enroll(again(prints), strict=True)
    assert [(one.cause, one.other) for one in report.refused] == [
        ("duplicate", "ada"),
        ("duplicate", "ben"),
    ]


@pytest.mark.parametrize("files_are_gone", [False, True])
def test_duplicates_are_found_across_matchers(mixed, prints, files_are_gone):
    mixed.enroll(again(prints), check=False)
    if files_are_gone:
        shutil.rmtree(prints)
    found = mixed.duplicates()
    assert {(pair.first, pair.second) for pair in found} == {
        ("ada", "ada again"),
        ("ben", "ben again"),
    }
    assert found.warnings == ()


@biofuse.register
class Picky(toys.Toy):
    name = "picky"

    def extract(self, sample):
        if sample.name == "new":
            raise biofuse.SampleError("too faint")
        return super().extract(sample)


def test_people_whose_matcher_cannot_read_the_sample_are_reported(tmp_path):
    with Gallery(tmp_path / "a", create=True) as one, Gallery(tmp_path / "b", create=True) as two:
        one.enroll({"ann": toys.sample("ann")}, matchers=["toy"])
        two.enroll({"bob": toys.sample("bob")}, matchers=["picky"])
        assert "only with those who share their matcher" in one.sync(two.path).warnings[0]
        assert one.duplicates().partly_searched == 2
        assert one.identify(toys.sample("new")).cause == "poor_sample"


@biofuse.register
class Embedded(biofuse.EmbeddingMatcher):
    name, calibration = "embedded", Face.calibration

    def embed(self, sample):
        return self.load(sample.data)


@biofuse.register
class Refining(Embedded):
    name, refines, calibration = "refining", "embedded", Mirror.calibration


def test_people_who_are_enrolled_twice_raise_a_refiners_threshold_only_as_others_would(
    data, tmp_path
):
    with np.load(data / "faces/lfw-sface.npz") as file:
        vectors, firsts = (
            file["embedding"].astype("<f4"),
            np.unique(file["person"], return_index=True)[1],
        )
    thresholds = []
    for seed in range(4):
        rows = np.random.default_rng(seed).permutation(firsts)
        people = {str(n): Sample(vectors[row].tobytes()) for n, row in enumerate(rows[:1350])}
        twice = {
            f"{n} again": Sample(vectors[row + 1].tobytes()) for n, row in enumerate(rows[:700])
        }
        with Gallery(tmp_path / str(seed), create=True) as gallery:
            gallery.enroll(people | twice, matchers=["refining"], check=False)
            thresholds.append(gallery.info().modalities[1].threshold)
    # The stated tail, for 2,050 templates and the refiner's part of the FPIR.
    stated = Mirror.calibration
    needed = np.log(2050 / 0.001 * (1 + 1 / stated.fpir_weight) / 10_000)
    assert np.mean(thresholds) <= stated.impostor_level + stated.impostor_decay * needed + 0.002
