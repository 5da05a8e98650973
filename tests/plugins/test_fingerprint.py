"""The default fingerprint matcher, marks on a scan, and damaged samples."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import biofuse
from biofuse import Gallery, Sample
from biofuse.storage import modalities
from biofuse_fingerprint.images.network import Features
from biofuse_fingerprint.learned import Fingerprint
from tools.benchmarks import damaged

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scans(data):
    """Twelve CrossMatch fingers, each as two scans that were not trained on."""
    firsts = sorted(data.glob("fingerprints/crossmatch/*_2.tif"))[:12]
    pairs = ((file, file.with_stem(f"{file.stem[:-1]}4")) for file in firsts)
    return [[Image.open(file).convert("L") for file in pair] for pair in pairs]


def test_it_keeps_the_contract(fixtures):
    pattern = "{sample}/{person}/{trait}.png"
    assert biofuse.check_matcher("fingerprint", fixtures / "prints", pattern=pattern).failures == []


def test_it_is_the_default_and_starts_no_java(fixtures, tmp_path):
    code = (
        "import sys, biofuse; gallery = biofuse.Gallery(sys.argv[1], create=True)\n"
        "gallery.enroll(sys.argv[2] + '/enroll'); gallery.export(sys.argv[1] + '.out')\n"
        "print(gallery.identify(sys.argv[2] + '/probes/ada/left_index.png').person)\n"
        "print({m.matcher for m in gallery.info().modalities}, 'jpype' in sys.modules)"
    )
    command = [sys.executable, "-c", code, tmp_path / "g.db", fixtures / "prints"]
    assert subprocess.check_output(command, text=True).split() == [
        "ada",
        "{'fingerprint'}",
        "False",
    ]


def test_minutiae_move_with_their_print(fixtures):
    grey = Sample.read(fixtures / "prints/enroll/ada/left_index.png").grey()
    plain = Features.of(grey, 500).peaks
    turned = Features.of(np.pad(np.rot90(grey, 2), (101, 7), constant_values=255), 500).peaks
    places = np.add(grey.shape[::-1], 100) - turned[:, :2]
    distances = np.linalg.norm(plain[:15, None, :2] - places, axis=2)
    turns = plain[:15, 2] - turned[distances.argmin(axis=1), 2]
    assert np.median(distances.min(axis=1)) < 2
    assert np.median(np.cos(turns)) < -0.98


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (40, 40)])
def test_a_tiny_image_is_refused(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    with pytest.raises(biofuse.SampleError):
        Fingerprint().extract(damaged.saved(Image.fromarray(noise)))


@pytest.mark.parametrize("matchers", [[], ["sourceafis"], ["ridges"]])
def test_the_same_caption_makes_no_stranger_match(gallery, scans, matchers):
    people = {str(n): damaged.captioned(first) for n, (first, _) in enumerate(scans[:6])}
    assert not gallery.enroll(people, matchers=matchers).suspects
    found = [gallery.identify(damaged.captioned(second)).person for _, second in scans]
    assert found == [*people, *[None] * 6]


@pytest.mark.parametrize("matchers", [[], ["sourceafis"]])
def test_one_short_line_of_text_makes_no_stranger_match(gallery, scans, matchers):
    def labelled(image):
        page = Image.new("L", (image.width, image.height + 120), "white")
        page.paste(image)
        font = ImageFont.load_default(28)
        ImageDraw.Draw(page).text((60, image.height + 50), "RIGHT INDEX 27-B", 0, font)
        return damaged.saved(page)

    people = {str(n): labelled(first) for n, (first, _) in enumerate(scans[:6])}
    gallery.enroll(people, matchers=matchers)
    found = [gallery.identify(labelled(second)).person for _, second in scans]
    assert found == [*people, *[None] * 6]


def test_small_parts_of_different_fingers_do_not_match(scans):
    def middle(image):
        x, y = image.width // 2, image.height // 2
        return damaged.saved(image.crop((x - 96, y - 96, x + 96, y + 96)))

    matcher = Fingerprint()
    parts = [[matcher.extract(middle(image)) for image in pair] for pair in scans]
    scores = np.array([[matcher.score(matcher.prepare(b), a) for a, _ in parts] for _, b in parts])
    assert scores[~np.eye(len(parts), dtype=bool)].max() < np.median(scores.diagonal())


def test_a_cards_second_portrait_does_not_hide_its_owner(gallery, data, face_models):
    pairs = [sorted(folder.iterdir())[:2] for folder in sorted(data.glob("faces/lfw/*/"))[:20]]
    gallery.enroll({first.stem: {"face": first} for first, _ in pairs})
    cards = (damaged.on_a_card(Image.open(second).convert("RGB")) for _, second in pairs)
    found = [gallery.identify({"face": card}).person for card in cards]
    assert sum(name == first.stem for name, (first, _) in zip(found, pairs, strict=True)) >= 18


@pytest.mark.parametrize("damage", list(damaged.PRINTS)[2:5])
def test_a_resized_print_is_found_or_called_poor(gallery, scans, damage):
    gallery.enroll({str(n): damaged.saved(first) for n, (first, _) in enumerate(scans)})
    answers = [gallery.identify(damaged.PRINTS[damage](second)) for _, second in scans]
    assert all(answer.person in (None, str(n)) for n, answer in enumerate(answers))
    assert sum(answer.cause == "stranger" for answer in answers) <= 1
    assert any("resized" in (answer.reason or "") for answer in answers)


@pytest.mark.parametrize("damage", ["dark glasses", "100 px, JPEG quality 8", "tilted by 45°"])
def test_a_damaged_face_is_found_or_called_poor(gallery, data, face_models, damage):
    pairs = [sorted(folder.iterdir())[:2] for folder in sorted(data.glob("faces/lfw/*/"))[:20]]
    gallery.enroll({first.stem: {"face": first} for first, _ in pairs})
    probes = (damaged.FACES[damage](Image.open(second).convert("RGB")) for _, second in pairs)
    assert sum(gallery.identify({"face": one}).cause == "stranger" for one in probes) <= 2


def test_reextract_moves_a_gallery_only_when_it_has_every_file(gallery, fixtures, tmp_path):
    folder = shutil.copytree(fixtures / "prints/enroll", tmp_path / "in")
    gallery.enroll(folder, matchers=["ridges"])
    shutil.move(folder / "ada", tmp_path / "moved")

    def after(**options):
        with Gallery(gallery.path) as opened:
            assert not opened.reextract(**options).failures
            assert opened.identify(fixtures / "prints/probes/ada/left_index.png").person == "ada"
            return {modality.matcher for modality in opened.info().modalities}

    assert after() == {"sourceafis", "ridges"}
    assert after(moved_to=tmp_path / "moved") == {"fingerprint"}


def test_an_interrupted_move_changes_no_trait(gallery, fixtures, monkeypatch):
    gallery.enroll(fixtures / "prints/enroll", matchers=["ridges"])
    before, switched, replace = gallery.info().modalities, [], modalities.replace

    def interrupted(*arguments):
        switched.append(replace(*arguments))
        if len(switched) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(modalities, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gallery.reextract()
    assert gallery.info().modalities == before
    gallery.reextract()
    assert {modality.matcher for modality in gallery.info().modalities} == {"fingerprint"}
    assert gallery.identify(fixtures / "prints/probes/ada/left_index.png").person == "ada"


def test_a_failed_move_keeps_the_templates_that_the_gallery_had(gallery, fixtures, tmp_path):
    folder = shutil.copytree(fixtures / "prints/enroll", tmp_path / "in")
    gallery.enroll(folder, matchers=["ridges"])
    shutil.rmtree(folder / "ada")
    gallery.reextract(matchers=["ridges", "fingerprint"])
    assert any("keeps its matchers" in warning for warning in gallery.reextract().warnings)
    assert {m.matcher for m in gallery.info().modalities} == {"sourceafis", "ridges", "fingerprint"}
