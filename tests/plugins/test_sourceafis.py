import csv
import shutil

import numpy as np
import pytest

import biofuse
from biofuse import Gallery, Options, Sample
from biofuse_sourceafis.matcher import SourceAfis
from tools.benchmarks.outcomes import Outcomes, penetration
from tools.data import datasets


@pytest.fixture(scope="module")
def minex(data, tmp_path_factory):
    """The one-finger split, enrolled from images under SourceAFIS alone."""
    scratch = tmp_path_factory.mktemp("minex")
    split = datasets.minex(scratch, four_fingers=False)
    with Gallery(scratch / "gallery.db", create=True) as gallery:
        assert (
            gallery.enroll(split.enroll, pattern=split.pattern, matchers=["sourceafis"]).added
            == 317
        )
        yield gallery, split


@pytest.fixture(scope="module")
def probes(minex, tmp_path_factory):
    """Extracted once, and saved under the images' names."""
    folder, matcher = tmp_path_factory.mktemp("probes"), SourceAfis()
    files = sorted(minex[1].probes.iterdir())
    templates = biofuse.workers.POOL.map(lambda file: matcher.extract(Sample.read(file)), files)
    for file, template in zip(files, templates, strict=True):
        (folder / file.name).write_bytes(template.data)
    return folder


def outcomes(gallery, folder, pattern="{person}.png", **options):
    answers = gallery.identify_all(folder, Options(**options), pattern=pattern)
    return Outcomes(answers, set(gallery.people()))


@pytest.fixture(scope="module")
def exhaustive(minex, probes):
    return outcomes(minex[0], probes, method="exhaustive", top=317)


def test_scores_equal_the_reference(data, exhaustive):
    with (data / "scores/minex-sourceafis/probe-vs-gallery.csv").open() as file:
        reference = {row[""]: row for row in csv.DictReader(file)}
    wrong = np.array(
        [
            [
                abs(one.scores["fingerprint/sourceafis"] - float(row[one.person])) > 0.001
                for one in sorted(answer.candidates, key=lambda one: one.person)
            ]
            for answer in exhaustive.answers
            for row in [reference[answer.probe]]
        ]
    )
    # A few of these cards have writing beside the print, whose minutiae are left out.
    marked_probes, marked_templates = wrong.mean(axis=1) > 0.2, wrong.mean(axis=0) > 0.2
    assert wrong.shape == (400, 317)
    assert marked_probes.sum() + marked_templates.sum() <= 14
    assert not wrong[~marked_probes][:, ~marked_templates].any()


def test_one_finger(minex, probes, exhaustive):
    default = outcomes(minex[0], probes)
    assert default.rate >= max(0.58, exhaustive.rate - 0.01)
    assert not default.wrong + exhaustive.wrong
    assert penetration(default.identified) <= 0.05
    assert penetration(default.answers) <= 0.15


def test_one_finger_with_pivots_alone(minex, probes, exhaustive):
    pivots = outcomes(minex[0], probes, method="pi-phi-nbs-nbf")
    assert pivots.rate >= exhaustive.rate - 0.01
    assert not pivots.wrong
    assert penetration(pivots.identified) <= 0.46


def test_the_refiner_added_by_reextract_finds_far_more(minex, probes, tmp_path):
    with Gallery(shutil.copy(minex[0].path, tmp_path)) as gallery:
        assert gallery.reextract(matchers=["ridges"]).added == 317
        unseen = [file for file in minex[1].probes.iterdir() if int(file.stem[:3]) % 2 == 0]
        refined = outcomes(gallery, datasets.linked(tmp_path / "images", unseen))
        records = outcomes(
            gallery, datasets.linked(tmp_path / "records", (probes / f.name for f in unseen))
        )
    alone = outcomes(minex[0], tmp_path / "records")
    assert refined.rate >= 0.84
    assert records.rate > alone.rate
    assert not refined.wrong + records.wrong


def test_four_fingers(data, gallery, tmp_path):
    split = datasets.minex(tmp_path, four_fingers=True)
    gallery.enroll(split.enroll, pattern=split.pattern)
    default = outcomes(gallery, split.probes, split.pattern)
    assert len(default.identified) >= 37
    assert not default.wrong
    assert penetration(default.identified) <= 0.3


def test_calibrating_on_half_keeps_the_other_halfs_answers(minex, probes, exhaustive, tmp_path):
    files = sorted(probes.iterdir())
    with Gallery(shutil.copy(minex[0].path, tmp_path)) as gallery:
        gallery.calibrate(
            datasets.linked(tmp_path / "labelled", files[:160]), pattern="{person}.png"
        )
        rest = outcomes(gallery, datasets.linked(tmp_path / "rest", files[160:]))
    before = sum(answer.probe > files[159].stem for answer in exhaustive.identified)
    assert len(rest.identified) >= before - 3
    assert not rest.wrong
    assert penetration(rest.answers) <= 0.15


def test_an_image_with_no_print_fails(data):
    for name in ("black", "white", "gradient"):
        with pytest.raises(biofuse.SampleError, match="too few minutiae"):
            SourceAfis().extract(Sample.read(data / f"fingerprints/not-fingerprints/{name}.png"))
