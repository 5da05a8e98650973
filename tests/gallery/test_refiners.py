"""The refiner contract, with a coarse toy matcher and an exact one that refines it."""

import json
from dataclasses import replace

import numpy as np
import pytest

import biofuse
from biofuse import Gallery, InputError, Options
from tests import toys

NAMES = toys.people(200)


class Coarse(toys.Toy):
    name = "coarse"
    calibration = biofuse.Calibration(slope=20, intercept=-10, impostor_decay=0.04)

    def score(self, probe, template):
        toys.CALLS["coarse"] += 1
        return (
            float(probe[:20] @ template[:20])
            / np.linalg.norm(probe[:20])
            / np.linalg.norm(template[:20])
        )


class Exact(toys.Toy):
    name = "exact"
    refines = "coarse"
    calibration = biofuse.Calibration(
        slope=30, intercept=-12, impostor_decay=0.035, impostor_level=0.52, base_weight=0
    )

    def extract_from(self, sample, base):
        toys.CALLS["refiner's extractions"] += 1
        return self.load(base)


class Plain(toys.Toy):
    """It states nothing but its line."""

    name = "plain"
    refines = "sample"


class Shortlisted(Exact):
    """Its stated tail holds only while few pairs are refined."""

    name = "shortlisted"
    calibration = replace(Exact.calibration, impostor_level=0.6, shortlisted_share=0.3)


class AnyShare(Exact):
    name = "anyshare"
    calibration = replace(Exact.calibration, impostor_level=0.6)


class Screened(Coarse):
    name = "screenedcoarse"
    screen = toys.VectorScreen()


class AfterScreened(Exact):
    name = "afterscreened"
    refines = "screenedcoarse"


for matcher in (
    Coarse,
    Exact,
    Plain,
    Shortlisted,
    AnyShare,
    Screened,
    AfterScreened,
):
    biofuse.register(matcher)


def found(gallery, noise=0.8, **options):
    answers = [
        gallery.identify(toys.sample(n, noise=noise), Options(**options)) for n in NAMES[:60]
    ]
    assert all(answer.person in (None, answer.probe) for answer in answers)
    return sum(answer.decision == "match" for answer in answers)


@pytest.fixture
def folder(tmp_path):
    return toys.write(tmp_path / "in", NAMES)


def test_it_needs_no_pivots_and_is_asked_only_in_doubt(gallery, folder, calls):
    gallery.enroll(folder, matchers=["exact"], check=False)
    assert 0 < calls["score"] <= 48 * 8
    refiner = gallery.info().modalities[1]
    assert (refiner.name, refiner.refines, refiner.pivots) == ("sample/exact", "sample/coarse", 0)
    calls.clear()
    assert gallery.identify(toys.sample("p0001", number=0), Options(fpir=0.1)).person == "p0001"
    assert calls["refiner's extractions"] == calls["score"] == 0
    calls.clear()
    answer = gallery.identify(toys.sample("stranger"))
    assert (calls["refiner's extractions"], calls["score"]) == (1, 8)
    assert answer.scores_computed == calls["coarse"] + 8 <= answer.scores_possible
    assert set(answer.candidates[0].scores) == {"sample/coarse", "sample/exact"}
    calls.clear()
    gallery.enroll({"new": toys.sample("new")}, check=False)
    assert calls["score"] == 0


@pytest.mark.parametrize("refiner", ["exact", "plain"])
@pytest.mark.slow
def test_reextract_adds_one_that_finds_more_within_the_fpir_and_drop_takes_it_out(
    gallery, folder, refiner
):
    gallery.enroll(folder, matchers=["coarse"], check=False)
    before = found(gallery, fpir=0.01)
    assert gallery.reextract(matchers=[refiner]).modalities == {f"sample/{refiner}": 200}
    assert found(gallery, fpir=0.01) > before + (5 if refiner == "exact" else -4)
    strangers = [gallery.identify(toys.sample(n), Options(fpir=0.1)) for n in range(300)]
    assert sum(answer.decision == "match" for answer in strangers) <= 60
    assert gallery.drop(refiner) == [f"sample/{refiner}"]
    assert found(gallery, fpir=0.01) == before


@pytest.mark.slow
def test_it_serves_verify_and_keeps_within_a_penetration(gallery, folder):
    gallery.enroll(folder, matchers=["exact"])
    answer = gallery.verify("p0001", toys.sample("p0001", noise=0.7), Options(fpir=1e-7))
    assert (answer.person, answer.scores_computed, answer.scores_possible) == ("p0001", 2, 2)
    answer = gallery.identify(toys.sample("stranger"), Options(penetration=0.2))
    assert answer.scores_computed <= 40
    assert "sample/exact" in answer.candidates[0].scores


