"""The ridges refiner, on synthetic prints."""

import io
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import biofuse
from biofuse import Gallery, Sample
from biofuse_fingerprint import templates
from biofuse_fingerprint.matching.refiner import Ridges
from biofuse_fingerprint.matching.ridge_map import RidgeMap
from tools.data import prints

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def refiner():
    return Ridges()


@pytest.fixture(scope="module")
def template(fixtures):
    def extract(part, person, angle=0):
        buffer = io.BytesIO()
        with Image.open(fixtures / "prints" / part / person / "left_index.png") as image:
            image.rotate(angle, Image.Resampling.BICUBIC, True, fillcolor=255).save(buffer, "PNG")
        return prints.refined(Sample(buffer.getvalue()))

    return extract


def test_it_keeps_the_contract(fixtures):
    pattern = "{sample}/{person}/{trait}.png"
    assert biofuse.check_matcher("ridges", fixtures / "prints", pattern=pattern).failures == []


@pytest.mark.parametrize("angle", [0, 40, 180])
def test_a_mate_stands_out_at_any_rotation_with_or_without_its_ridges(refiner, template, angle):
    probe = template("probes", "ben", angle)
    bare = prints.refined(Sample(templates.split_native(probe.data)[0]))
    for own in (probe, bare):
        mate, *others = (
            refiner.score(refiner.prepare(own), template("enroll", p)) for p in ("ben", "ada", "cy")
        )
        assert mate > 20 > 10 > max(others)


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 9))
def test_a_ridge_map_survives_storage_and_a_damaged_one_is_refused(seed, rows, columns):
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, 256, (2, rows, columns), dtype=np.uint8)
    ridges = RidgeMap(3, 4, rng.integers(0, 2, (8 * rows, 8 * columns), dtype=np.uint8), *cells)
    data = templates.with_ridges(b"minutiae", ridges)
    minutiae, read = templates.split_native(data)
    assert (minutiae, read.to_bytes(), read.bits.tolist()) == (
        b"minutiae",
        ridges.to_bytes(),
        ridges.bits.tolist(),
    )
    with pytest.raises(ValueError, match="reshape"):
        RidgeMap.from_bytes(ridges.to_bytes()[: -int(rng.integers(1, 8))])


def test_a_format_1_gallery_is_searched_and_gains_no_refiner_unasked(fixtures, tmp_path):
    path = shutil.copy(fixtures / "gallery-format-1.db", tmp_path / "g.db")
    with Gallery(path) as gallery:
        answers = list(gallery.identify_all(fixtures / "prints/probes"))
        assert [answer.cause for answer in answers] == [None, None, "stranger"]
        gallery.enroll({"new": {"right_thumb": fixtures / "prints/probes/stranger/left_index.png"}})
        assert {modality.matcher for modality in gallery.info().modalities} == {"sourceafis"}
        report = gallery.reextract(matchers=["ridges"], moved_to=fixtures / "prints")
        assert report.modalities == {
            "left_index/ridges": 3,
            "right_index/ridges": 3,
            "right_thumb/ridges": 1,
        }
        assert "right_index/ridges lacks 53 samples" in report.warnings[0]
        assert gallery.identify(fixtures / "prints/probes/ben/right_index.png").person == "ben"
