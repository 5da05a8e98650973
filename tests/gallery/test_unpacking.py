"""Files that hold several samples, through a reader that is written against the public contract."""

import csv
import io
import json

import cbor2
import pytest
from PIL import Image, ImageOps

import biofuse
from biofuse.matchers.registry import registry
from tests import toys

pytestmark = pytest.mark.usefixtures("known_tail")


class Packs(biofuse.Reader):
    name = "packs"
    suffixes = (".pack",)

    def split(self, sample):
        if not sample.data.startswith(b"PACK"):
            return None
        if sample.data == b"PACK":
            raise biofuse.SampleError("the pack is cut short", cause="unreadable")
        if sample.data == b"PACK itself":
            return [sample.part(sample.data, "itself")]
        sample.note("one record was not used")
        records = cbor2.loads(sample.data[4:])
        return [sample.part(data, f"record {at}", trait=t) for at, (t, data) in enumerate(records)]


biofuse.register(Packs)


def pack(*records):
    return b"PACK" + cbor2.dumps(records)


def card(person, traits="ab", **options):
    return pack(*((trait, toys.sample(person, trait, **options).data) for trait in traits))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "cards").mkdir()
    for person in range(20):
        (folder / f"p{person}.pack").write_bytes(card(person))
    return folder


@pytest.fixture
def enrolled(gallery, folder):
    gallery.enroll(folder, matchers=["toy"])
    return gallery


def test_a_files_samples_are_one_person_and_one_attempt(gallery, folder):
    report = gallery.enroll(folder, matchers=["toy"])
    assert (report.added, report.people) == (40, 20)
    assert report.modalities == {"a/toy": 20, "b/toy": 20}
    assert len(report.notes) == 20
    assert gallery.enroll(folder).known == 40
    answer = gallery.identify(biofuse.Sample(card(3, number=2), "probe.pack"))
    assert answer.person == "p3"
    assert set(answer.candidates[0].scores) == {"a/toy", "b/toy"}
    assert answer.warnings == ("probe.pack: one record was not used",)


def test_a_damaged_part_is_reported_and_the_rest_go_on(enrolled):
    mixed = pack(("a", toys.sample(30, "a").data), ("b", b"PACK"))
    refused = enrolled.enroll({"new": biofuse.Sample(mixed, "m.pack")}, strict=True)
    assert [one.cause for one in refused.refused] == ["incomplete"]
    report = enrolled.enroll({"new": biofuse.Sample(mixed, "m.pack")})
    assert report.added == 1
    assert [(f.path, f.reason) for f in report.failures] == [
        ("m.pack (record 1)", "the pack is cut short")
    ]


@pytest.mark.parametrize(
    ("data", "cause", "reason"),
    [
        (b"PACK", "unreadable", "cut short"),
        (pack(), "wrong_kind", "holds no sample"),
        (b"PACK itself", "unreadable", "files within files"),
        (pack(*[("a", b"x")] * 201), "unreadable", "limit of 200"),
        (b"PACK\xff", "matcher_error", "the reader packs failed"),
    ],
)
def test_a_file_that_gives_nothing_fails_with_its_cause(enrolled, data, cause, reason):
    answer = enrolled.identify(biofuse.Sample(data))
    assert (answer.decision, answer.cause) == ("failed", cause)
    assert reason in answer.reason


def test_unnamed_samples_of_two_members_conflict(enrolled):
    def page(*people):
        return biofuse.Sample(pack(*((None, toys.sample(p, "a", 2).data) for p in people)))

    assert enrolled.identify(page("stranger", 3)).person == "p3"
    answer = enrolled.identify(page(3, 4))
    assert (answer.decision, answer.cause, answer.person) == ("no_match", "conflict", None)
    assert {one.person for one in answer.candidates} == {"p3", "p4"}


def test_a_step_takes_its_trait_from_the_file(enrolled):
    exchange = enrolled.exchange()
    lacking = exchange.present("a", biofuse.Sample(card(3, "b", number=2)))
    assert "holds no a" in lacking.identification.reason
    assert exchange.present("a", biofuse.Sample(card(3, number=2))).presented == ("a",)


def test_parts_are_extracted_again_from_a_file_that_has_moved(enrolled, folder):
    moved = folder.rename(folder.with_name("moved"))
    report = enrolled.reextract(moved_to=moved, matchers=["twin"])
    assert (report.added, report.failures) == (40, ())


def test_a_plugins_own_format_reaches_it_whole(gallery, monkeypatch):
    monkeypatch.setattr(toys.Toy, "suffixes", (".pack",))
    report = gallery.enroll({"p": biofuse.Sample(card(1), "p.pack")}, matchers=["toy"])
    assert [failure.reason for failure in report.failures] == ["not a vector"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("right_index_finger", "right_index"),
        ("index_right", "right_index"),
        ("right_hand_forefinger", "right_index"),
        ("l_pinky", "left_little_finger"),
        ("left_index", "left_index"),
        ("index", "index"),
        ("right_index_2", "right_index_2"),
    ],
)
def test_a_finger_has_the_gallerys_spelling(typed, meant):
    assert (
        registry().traits.spelled_as(typed, ["right_index", "left_little_finger", "face"]) == meant
    )


def test_two_spellings_of_a_finger_meet(gallery):
    spellings = ["right index finger", "Right-Index"]
    people = {f"p{n}": {spellings[n % 2]: toys.sample(n, "a")} for n in range(20)}
    gallery.enroll(people, matchers=["toy"])
    assert gallery.traits() == ["right_index_finger"]
    probe = {"index right": toys.sample(5, "a", number=2)}
    assert gallery.identify(probe, biofuse.Options(require=["right_index"])).person == "p5"


def test_named_fingers_find_someone_who_enrolled_an_unnamed_one(gallery):
    traits = ["fingerprint", "right_index"]
    people = {f"p{n}": {traits[n % 2]: toys.sample(n, "right_index")} for n in range(40)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(toys.Toy, "kind", "fingerprint")
        gallery.enroll(people, matchers=["toy"])
        for n in (4, 5):
            hand = biofuse.Sample(card(n, ["right_index", "right_middle"], number=2))
            assert gallery.identify(hand).person == f"p{n}"


def test_trait_names_bare_files_and_the_sheet_holds_text(enrolled, cli, tmp_path):
    name = '=HYPERLINK("x");Zoë'
    enrolled.records.rename("p3", name)
    (probe := tmp_path / "probe.vec").write_bytes(toys.sample(3, "b", number=2).data)
    named = json.loads(cli("identify", enrolled.path, probe, "--trait", "B", "--json").stdout)
    assert (named["person"], named["scores_possible"]) == (name, 20)
    sheet = cli("identify", enrolled.path, probe, probe, "--csv").stdout_bytes
    assert sheet.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(sheet.decode("utf-8-sig"))))
    assert [(row["decision"], row["person"]) for row in rows] == [("match", f"'{name}")] * 2


@pytest.mark.slow
def test_a_mirrored_print_is_no_match_with_a_hint(gallery, fixtures):
    def mirrored(person):
        path = next((fixtures / "prints/probes" / person).iterdir())
        ImageOps.mirror(Image.open(path)).save(buffer := io.BytesIO(), "PNG")
        return biofuse.Sample(buffer.getvalue())

    gallery.enroll(fixtures / "prints/enroll")
    for answer in (gallery.identify(mirrored("ada")), gallery.verify("ada", mirrored("ada"))):
        assert (answer.decision, answer.cause, answer.person) == ("no_match", "uncertain", None)
        assert "mirror image would match" in answer.reason
    assert gallery.identify(mirrored("stranger")).reason is None
