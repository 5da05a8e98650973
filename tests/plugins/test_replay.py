import numpy as np
import pytest
from click.testing import CliRunner

from biofuse import Options, Sample
from biofuse_replay.__main__ import main as write_samples
from tests import layouts
from tools.benchmarks import bssr1


def samples(scores, folder):
    assert CliRunner().invoke(write_samples, [str(scores), str(folder)]).exit_code == 0
    return folder / "templates", folder / "probes"


@pytest.mark.slow
def test_gallery_scores_build_the_index(data, gallery, tmp_path):
    folder = data / "scores/minex-sourceafis"
    scores = folder / "probe-vs-gallery.csv"
    templates, probes = samples(scores, tmp_path)
    setting = f"replay:scores={scores},gallery={folder / 'gallery-vs-gallery.csv'}"
    gallery.enroll(templates, matchers=[setting])
    gallery.calibrate(probes)
    answer = gallery.identify(Sample(b"probe 001_03"), Options(method="pi-phi-nbs-nbf"))
    assert (answer.person, answer.warnings) == ("001_03", ())
    assert answer.scores_computed < answer.scores_possible == 397


@pytest.mark.slow
def test_a_second_probe_builds_the_index(gallery, tmp_path):
    layouts.bssr1(tmp_path / "set", people=200)
    scores = tmp_path / "set/sims/dos/face/C"
    templates, probes = samples(scores, tmp_path)
    assert len(list(probes.rglob("*.id"))) == 200
    gallery.enroll(templates, matchers=[f"replay:scores={scores}"])
    gallery.calibrate(probes)
    answers = list(gallery.identify_all(probes, Options(penetration=0.2)))
    assert np.mean([answer.candidates[0].person == answer.probe for answer in answers]) > 0.85


def test_without_either_it_says_that_it_has_no_pivots(gallery, tmp_path):
    distances = 1 + np.random.default_rng(0).random((60, 60)) - np.eye(60)
    distances[0, 1] = -1
    np.save(tmp_path / "d.npy", distances * np.where(np.eye(60), 0.2, 1))
    templates, probes = samples(tmp_path / "d.npy", tmp_path)
    report = gallery.enroll(
        templates, matchers=[f"replay:scores={tmp_path / 'd.npy'},distance=true"]
    )
    assert any("without pivots" in warning for warning in report.warnings)
    gallery.calibrate(probes)
    answer = gallery.identify(Sample(b"probe 0"), Options(method="exhaustive"))
    assert answer.candidates[0].person == "0"
    assert answer.warnings == ("sample/replay gave no score for 1 of 60 pairs",)
    assert "no probe 99" in gallery.identify(Sample(b"probe 99")).reason


@pytest.mark.usefixtures("data")
def test_bssr1_fused_beats_each_matcher_for_under_a_quarter_of_the_scores(tmp_path):
    assert all(0.855 <= bssr1.alone(name) <= 0.935 for name in bssr1.TRAITS)
    answers = bssr1.fused(tmp_path, ["default"])["default"]
    assert bssr1.rank_one(answers) >= 0.995
    # A fifth of these scores go to searching alone the traits that do not support the winner.
    assert bssr1.penetration(answers) <= 0.22
