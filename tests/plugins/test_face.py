import io

import pytest
from PIL import Image

import biofuse
from biofuse import Sample
from biofuse_face.matcher import Face
from tools import datasets, faces


@pytest.fixture(scope="module")
def face(face_models):
    return Face()


@pytest.fixture(scope="module")
def photos(data):
    folders = sorted((data / "faces/lfw").iterdir())[:2]
    return [Image.open(io.BytesIO(min(folder.iterdir()).read_bytes())) for folder in folders]


def saved(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return Sample(buffer.getvalue())


def test_lfw(face, tmp_path):
    outcomes = faces.from_images(tmp_path, datasets.lfw(tmp_path), [])
    assert (len(outcomes.members), len(outcomes.strangers), outcomes.wrong) == (300, 100, [])
    assert outcomes.rate >= 0.91


def test_orl(face, tmp_path):
    outcomes = faces.from_images(tmp_path, datasets.orl(tmp_path), ["face"])
    assert (len(outcomes.members), outcomes.wrong) == (360, [])
    assert outcomes.rate >= 0.95


def test_fusing_virtual_people_misses_fewer_than_either_trait(face, tmp_path):
    outcomes = faces.fused(tmp_path)
    assert outcomes["both"].rate > max(outcomes["face"].rate, outcomes["finger"].rate)
    assert not outcomes["both"].wrong


def test_pivots_alone_find_nearly_every_lfw_mate(face, tmp_path):
    assert faces.missed_by_pivots(tmp_path, ["default"])[0] <= 0.015


@pytest.mark.parametrize("side", [500, 1200, 3000])
def test_a_phone_photo_lying_on_its_side(face, photos, side):
    photo = Image.new("RGB", (3024, 4032), "grey")
    photo.paste(photos[0].resize((side, side)), (1512 - side // 2, 2016 - side // 2))
    exif = Image.Exif()
    exif[0x0112] = 6
    sample = saved(photo.transpose(Image.Transpose.ROTATE_90), exif=exif)
    assert face.score(face.extract(sample), face.extract(saved(photos[0]))) > 0.85


def test_no_face_is_a_failure_to_acquire(face):
    for size in [(300, 300), (1, 1), (4000, 3)]:
        with pytest.raises(biofuse.SampleError, match="no face"):
            face.extract(saved(Image.new("RGB", size, "white")))


def test_of_two_faces_it_takes_a_dominant_one_or_refuses(face, photos):
    pair = Image.new("RGB", (500, 250))
    pair.paste(photos[0], (0, 0))
    pair.paste(photos[1], (250, 0))
    with pytest.raises(biofuse.SampleError, match="none dominates"):
        face.extract(saved(pair))
    pair.paste(photos[1].resize((120, 120)).crop((-130, 0, 120, 250)), (250, 0))
    sample = saved(pair)
    assert face.score(face.extract(sample), face.extract(saved(photos[0]))) > 0.85
    assert "dominant" in sample.notes[0]


def test_the_version_names_the_models(face):
    assert face.version == "yunet-8f2383e4+sface-fb143eea"
