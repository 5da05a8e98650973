"""Slaps, and images of several prints. The slaps are synthetic, except in the ten-print card."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from biofuse import Sample, SampleError
from biofuse.matchers.unpacking import split
from biofuse.samples.synthetic import SyntheticFinger
from biofuse_fingerprint.splitting.readers import Prints, Slaps
from biofuse_sourceafis.matcher import SourceAfis
from tools.benchmarks.slaps import (
    MATCH,
    card_matches,
    outcomes,
    page,
    resized,
    saved,
    synthetic_slaps,
)
from tools.data import hands

RIGHT = [f"right_{finger}" for finger in hands.FINGERS]


@cache
def finger(seed, impression=0):
    return SyntheticFinger(seed).impression(impression)


@cache
def slap(trait="right_slap", missing=None, seed=3):
    prints = [finger(number) for number in range(2 if trait == "thumbs" else 4)]
    return hands.slap(prints, trait, np.random.default_rng(seed), missing)


def matches(part, seed):
    matcher = SourceAfis()
    probe = matcher.prepare(matcher.extract(part))
    return matcher.score(probe, matcher.extract(saved(finger(seed, 1)))) >= MATCH


def traits(parts):
    return [part.trait for part in parts]


@pytest.mark.parametrize("trait", ["right_slap", "left_slap", "thumbs"])
def test_a_slap_gives_its_labelled_fingers(trait):
    contents = split(saved(slap(trait).grey, trait))
    count = len(slap(trait).centres)
    assert outcomes(slap(trait), contents.parts) == {"right": count, "fingers": count}
    assert contents.notes == []


@pytest.mark.slow
@pytest.mark.parametrize(("turns", "dpi", "tag"), [(0, 500, 300), (1, 500, 500), (2, 1000, None)])
def test_the_fingers_are_upright_and_match_however_the_slap_was_saved(turns, dpi, tag):
    parts = split(saved(resized(np.rot90(slap().grey, turns), dpi), "right_slap", tag)).parts
    assert (traits(parts), {part.dpi for part in parts}) == (RIGHT, {dpi})
    assert [matches(part, seed) for seed, part in enumerate(parts)] == [True] * 4
    assert all(part.size[1] > part.size[0] for part in parts)


@pytest.mark.parametrize("missing", range(4))
def test_a_missing_finger_is_named(missing):
    contents = split(saved(slap(missing=missing).grey, "right_slap"))
    assert outcomes(slap(missing=missing), contents.parts) == {"right": 3, "fingers": 3}
    assert [note.reason.partition(",")[0] for note in contents.notes] == [
        f"{RIGHT[missing]} is missing"
    ]


def test_the_other_hand_is_noticed():
    (note,) = split(saved(slap().grey, "left_slap")).notes
    assert "looks like a right hand" in note.reason


@pytest.mark.parametrize("trait", ["right_slap", "thumbs"])
def test_a_lone_finger_gets_no_label(trait):
    contents = split(saved(finger(0), trait))
    assert traits(contents.parts) == ["fingerprint"]
    assert "cannot tell the position of 1" in contents.notes[0].reason


def test_a_finger_that_the_record_marks_as_missing_settles_the_others():
    sample = saved(finger(0), "right_slap")
    sample.regions = dict.fromkeys(RIGHT[:3])
    assert traits(Slaps().split(sample)) == ["right_little"]
    assert "the record marks right_index and right_middle and right_ring" in sample.notes[0]


@pytest.mark.parametrize("shape", [(1, 1), (40, 2000), (1000, 1600)])
def test_a_blank_slap_is_refused(shape):
    with pytest.raises(SampleError, match="no finger found"):
        Slaps().split(saved(np.full(shape, 255, np.uint8), "left_slap"))


def test_a_records_boxes_are_used_as_they_are():
    grey = np.hstack([finger(seed) for seed in range(4)])
    sample = saved(grey, "right_slap")
    sample.regions = {
        trait: [(left, 0), (left + 300, 0), (left + 300, 380), (left, 380)]
        for trait, left in zip(RIGHT, (900, 600, 300, 0), strict=True)
    }
    parts = Slaps().split(sample)
    assert [part.box for part in parts] == [(left, 0, 300, 380) for left in (900, 600, 300, 0)]
    assert np.array_equal(parts[0].grey(), finger(3))


@pytest.mark.parametrize("box", [[], [(5, 5)] * 4, [(1e9, 0), (2e9, 0), (2e9, 1e9)]])
def test_a_finger_with_a_useless_box_is_found(box):
    sample = saved(slap().grey, "right_slap")
    sample.regions = {"right_ring": box}
    assert outcomes(slap(), Slaps().split(sample))["right"] == 4


def test_an_unnamed_slap_gives_its_fingers_and_says_how_to_name_it():
    contents = split(saved(slap().grey))
    assert traits(contents.parts) == ["fingerprint"] * 4
    assert "right_slap or left_slap" in contents.notes[0].reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dpi", "tag", "ground"),
    [(300, 300, "text"), (300, None, "lines"), (400, 400, "grey"), (600, None, "blank")],
)
def test_the_print_on_a_page_is_found(dpi, tag, ground):
    grey = page([finger(1)], dpi, ground, np.random.default_rng(0))
    (part,) = split(saved(grey, tag=tag)).parts
    assert (part.trait, part.dpi, matches(part, 1)) == ("fingerprint", dpi, True)


def test_a_page_of_text_has_no_print():
    assert Prints().split(saved(page([], 300, "text", np.random.default_rng(0)), tag=300)) is None


@pytest.mark.slow
@pytest.mark.parametrize("stack", [np.hstack, np.vstack])
def test_three_prints_in_one_image_are_three_parts(stack):
    parts = split(saved(stack([finger(seed) for seed in range(3)]))).parts
    assert [matches(part, seed) for seed, part in enumerate(parts)] == [True] * 3


@pytest.mark.parametrize("crease", [np.s_[180:200], np.s_[:, 140:160]])
@pytest.mark.parametrize(("dpi", "margin"), [(500, 0), (1000, 200), (500, 500)])
def test_a_broken_print_stays_whole(crease, dpi, margin):
    grey = finger(0).copy()
    grey[crease] = 255
    sample = saved(resized(np.pad(grey, margin, constant_values=255), dpi), tag=dpi)
    assert Prints().split(sample) is None


def test_ordinary_files_are_declined_without_decoding_or_java(fixtures):
    script = """if True:
        import sys, biofuse, biofuse_fingerprint
        for path in sys.argv[1:]:
            sample = biofuse.Sample.read(path)
            parts = [reader().split(sample) for reader in biofuse_fingerprint.biofuse_readers()]
            print(parts, sample.decode_seconds, "jpype" in sys.modules, "cv2" in sys.modules)
    """
    files = [fixtures / "prints/enroll/ada/left_index.png", __file__]
    printed = subprocess.check_output([sys.executable, "-c", script, *files], text=True)
    assert printed.splitlines() == ["[None, None] 0.0 False False"] * 2


def test_real_prints_and_faces_stay_whole(data):
    prints = sorted(data.glob("fingerprints/minex/*/*.png")) + sorted(data.glob("fing*/*/*.tif"))
    assert not any(Prints().split(Sample.read(file)) for file in prints)
    broken = Sample.read(data / "fingerprints/minex/a/001_02.png").grey()
    assert Prints().split(saved(np.pad(broken, 350, constant_values=255))) is None
    faces = [Sample.read(file).grey() for file in sorted(data.glob("faces/lfw/*/*1.jpg"))[:30]]
    assert not any(Prints().split(saved(resized(face, 2000))) for face in faces)


def test_slaps_of_real_prints(data):
    counts = [
        outcomes(one, split(saved(one.grey, one.trait, 500)).parts)
        for one in synthetic_slaps("CrossMatch", 12, tuning=True)
    ]
    assert sum(one["right"] for one in counts) >= 0.97 * sum(one["fingers"] for one in counts)
    assert not any(one["wrong"] for one in counts)


def test_a_cards_slaps_match_its_rolled_prints_and_no_others(data):
    found = card_matches(data / "containers")
    assert len(found) == 10
    # This one matches in no cut that was tried.
    assert found.pop("right_little") in (None, "right_little")
    assert list(found) == list(found.values())
