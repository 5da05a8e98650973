"""The check before an enrollment is stored, and the review queue that it fills."""

import json
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

from biofuse import Gallery, InputError, NotFound, Sample, register
from biofuse.enroll import parameters
from tests import toys

pytestmark = pytest.mark.usefixtures("known_tail")

HANDS = ("right_index", "left_index")


def hands(who, number=0):
    return {trait: toys.sample(who, trait, number) for trait in HANDS}


def finger(who, number, trait="right_index"):
    return toys.sample(who, trait, number)


@pytest.fixture
def held(gallery):
    people = {name: hands(name) for name in [*toys.people(20), "Zoë"]}
    assert gallery.enroll(people, matchers=["toy"]).suspects == ()
    return gallery


def found(report):
    return [(one.person, one.cause, one.other) for one in report.suspects]


MISTAKES = {
    "the same finger": ("Bob", {"right_index": finger("Zoë", 1)}, "duplicate", "Zoë"),
    "under another finger": ("Bob", {"left_index": finger("Zoë", 1)}, "duplicate", "Zoë"),
    "under a new trait": ("Bob", {"right_thumb": finger("Zoë", 1)}, "duplicate", "Zoë"),
    "another human": ("Zoë", {"right_index": finger("Bob", 1)}, "mismatch", None),
    "two humans at once": (
        "Bob",
        {"right_index": [finger("x", 1), finger("y", 1)]},
        "mismatch",
        None,
    ),
    "one finger twice": (
        "Bob",
        {t: finger("Bob", n) for n, t in enumerate(HANDS)},
        "same_finger",
        None,
    ),
    "one file twice": ("Bob", dict.fromkeys(HANDS, finger("Bob", 1)), "same_finger", None),
    "a held finger again": ("Zoë", {"right_thumb": finger("Zoë", 1)}, "same_finger", None),
    "a name's case and accents": ("ZOE", hands("Bob"), "similar_name", "Zoë"),
    "a failed file": ("Bob", {**hands("Bob"), "left_index": Sample(b"x")}, "incomplete", None),
    "a missing file": ("Bob", {**hands("Bob"), "left_index": "gone.vec"}, "incomplete", None),
}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "samples", "cause", "other"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_refused_whole_or_else_stored_and_queued(held, name, samples, cause, other):
    before = held.records.page(limit=None), held.info()
    report = held.enroll(
        {name: samples}, matchers=["toy"], strict=True, fields={name: {"site": "north"}}
    )
    assert (found(report), report.added) == ([(name, cause, other)], 0)
    assert [(r.person, r.candidates) for r in report.refused] == [(name, (other,) * bool(other))]
    assert (held.records.page(limit=None), held.info()) == before

    report = held.enroll({name: samples}, matchers=["toy"])
    assert (found(report), report.people, report.refused) == ([(name, cause, other)], 1, ())
    assert held.enroll({name: samples}, matchers=["toy"]).suspects == ()
    assert [(e.person, e.cause, e.other) for e in held.review.pending()] == found(report)


def test_honest_enrollments_pass(held):
    people = {
        "Zoë": hands("Zoë", 1) | {"index": finger("Zoë", 2), "right_thumb": finger("thumb", 0)},
        "new": {"right_index": [finger("new", n) for n in range(4)]},
        "unnamed fingers": {"fingerprint": [finger("one", 0), finger("two", 0)]},
    }
    report = held.enroll(people, strict=True, matchers=["toy"])
    assert (found(report), report.people, report.unchecked) == ([], 3, 0)


@pytest.mark.parametrize("strict", [False, True])
def test_a_batch_is_checked_against_itself(gallery, strict):
    people = {"Ann": hands("Ann"), "Bob": hands("Ann", 1), "ann": hands("Cy"), "Di": hands("Ann")}
    report = gallery.enroll(people, matchers=["toy"], strict=strict)
    expected = [("Bob", "duplicate", "Ann"), ("ann", "similar_name", "Ann")]
    assert found(report) == expected + [("Di", "duplicate", "Ann")] * strict
    assert gallery.people() == (["Ann"] if strict else ["Ann", "Bob", "ann"])


def test_a_calibration_sample_is_checked_when_it_is_enrolled(held):
    held.calibrate({"Bob": {"right_index": [finger("Zoë", 1), finger("Zoë", 2)]}})
    report = held.enroll({"Bob": {"right_index": finger("Zoë", 1)}}, strict=True)
    assert found(report) == [("Bob", "duplicate", "Zoë")]


def test_what_cannot_be_checked_is_said_and_never_passes_as_strict(gallery):
    gallery.enroll({"Ann": toys.sample("Ann")}, matchers=["uncalibrated"])
    assert found(gallery.enroll({"Bob": toys.sample("Bob")}, strict=True)) == [
        ("Bob", "unchecked", None)
    ]
    report = gallery.enroll({"Bob": toys.sample("Bob")})
    assert (report.unchecked, "could not be checked" in report.warnings[0]) == (1, True)


