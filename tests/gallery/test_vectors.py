"""The vector index, and the search for duplicates that runs on it."""

import numpy as np
import pytest

import biofuse
from biofuse import Gallery, Options
from biofuse.enroll import duplicates, parameters
from biofuse.index.hamming import MOST_BITS, Codes, Hits, strongest
from biofuse.search.find_all import find_all
from tests import toys

FINGERS = ("thumb", "index", "middle", "ring", "little")
HAND = ("right_index", "right_middle", "left_index")


def enroll(gallery, names, traits=("a",), as_=lambda name: name, number=0):
    people = {as_(name): {t: toys.sample(name, t, number) for t in traits} for name in names}
    gallery.enroll(people, matchers=["indexed"], check=False)


def again(name):
    return f"{name} again"


def pairs(found):
    return {(pair.first, pair.second) for pair in found}


@pytest.fixture
def large(gallery):
    enroll(gallery, toys.people(3000))
    return gallery


@pytest.mark.slow
def test_it_answers_as_a_full_scan_does_and_loads_few_templates(large, calls):
    probes = [{"a": toys.sample(name, "a", noise=0.6)} for name in toys.people(20, 2990)]
    answers = [large.identify(probe) for probe in probes]
    assert calls["load"] < 1500
    assert max(answer.penetration for answer in answers) < 0.05
    assert [answer.person for answer in answers] == [
        large.identify(probe, Options(method="exhaustive")).person for probe in probes
    ]
    assert [answer.person for answer in answers] == [*toys.people(10, 2990), *[None] * 10]


@pytest.mark.slow
def test_it_follows_enrollments_and_erasures(large):
    def found(name):
        return large.identify({"a": toys.sample(name, "a")}).person

    assert (found("p0005"), found("new")) == ("p0005", None)
    large.remove("p0005")
    enroll(large, ["new"])
    assert (found("p0005"), found("new")) == (None, "new")


@pytest.mark.slow
def test_codes_are_made_again_when_the_vectors_version_changes(large, monkeypatch):
    space = biofuse.VectorSpace(length=40, version="2")
    monkeypatch.setattr(toys.Indexed, "vector_space", space)
    monkeypatch.setattr(toys.Indexed, "vector", lambda _, template: template[8:])
    with Gallery(large.path) as opened:
        assert opened.identify({"a": toys.sample("p2000", "a")}).person == "p2000"


@pytest.mark.slow
def test_a_template_with_no_vector_is_still_found(gallery, monkeypatch):
    odd = toys.vector("p2000", "a")
    monkeypatch.setattr(toys.Indexed, "vector", lambda _, t: t * (np.nan if t[0] == odd[0] else 1))
    enroll(gallery, toys.people(3000))
    assert gallery.identify({"a": toys.sample("p2000", "a")}).person == "p2000"


@pytest.mark.slow
def test_a_second_search_for_duplicates_looks_only_at_what_changed(large):
    enroll(large, ["p0001"], as_=again, number=1)
    first = large.duplicates()
    enroll(large, ["p0002", "new"], as_=again, number=1)
    second = large.duplicates()
    assert (first.searched, pairs(first)) == (3001, {("p0001", "p0001 again")})
    assert (second.searched, pairs(second) - pairs(first)) == (2, {("p0002", "p0002 again")})
    assert pairs(second) == pairs(large.duplicates(again=True))
    large.remove("p0001")
    assert pairs(large.duplicates()) == {("p0002", "p0002 again")}


