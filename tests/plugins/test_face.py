import io

import pytest
from PIL import Image

import biofuse
from biofuse import Sample
from biofuse_face.groups import GroupPhoto
from biofuse_face.matcher import Face
from tools.benchmarks import faces
from tools.data import datasets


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


@pytest.mark.parametrize("side", [250, 900])
@pytest.mark.parametrize(("angle", "note"), [(90, "90° clockwise"), (180, "180°"), (270, "anti")])
def test_a_turned_photo_with_no_exif_is_turned_upright(face, photos, side, angle, note):
    for photo in (photo.resize((side, side)) for photo in photos):
        upright, turned = saved(photo, "PNG"), saved(photo.rotate(angle), "PNG")
        assert face.score(face.extract(turned), face.extract(upright)) > 0.99
        assert not any("upright" in text for text in upright.notes)
        assert note in turned.notes[0]


def test_a_fingerprint_is_no_face_however_it_is_turned(face, data):
    prints = sorted((data / "fingerprints/minex/a").iterdir())[::40]
    assert not any(face.is_of_kind(Sample.read(file)) for file in prints)
    assert GroupPhoto().split(Sample.read(prints[0])) is None
    assert GroupPhoto().split(Sample(b"FMR\0")) is None


@pytest.mark.parametrize(("angle", "orientation"), [(0, 1), (90, 6), (90, 1), (180, 1), (270, 1)])
def test_each_face_of_a_group_is_a_part_with_its_box(face, photos, angle, orientation):
    large, small = (photo.crop((65, 45, 185, 205)) for photo in photos)
    group, mark = Image.new("RGB", (700, 600), "grey"), Image.new("L", (700, 600))
    group.paste(large.resize((360, 480)), (100, 50))
    group.paste(small.resize((75, 100)), (430, 250))
    mark.putpixel((280, 290), 1)
    mark.putpixel((467, 300), 2)
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo, marks = (saved(i.rotate(angle, expand=True), "PNG", exif=exif) for i in (group, mark))
    parts, found = GroupPhoto().split(photo), []
    for part in parts:
        left, top, width, height = part.box
        found.append(marks.grey()[top : top + height, left : left + width].max())
        assert face.score(face.extract(part), face.extract(saved(photos[found[-1] - 1]))) > 0.7
        assert (part.trait, part.notes) == ("face", [])
    assert sorted(found) == [1, 2]
    assert parts[0].box < parts[1].box


def test_a_small_face_in_a_coarse_jpeg_is_poor(data, face_models, tmp_path):
    for number, folder in enumerate(sorted((data / "faces/lfw").iterdir())[:30]):
        small = Image.open(min(folder.iterdir())).resize((100, 100))
        small.save(tmp_path / f"{number}.jpg", quality=8)
    found = [biofuse.assess_quality(file).quality or 0 for file in tmp_path.glob("*.jpg")]
    assert sum(quality < 35 for quality in found) >= 27
