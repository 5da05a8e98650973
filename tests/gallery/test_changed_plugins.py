"""Plugins that are edited, misdeclared, or named with other settings."""

import json

import numpy as np
import pytest

import biofuse
from biofuse import Gallery, MatcherError
from tests import toys

NAMES = toys.people(60)


def samples(number, names=NAMES):
    return {name: toys.sample(name, number=number) for name in names}


@pytest.mark.slow
@pytest.mark.parametrize("change", [lambda s: 100 * s, lambda s: 1 - s, lambda s: s + 0.2])
@pytest.mark.parametrize("people", [2, 60])
def test_changed_scores_under_the_same_version_are_refused(gallery, monkeypatch, change, people):
    gallery.enroll(samples(0, NAMES[:people]), matchers=["toy"])
    monkeypatch.setattr(toys.Toy, "score", lambda _, a, b: change(float(a @ b)))
    with Gallery(gallery.path) as later:
        for use in (
            later.identify,
            lambda s: later.verify("p0001", s),
            lambda s: later.enroll({"x": s}),
        ):
            with pytest.raises(MatcherError, match=r"no longer gives.*biofuse reextract"):
                use(toys.sample("stranger"))


def test_the_remedy_works_even_without_the_files(gallery, monkeypatch):
    gallery.enroll(samples(0), matchers=["uncalibrated"])
    gallery.calibrate(samples(5))
    monkeypatch.setattr(toys.Toy, "score", lambda _, a, b: 100 * float(a @ b))
    with Gallery(gallery.path) as later:
        assert "had changed" in later.reextract().warnings[0]
        assert later.identify(toys.sample("p0001")).person == "p0001"
        assert not any(later.identify(toys.sample(n)).person for n in range(50))


@pytest.mark.parametrize(
    ("member", "fault", "message"),
    [("score", lambda *_: np.nan, "NaN"), ("distance", True, "set distance = False")],
)
def test_calibrating_a_faulty_matcher_changes_nothing_and_works_once_it_is_fixed(
    gallery, monkeypatch, member, fault, message
):
    with monkeypatch.context() as patch:
        patch.setattr(toys.Uncalibrated, member, fault, raising=False)
        gallery.enroll(samples(0), matchers=["uncalibrated"])
        before = gallery.path.read_bytes()
        with pytest.raises(MatcherError, match=message):
            gallery.calibrate(samples(5))
        assert gallery.path.read_bytes() == before
    with Gallery(gallery.path) as later:
        assert later.calibrate(samples(5)).added == 60
        assert later.identify(toys.sample("p0001")).person == "p0001"


def test_other_settings_get_a_message_and_can_be_seen_and_dropped(gallery, cli):
    biofuse.register(
        type("Grid", (toys.Toy,), {"name": "grid", "__init__": lambda _, size="4": None})
    )
    gallery.enroll(samples(0, NAMES[:3]), matchers=["grid:size=6"])
    report = gallery.enroll(samples(0, NAMES[:5]), matchers=["grid"])
    assert "grid:size=6, so those settings were kept" in report.warnings[0]
    assert (
        "biofuse drop"
        in gallery.enroll(samples(0, NAMES[:5]), matchers=["grid:size=8"]).warnings[0]
    )
    assert "sample/grid#2: size=8" in cli("info", gallery.path).stdout
    assert cli("drop", gallery.path, "sample/grid#2").exit_code == 0
    assert [(m.name, m.templates) for m in gallery.info().modalities] == [("sample/grid", 5)]


@pytest.mark.slow
def test_evaluate_scores_afresh_and_says_when_a_gallery_needs_calibrating(
    cli, tmp_path, monkeypatch
):
    folder = toys.write(tmp_path / "in", NAMES[:30], samples=(0, 1, 2))

    def run():
        result = cli(
            "evaluate",
            folder,
            "--matcher",
            "uncalibrated",
            "--splits",
            1,
            "--out",
            tmp_path / "out",
        )
        assert "biofuse calibrate GALLERY" in result.stdout
        return json.loads((tmp_path / "out/results.json").read_text())["methods"]["default"][
            "rank1"
        ]

    assert run()["estimate"] == 1
    monkeypatch.setattr(toys.Toy, "score", lambda _, a, b: float(a[:3] @ b[:3]))
    assert run()["estimate"] < 0.6