@pytest.mark.slow
def test_a_search_that_was_stopped_goes_on_from_there(large, monkeypatch):
    monkeypatch.setattr(parameters, "BLOCK", 100)
    planted = toys.people(3000)[::300]
    enroll(large, planted, as_=again, number=1)

    def stop(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        large.duplicates(watch=stop)
    with Gallery(large.path) as opened:
        rest = opened.duplicates()
    assert 0 < rest.searched < 1500
    assert pairs(rest) == {(name, again(name)) for name in planted}


@pytest.mark.slow
def test_swapped_fingers_are_found_through_the_index(gallery):
    enroll(gallery, toys.people(2000), HAND)
    turned = zip(HAND, HAND[1:] + HAND[:1], strict=True)
    gallery.enroll({"swapped": {a: toys.sample("p0100", b) for a, b in turned}}, check=False)
    assert pairs(gallery.duplicates()) == {("p0100", "swapped")}


@pytest.mark.slow
def test_a_record_with_one_finger_is_found_from_a_later_one_with_many(gallery):
    traits = [f"{hand}_{finger}" for hand in ("left", "right") for finger in FINGERS]
    enroll(gallery, ["early"], traits[:1])
    enroll(gallery, toys.people(300), traits)
    enroll(gallery, ["early"], traits, as_=again, number=1)
    assert pairs(gallery.duplicates()) == {("early", "early again")}


@pytest.mark.slow
def test_only_those_who_are_like_someone_get_a_search_of_their_own(gallery, monkeypatch):
    enroll(gallery, toys.people(1000), HAND)
    enroll(gallery, ["p0100"], HAND, as_=again, number=1)
    searches = []
    monkeypatch.setattr(duplicates, "find_all", lambda *a: searches.append(a) or find_all(*a))
    found = gallery.duplicates()
    assert (found.searched, pairs(found)) == (1001, {("p0100", "p0100 again")})
    assert len(searches) < 200


@pytest.mark.slow
@pytest.mark.parametrize("factor", [0, np.nan])
def test_a_duplicate_with_no_vector_is_still_found(gallery, monkeypatch, factor):
    odd = toys.vector("p0100", "a", 1)
    monkeypatch.setattr(toys.Indexed, "vector", lambda _, t: t * (factor if t[0] == odd[0] else 1))
    enroll(gallery, toys.people(600))
    enroll(gallery, ["p0100"], as_=again, number=1)
    assert pairs(gallery.duplicates()) == {("p0100", "p0100 again")}


def test_the_check_of_a_plugin_names_a_vector_that_does_not_fit(tmp_path, monkeypatch):
    folder = toys.write(tmp_path, toys.people(4), samples=(0, 1))
    assert biofuse.check_matcher("indexed", folder).failures == []
    monkeypatch.setattr(toys.Indexed, "vector", lambda _, template: template[1:])
    assert "48 finite numbers" in biofuse.check_matcher("indexed", folder).failures[0]


@pytest.mark.parametrize(
    ("count", "words", "chosen"),
    [(0, 16, 100), (5, 3, 192), (512, 1, 17), (4096, 16, 384), (9001, 32, MOST_BITS)],
)
def test_the_compiled_pass_finds_exactly_the_codes_within_a_radius(count, words, chosen):
    rng = np.random.default_rng(count)
    bits, probes = rng.random((count, 64 * words)) < 0.5, rng.normal(size=(5, 64 * words))
    probes[1] = np.abs(probes[1])
    bits[:1], bits[1:2], bits[2:3], bits[3:4] = probes[0] > 0, probes[0] < 0, True, False
    codes = Codes.of(np.packbits(bits).tobytes(), 8 * words)
    queries, _ = strongest(probes.astype(np.float32), chosen)
    assert np.count_nonzero(queries, axis=1).tolist() == [chosen] * 5
    distances = (chosen - queries.astype(int) @ (2 * bits.T - 1)) // 2
    live, (ids, people) = np.arange(count) % 7 < 6, rng.integers(1, 2**40, (2, count))
    for radii in ([chosen // 2] * 5, [0, 0, 3, chosen // 3, chosen], [MOST_BITS] * 5):
        rows, at = np.nonzero(live & (distances <= np.array(radii)[:, None]))
        expected = np.column_stack([rows, ids[at], people[at], distances[rows, at]])
        for first in (count, 70):
            found = codes.near(queries, np.array(radii), live[:first], ids[:first], people[:first])
            assert np.array_equal(found, expected[at < first])


def test_a_mate_among_the_reference_codes_hardly_moves_the_impostors_distances():
    rng = np.random.default_rng(0)
    bits, probe = rng.random((300, 1024)) < 0.5, rng.normal(size=(1, 1024))
    bits[7] = probe > 0
    queries, _ = strongest(probe, 400)
    impostors = (400 - queries.astype(int) @ (2 * np.delete(bits, 7, 0).T - 1)) / 2
    (mean,), (spread,) = Codes.of(np.packbits(bits).tobytes(), 128).usual_distances(queries)
    assert mean == pytest.approx(impostors.mean(), abs=0.2)
    assert spread == pytest.approx(impostors.std(), rel=0.02)


def test_a_probe_whose_values_are_all_of_one_size_is_still_compared():
    values = np.array([[1, -1, 1, 1, -1, 1], [0, 0, 0, 0, 0, 0], [3, -4, 0.1, 0, 0, 0]], np.float32)
    signs, cosines = strongest(values, 2)
    assert signs.tolist() == [[1, -1, 0, 0, 0, 0], [0] * 6, [1, -1, 0, 0, 0, 0]]
    assert cosines == pytest.approx([3**-0.5, 0, 0.99], abs=0.001)


def test_each_query_keeps_its_nearest_codes_and_every_template_that_has_none():
    rng = np.random.default_rng(0)
    queries, distances = rng.integers(0, 30, 200), rng.integers(-1, 6, 200)
    hits = Hits(queries, rng.permutation(200), np.zeros(200, int), distances)
    expected = []
    for query in range(30):
        own = sorted(zip(distances[queries == query], hits.ids[queries == query], strict=True))
        expected += [id_ for _, id_ in own[: 5 + sum(distance < 0 for distance, _ in own)]]
    assert sorted(hits.nearest(5).ids) == sorted(expected)


def test_a_short_code_is_listed_in_a_large_gallery(gallery, monkeypatch):
    space = biofuse.VectorSpace(length=toys.DIMENSIONS, whitened=True)
    monkeypatch.setattr(toys.Indexed, "vector_space", space)
    # As among a million, only the least share of the bits is read.
    monkeypatch.setattr("biofuse.index.parameters.BITS_ALWAYS_READ", 0)
    enroll(gallery, names := toys.people(1000))
    answers = [gallery.identify({"a": toys.sample(name, "a")}) for name in names[:5]]
    assert [answer.person for answer in answers] == names[:5]
    assert max(answer.penetration for answer in answers) < 0.2


@pytest.mark.parametrize(("cost", "is_scanned"), [(4e-6, True), (20e-6, False)])
def test_scores_in_bulk_are_scanned_until_reading_a_list_is_quicker(gallery, cost, is_scanned):
    space = biofuse.VectorSpace(length=toys.DIMENSIONS, mate_mean=10, mate_spread=1)
    own = {"name": "bulkindexed", "cost": cost, "vector_space": space}
    biofuse.register(type("BulkIndexed", (toys.Graded,), own))
    people = {name: toys.sample(name, number=0) for name in toys.people(1000)}
    gallery.enroll(people, matchers=["bulkindexed"], check=False)
    answer = gallery.identify(toys.sample("p0007"))
    assert (answer.person, answer.penetration == 1) == ("p0007", is_scanned)
