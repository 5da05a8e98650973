"""Samples of two people are never accepted as one, on real prints and faces."""

import io
import json

import pytest
from PIL import Image

from biofuse import Gallery, Options, Sample

PEOPLE = 20
EACH = range(0, PEOPLE, 4)


@pytest.fixture(scope="module")
def finger(data):
    firsts = sorted((data / "fingerprints/crossmatch").glob("*_1.tif"))
    return lambda n, scan=2: firsts[n].with_stem(f"{firsts[n].stem[:-1]}{scan}")


@pytest.fixture(scope="module")
def face(data, face_models):
    photos = [sorted(person.iterdir()) for person in sorted((data / "faces/lfw").iterdir())]
    return lambda n, photo=1: photos[n][photo]


def enrolled(folder, finger, face, trait):
    with Gallery(folder / "g.db", create=True) as gallery:
        gallery.enroll({f"p{n}": {trait: finger(n, 1), "face": face(n, 0)} for n in range(PEOPLE)})
        yield gallery


@pytest.fixture(scope="module")
def named(tmp_path_factory, finger, face):
    yield from enrolled(tmp_path_factory.mktemp("named"), finger, face, "right_index")


@pytest.fixture(scope="module")
def unnamed(tmp_path_factory, finger, face):
    yield from enrolled(tmp_path_factory.mktemp("unnamed"), finger, face, "fingerprint")


def saved_anew(file, quality):
    with Image.open(file) as image:
        image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return Sample(buffer.getvalue(), f"{quality}.jpg")


def said(answer):
    return [one.says for one in answer.samples]


@pytest.mark.parametrize("n", EACH)
def test_a_named_finger_is_a_witness_where_the_enrolled_one_is_unnamed(unnamed, finger, face, n):
    answer = unnamed.identify({"right_index": finger(n), "face": face(n + 1)})
    assert (answer.cause, {c.person for c in answer.candidates}) == (
        "conflict",
        {f"p{n}", f"p{n + 1}"},
    )
    honest = unnamed.identify({"right_index": finger(n), "face": face(n)}, Options(require="face"))
    assert (honest.person, said(honest)) == (f"p{n}", ["supports"] * 2)
    assert honest.id == honest.candidates[0].id == unnamed.records.show(f"p{n}").id


@pytest.mark.parametrize("n", EACH)
def test_two_samples_of_one_trait_must_be_of_one_person(named, finger, face, n):
    for trait, file in (("face", face), ("right_index", finger)):
        for other in (n + 1, PEOPLE + 1 + n):
            assert named.identify({trait: [file(n), file(other)]}).cause == "conflict"
    assert named.identify({"right_index": [finger(n), finger(n, 3)]}).person == f"p{n}"


@pytest.mark.parametrize("n", EACH)
@pytest.mark.parametrize("trait", ["right_index", "fingerprint"])
def test_verify_searches_for_a_sample_that_does_not_support_the_claim(
    named, finger, face, trait, n
):
    for claimed in (n, n + 1):
        assert (
            named.verify(f"p{claimed}", {trait: finger(n), "face": face(n + 1)}).cause == "conflict"
        )


@pytest.mark.parametrize("n", EACH)
def test_a_members_photo_does_not_carry_a_strangers_finger(named, finger, face, n):
    answer = named.identify({"face": face(n), "right_index": finger(PEOPLE + n)})
    assert (answer.cause, said(answer)) == ("conflict", ["supports", "against"])
    # It may be one of the nine that were never enrolled, so it contradicts nobody.
    for trait in ("fingerprint", "left_ring"):
        attempt = {"face": face(n), trait: finger(PEOPLE + n)}
        for answer in named.identify(attempt), named.verify(f"p{n}", attempt):
            assert (answer.cause, said(answer)) == ("uncertain", ["supports", "cannot_tell"])
            assert f"p{n}" in answer.reason


@pytest.mark.parametrize("n", EACH)
def test_one_finger_that_supports_is_enough_beside_fingers_that_were_never_enrolled(
    named, finger, face, n
):
    others = [finger(PEOPLE + n + at) for at in range(3)]
    for fingers in (
        {"fingerprint": [*others, finger(n)]},
        {"right_index": finger(n), "right_middle": others[0], "right_ring": others[1]},
    ):
        assert named.identify({"face": face(n)} | fingers).person == f"p{n}"