@pytest.mark.slow
def test_a_tail_stated_for_a_shortlist_is_raised_when_more_is_refined(folder, tmp_path):
    chances, probe = [], toys.sample("p0001", noise=0.8)
    for name in ("anyshare", "shortlisted"):
        with Gallery(tmp_path / f"{name}.db", create=True) as gallery:
            gallery.enroll(folder, matchers=[name])
            strict = Options(fpir=1e-12)
            answers = gallery.identify(probe, strict), gallery.verify("p0001", probe, strict)
            chances.append([answer.stranger_chance for answer in answers])
    # A search refines 57 of the 200, and a verification its only candidate.
    searching, verifying = np.divide(*chances[::-1])
    assert searching == 1
    # The gallery's own impostors, or the refined matcher's test, may make up part of the factor.
    assert 2 < verifying < 1.01 / 0.3


@pytest.mark.slow
def test_a_broken_refiner_is_not_nobody(gallery, folder, monkeypatch):
    gallery.enroll(folder, matchers=["exact"])
    for method in ("score", "extract_from"):
        with monkeypatch.context() as patch:
            patch.setattr(Exact, method, lambda *_: 1 / 0, raising=False)
            answer = gallery.identify(toys.sample("stranger"))
        assert (answer.cause, "ZeroDivisionError" in answer.reason) == ("matcher_error", True)


@pytest.mark.slow
def test_a_refiner_that_understates_its_impostors_is_corrected_by_the_gallery(
    gallery, folder, monkeypatch
):
    monkeypatch.setattr(
        Exact, "score", lambda _, probe, template: float(probe @ template) + 0.3, raising=False
    )
    gallery.enroll(folder, matchers=["exact"])
    assert not any(gallery.identify(toys.sample(n), Options(fpir=0.01)).person for n in range(60))


@pytest.mark.slow
def test_removal_erases_its_scores_too(gallery, folder):
    gallery.enroll(folder, matchers=["exact"])
    gallery.remove(*NAMES[10:])
    assert gallery.info().modalities[1].impostor_pairs <= 10 * 8
    with Gallery(gallery.path) as again:
        assert again.identify(toys.sample("p0001")).person == "p0001"


@pytest.mark.slow
def test_dropping_never_loses_samples_unasked(gallery, folder):
    gallery.enroll(folder, matchers=["exact"])
    with pytest.raises(InputError, match="200 samples"):
        gallery.drop("sample/coarse")
    assert gallery.drop("coarse", with_samples=True) == ["sample/coarse", "sample/exact"]
    assert gallery.people() == []


@pytest.mark.slow
def test_evaluate_reports_what_its_commands_give(cli, gallery, tmp_path):
    folder = toys.write(tmp_path / "in", NAMES[:125], samples=(0, 1), noise=0.55)
    cli(
        "evaluate",
        folder,
        "--matcher",
        "exact",
        "--splits",
        1,
        "--pivots",
        2,
        "--out",
        tmp_path / "out",
    )
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert results["verdict"]["commands"][0].endswith("--matcher coarse --matcher exact")
    gallery.enroll({n: folder / n / "0.vec" for n in NAMES[:100]}, matchers=["coarse", "exact"])
    missed = np.mean([gallery.identify(folder / n / "1.vec").person != n for n in NAMES[:100]])
    assert results["methods"]["default"]["at_fpir"][0]["fnir"]["estimate"] == pytest.approx(
        missed, abs=0.15
    )


def test_in_a_small_gallery_good_samples_still_contradict(gallery):
    people = {name: {t: toys.sample(name, t, 0) for t in "abcd"} for name in NAMES[:8]}
    gallery.enroll(people, matchers=["graded", "plain"])
    attempt = {t: toys.sample("stranger", t) for t in "bcd"} | {"a": people["p0001"]["a"]}
    assert gallery.identify(attempt).cause == gallery.verify("p0001", attempt).cause == "conflict"


@pytest.mark.slow
def test_it_is_renewed_with_its_matcher_even_after_an_interruption(gallery, folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    gallery.enroll(folder, matchers=["exact", "toy"])
    monkeypatch.setattr(Coarse, "version", "2", raising=False)
    with Gallery(gallery.path) as later:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Exact, "extract_from", interrupt)
            later.reextract()
        report = later.reextract(matchers=["exact"])
        assert (report.modalities, report.warnings) == ({"sample/exact": 200}, ())
        assert later.identify(toys.sample("p0001")).person == "p0001"


@pytest.mark.slow
def test_an_unfinished_reextract_does_not_let_drop_erase_samples(gallery, folder, monkeypatch):
    gallery.enroll(folder, matchers=["toy"])
    (folder / "p0001/0.vec").unlink()
    monkeypatch.setattr(toys.Toy, "version", "2")
    with Gallery(gallery.path) as later:
        later.reextract(matchers=["toy"])
        later.remove("p0001")
        assert [modality.name for modality in later.info().modalities] == ["sample/toy"]
        with pytest.raises(InputError, match="199 samples"):
            later.drop("toy")


def test_duplicates_does_not_score_candidates_whom_the_refiner_finds_ordinary(gallery, calls):
    people = {name: toys.sample(name, number=0) for name in NAMES[:100]}
    people["twin"] = toys.sample(NAMES[7], noise=0.6)
    gallery.enroll(people, matchers=["afterscreened"], check=False)
    calls.clear()
    assert [(pair.first, pair.second) for pair in gallery.duplicates()] == [(NAMES[7], "twin")]
    assert calls["coarse"] < calls["score"]