def test_a_large_run_is_checked_too_unless_the_user_says_no(held, monkeypatch):
    monkeypatch.setattr(parameters, "MOST_CHECKED_SINGLY", 1)
    report = held.enroll({"Bob": hands("Zoë", 1), "new": hands("new"), "twice": hands("new", 1)})
    expected = [("Bob", "duplicate", "Zoë"), ("twice", "duplicate", "new")]
    assert (sorted(found(report)), report.unchecked) == (expected, 0)
    assert held.review.pending().total == 2
    assert held.enroll({"Di": hands("p0001", 1)}, check=False).suspects == ()
    with pytest.raises(InputError, match="--no-check"):
        held.enroll({"Cy": hands("Cy")}, strict=True, check=False)


def enroll_strictly(path, number, barrier):
    toys.Toy.calibration = toys.Graded.calibration
    register(toys.Toy)
    with Gallery(path) as gallery:
        barrier.wait()
        gallery.enroll({f"client {number}": hands("new", number)}, strict=True)


@pytest.mark.slow
def test_of_simultaneous_clients_with_one_finger_only_one_passes(held):
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(4)
    processes = [
        context.Process(target=enroll_strictly, args=(held.path, n, barrier)) for n in (0, 1)
    ]

    def in_a_thread(number):
        barrier.wait()
        held.enroll({f"client {number}": hands("new", number)}, strict=True)

    for process in processes:
        process.start()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(in_a_thread, (2, 3)))
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0]
    assert held.records.page("client").total == 1


def test_a_settled_pair_comes_back_only_with_new_samples(held):
    held.enroll({"twin": hands("Zoë", 1)}, check=False)
    assert [len(held.duplicates()) for _ in "12"] == [1, 1]
    (entry,) = held.review.pending()
    assert (entry.person, entry.other) == ("twin", "Zoë")
    held.review.dismiss(entry.id)
    held.records.rename("twin", "sister")
    assert (held.duplicates(), held.review.pending().total) == ([], 0)
    with pytest.raises(NotFound):
        held.review.merge(entry.id)
    held.enroll({"Zoë": {"right_index": finger("Zoë", 2)}})
    assert (len(held.duplicates()), held.review.pending().total) == (1, 1)


def test_the_commands_report_refuse_and_settle(held, cli, tmp_path):
    folder = toys.write(tmp_path / "in", ["Zoë"], HANDS, samples=[1])
    (folder / "Zoë").rename(folder / "Bob")
    refused = cli("enroll", held.path, folder, "--strict", "--json")
    report = json.loads(refused.stdout)
    assert (refused.exit_code, report["added"], report["refused"][0]["other"]) == (1, 0, "Zoë")
    stored = cli("enroll", held.path, folder)
    assert (stored.exit_code, "match those of Zoë" in stored.stderr) == (0, True)
    entry = json.loads(cli("review", held.path, "--json").stdout)
    assert cli("review", held.path, "merge", entry["id"], "--keep", "p0001").exit_code == 2
    assert cli("review", held.path, "merge", entry["id"]).stdout.startswith("Merged into Zoë")
    assert (len(held.records.show("Zoë").samples), "Bob" in held) == (4, False)
    assert cli("review", held.path).stdout == "0 entries to review.\n"


def test_real_prints(gallery, data):
    def scan(name):
        return data / f"fingerprints/crossmatch/{name}.tif"

    gallery.enroll({"Ann": {"right_index": scan("012_3_1")}})
    report = gallery.enroll(
        {
            "Bob": {"left_thumb": scan("012_3_2")},
            "Ann": {"right_index": scan("013_3_1")},
            "Cy": {"right_index": scan("017_3_1"), "left_index": scan("017_3_2")},
            "Di": {
                "right_index": [scan("022_3_1"), scan("022_3_2")],
                "left_index": scan("022_6_1"),
            },
        },
        strict=True,
    )
    causes = [("Bob", "duplicate", "Ann"), ("Ann", "mismatch", None), ("Cy", "same_finger", None)]
    assert (found(report), gallery.people()) == (causes, ["Ann", "Di"])


def test_second_scans_under_new_names_are_flagged_and_nobody_else(gallery, data):
    firsts = sorted((data / "fingerprints/crossmatch").glob("*_1.tif"))
    assert gallery.enroll({file.stem: file for file in firsts[:40]}).suspects == ()
    again = {f"again {f.stem}": f.with_name(f.name.replace("_1.", "_2.")) for f in firsts}
    pairs = [(one.person, one.other) for one in gallery.enroll(again).suspects]
    assert all(person == f"again {other}" for person, other in pairs)
    assert len(pairs) >= 38


@pytest.mark.slow
@pytest.mark.usefixtures("face_models")
def test_the_duplicates_that_a_run_has_stored_do_not_hide_its_later_ones(gallery, data):
    people = {}
    for folder in sorted((data / "faces/lfw").iterdir())[:90]:
        first, _, third = sorted(folder.iterdir())
        people |= {folder.name: {"face": first}, f"{folder.name} again": {"face": third}}
    pairs = [(one.person, one.other) for one in gallery.enroll(people).suspects]
    assert all(person == f"{other} again" for person, other in pairs)
    assert len(pairs) >= 63
