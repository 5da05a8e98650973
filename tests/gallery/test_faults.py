"""A plugin that raises is reported as that, and never as "nobody"."""

import numpy as np
import pytest

from biofuse import Gallery, MatcherError, Options, Sample
from tests import toys

NAMES = toys.people(60)


def broken(*_):
    return np.linalg.inv(np.zeros((2, 2)))


CAUSE = f"LinAlgError: Singular matrix (test_faults.py, line {broken.__code__.co_firstlineno + 1})"


def enroll(gallery, *matchers):
    return gallery.enroll({name: toys.sample(name, number=0) for name in NAMES}, matchers=matchers)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["score", "prepare", "load"])
def test_a_broken_matcher_fails_with_its_own_exception(gallery, monkeypatch, cli, method):
    enroll(gallery, "toy")
    probe = toys.sample("p0009")
    with monkeypatch.context() as patch:
        patch.setattr(toys.Toy, method, broken)
        for answer in (
            gallery.identify(probe),
            gallery.identify(probe, Options(method="exhaustive")),
            gallery.verify("p0009", probe),
            gallery.exchange().present("sample", probe).identification,
        ):
            assert (answer.decision, CAUSE in answer.reason) == ("failed", True)
        with pytest.raises(MatcherError, match="Singular matrix"):
            gallery.duplicates()
        result = cli("duplicates", gallery.path)
        assert (result.exit_code, result.stdout, CAUSE in result.stderr) == (2, "", True)
    assert gallery.identify(probe).person == "p0009"


@pytest.mark.slow
@pytest.mark.parametrize("marker", [7, 8, 9])
def test_a_probe_that_gets_no_number_fails_while_others_are_found(gallery, marker):
    enroll(gallery, "faulty")
    answer = gallery.identify(Sample(toys.encoded(np.append(marker, toys.vector("p0009")[1:]))))
    assert (answer.decision, answer.candidates) == ("failed", ())
    assert answer.reason.startswith("sample/faulty gave no score for 60 of 60 pairs")
    assert gallery.identify(toys.sample("p0009")).person == "p0009"


def test_one_of_two_matchers_broken_still_finds_members_but_never_says_nobody(gallery, monkeypatch):
    enroll(gallery, "toy", "twin")
    monkeypatch.setattr(toys.Twin, "score", broken)
    member, stranger = (gallery.identify(toys.sample(name)) for name in ("p0009", "stranger"))
    assert (member.person, CAUSE in member.warnings[0]) == ("p0009", True)
    assert stranger.decision == "failed"


def test_duplicates_reports_the_few_people_whose_search_failed(gallery, cli):
    enroll(gallery, "faulty")
    odd = Sample(toys.encoded(np.append(7, np.zeros(toys.DIMENSIONS - 1))))
    gallery.enroll({"odd": odd})
    result = cli("duplicates", gallery.path)
    assert (result.exit_code, "failed for 1 of 61 people" in result.stderr) == (1, True)


@pytest.mark.parametrize("method", ["values", "pack"])
def test_a_broken_screen_is_a_warning(gallery, monkeypatch, method):
    enroll(gallery, "screened")
    monkeypatch.setattr(toys.VectorScreen, method, broken)
    answers = [gallery.identify(toys.sample(name)) for name in NAMES[::7]]
    assert [answer.person for answer in answers] == NAMES[::7]
    assert (answers[0].screened, CAUSE in answers[0].warnings[0]) == (0, True)
    assert CAUSE in gallery.duplicates().warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize(("owner", "method"), [(toys.Toy, "score"), (toys.VectorScreen, "sketch")])
def test_what_failed_for_a_while_is_made_by_the_next_run(tmp_path, monkeypatch, owner, method):
    def state(gallery):
        answer = gallery.identify(toys.sample("p0009"))
        return gallery.info(), answer.candidates, answer.scores_computed

    labelled = {name: toys.sample(name, number=5) for name in NAMES[:10]}
    with Gallery(tmp_path / "a", create=True) as sound, Gallery(tmp_path / "b", create=True) as hit:
        enroll(sound, "screened")
        sound.calibrate(labelled)
        with monkeypatch.context() as patch:
            patch.setattr(owner, method, broken)
            assert CAUSE in enroll(hit, "screened").warnings[0]
        assert state(hit) != state(sound)
        assert enroll(hit, "screened").warnings == ()
        hit.calibrate(labelled)
        assert hit.info().modalities[0].genuine_pairs == 10
        assert hit.info().modalities[0].impostor_pairs >= sound.info().modalities[0].impostor_pairs
        assert state(hit)[2] <= state(sound)[2] + 1


@pytest.fixture
def no_score_for_mates(gallery, monkeypatch):
    enroll(gallery, "toy")
    score = toys.Toy.score
    monkeypatch.setattr(toys.Toy, "score", lambda *own: s if (s := score(*own)) < 0.8 else np.nan)


@pytest.mark.usefixtures("no_score_for_mates", "known_tail")
@pytest.mark.parametrize("method", ["default", "exhaustive"])
def test_a_missing_score_is_never_a_stranger(gallery, method):
    answer = gallery.identify(toys.sample("p0009"), Options(method=method))
    assert (answer.cause, "gave no score for 1 of" in answer.reason) == ("uncertain", True)
    assert gallery.identify(toys.sample("nobody"), Options(method=method)).cause == "stranger"


@pytest.mark.usefixtures("no_score_for_mates", "known_tail")
def test_a_missing_score_leaves_an_enrollment_unchecked_and_duplicates_incomplete(gallery):
    assert gallery.enroll({"again": toys.sample("p0009")}, strict=True).added == 0
    assert gallery.enroll({"again": toys.sample("p0009")}).unchecked
    assert gallery.duplicates().failed