def test_a_finger_says_nothing_of_someone_who_has_none_on_file(gallery, finger, face):
    people = {f"p{n}": {"right_index": finger(n, 1), "face": face(n, 0)} for n in range(1, 8)}
    gallery.enroll(people | {"p0": {"face": face(0, 0)}})
    assert gallery.identify({"face": face(0), "fingerprint": finger(0)}).person == "p0"


def test_verify_does_not_call_another_member_a_stranger(named, finger, cli):
    assert named.verify("p0", {"right_index": finger(PEOPLE)}).cause == "stranger"
    printed = cli("verify", named.path, "p0", f"right_index={finger(1)}").stdout
    assert "NO MATCH (conflict): right_index points to p1, and not to p0" in printed


@pytest.mark.parametrize("records", [2, 3])
def test_a_placeholder_photo_carries_no_match(gallery, finger, face, records):
    people = {f"p{n}": {"right_index": finger(n, 1), "face": face(n, 0)} for n in range(10)}
    for n in range(records):
        people[f"p{n}"]["face"] = saved_anew(face(50), 90 - n)
    report = gallery.enroll(people)
    assert {one.person for one in report.suspects} == {f"p{n}" for n in range(1, records)}
    photo = {"face": saved_anew(face(50), 80)}
    for attempt in (
        photo,
        photo | {"right_index": finger(30)},
        photo | {"fingerprint": finger(30)},
    ):
        assert gallery.identify(attempt).cause in ("uncertain", "conflict")
        assert gallery.verify("p1", attempt).person is None
    assert gallery.identify(photo | {"right_index": finger(1)}).person == "p1"
    assert len(gallery.duplicates()) == records * (records - 1) / 2


def test_a_members_photo_does_not_carry_a_strangers_inked_fingers(gallery, data, face):
    def hand(card, number):
        folder = data / "fingerprints/minex" / card
        traits = {"right_index": "02", "right_little": "05", "left_little": "10"}
        return {trait: folder / f"{number:03}_{code}.png" for trait, code in traits.items()}

    gallery.enroll({f"p{n}": hand("a", n) | {"face": face(n, 0)} for n in range(1, 13)})
    answers = [gallery.verify(f"p{n}", hand("b", 41) | {"face": face(n)}) for n in range(1, 13)]
    assert [answer.person for answer in answers] == [None] * 12
    honest = [gallery.verify(f"p{n}", hand("b", n) | {"face": face(n)}) for n in range(1, 13)]
    assert sum(answer.decision == "match" for answer in honest) == 12


@pytest.mark.parametrize("check", [True, False])
def test_one_finger_under_three_names_names_all_three(tmp_path, finger, cli, check):
    people = [(f"p{n}", finger(n, 1)) for n in range(PEOPLE)] + [
        ("x", finger(0, 3)),
        ("y", finger(0, 4)),
    ]
    answers = []
    for name, order in (("first", people), ("second", people[::-1])):
        with Gallery(tmp_path / name, create=True) as gallery:
            gallery.enroll({person: {"right_index": file} for person, file in order}, check=check)
        answers.append(json.loads(cli("identify", tmp_path / name, finger(0), "--json").stdout))
        assert {answers[-1]["person"], *(one["person"] for one in answers[-1]["also"])} == {
            "p0",
            "x",
            "y",
        }
    assert answers[0]["person"] == answers[1]["person"]
    assert "also on record as: " in cli("identify", tmp_path / "first", finger(0)).stdout


def test_duplicates_probes_every_sample(gallery, finger):
    people = {f"p{n}": {"fingerprint": [finger(2 * n, 1), finger(2 * n + 1, 1)]} for n in range(6)}
    people["again"] = {"fingerprint": [finger(30, 1), finger(3, 2)]}
    gallery.enroll(people, check=False)
    assert [(pair.first, pair.second) for pair in gallery.duplicates()] == [("again", "p1")]


def test_a_search_that_its_budget_cut_short_calls_nobody_a_stranger(gallery, finger):
    gallery.enroll({f"p{n}": finger(n, 1) for n in range(30)}, check=False)
    options = Options(penetration=0.35, method="pi-phi-nbs-nbf")
    answers = [gallery.identify(finger(n), options) for n in range(0, 30, 3)]
    assert {answer.cause for answer in answers} == {None, "uncertain"}
    assert max(answer.penetration for answer in answers) <= 0.35
