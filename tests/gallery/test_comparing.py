import io
import json

import numpy as np
import pytest
from PIL import Image

import biofuse
from biofuse_fingerprint import pictures
from biofuse_sourceafis.matcher import SourceAfis
from tests import toys


@pytest.fixture
def prints(fixtures):
    return lambda folder, trait="right_index": fixtures / "prints" / folder / f"{trait}.png"


def test_a_plugin_that_draws_nothing_is_still_compared():
    mate, other = (
        biofuse.compare(toys.sample("a"), toys.sample(person, number=2), matchers=["toy"])
        for person in "ab"
    )
    assert (mate.decision, other.decision, mate.picture) == ("match", "no_match", None)
    assert mate.stranger_chance < 1e-3 < other.stranger_chance
    same = toys.sample("a")
    assert biofuse.compare(same, same, matchers=["uncalibrated"]).decision is None
    assert biofuse.compare(same, same, matchers=["distance"]).scores["distance"] < 1e-6


@pytest.mark.slow
def test_joined_minutiae_are_the_same_places(prints):
    image = Image.open(prints("enroll/ada"))
    moved = Image.new("L", (image.width + 64, image.height + 32), "white")
    moved.paste(image, (64, 32))
    moved.save(buffer := io.BytesIO(), "PNG")
    samples = biofuse.Sample.read(prints("enroll/ada")), biofuse.Sample(buffer.getvalue())
    templates = [SourceAfis().extract(sample).data for sample in samples]
    first, second = (np.array(pictures.picture(own, None).marks) for own in templates)
    pairs = np.array(pictures.matched_marks(*templates))
    assert len(pairs) > 0.7 * len(first)
    steps = second[pairs[:, 1], :2] - first[pairs[:, 0], :2]
    assert np.abs(steps - (64, 32)).max() < 16


@pytest.mark.slow
def test_the_command(cli, prints, gallery, fixtures, tmp_path):
    out = tmp_path / "picture.png"
    result = cli("compare", prints("enroll/ada"), prints("probes/ada"), "--out", out, "--json")
    assert (result.exit_code, json.loads(result.stdout)["decision"]) == (0, "match")
    with Image.open(out) as picture:
        assert picture.width > picture.height
    result = cli("compare", prints("enroll/ada"), prints("probes/ben"))
    assert (result.exit_code, "NO MATCH" in result.stdout) == (1, True)
    assert "name another file" in cli("compare", out, prints("probes/ben"), "--out", out).stderr
    assert "gone.png: cannot be read" in cli("compare", "gone.png", out).stderr

    gallery.enroll(fixtures / "prints/enroll")
    arguments = ["compare", "--gallery", gallery.path, "--json", prints("probes/ada", "left_index")]
    sides = json.loads(cli(*arguments, "ada").stdout)["samples"]
    assert sides[1]["trait"] == "left_index"
    assert cli(*arguments, f"ada/{sides[1]['sample']}").exit_code == 0
    assert cli(*arguments, "ada/Right Index").exit_code == 1
    assert "has no enrolled face" in cli(*arguments, "ada/face").stderr
    assert [entry.action for entry in gallery.audit.entries(person="ada")].count("view") == 3


def test_faces_are_shown_aligned_and_never_compared_with_a_finger(data, face_models, prints):
    first, second = sorted((data / "faces/lfw/Aaron_Peirsol").iterdir())[:2]
    result = biofuse.compare(first, second)
    assert (result.decision, result.kind, result.matched_marks) == ("match", "face", 0)
    assert Image.open(io.BytesIO(result.picture)).width > 600
    with pytest.raises(biofuse.InputError, match="two fingerprints, or two faces"):
        biofuse.compare(first, prints("enroll/ada"))
