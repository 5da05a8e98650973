"""Segments, tombstones, the change log and the bounded cache, with toy-sized segments."""

import hashlib
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from biofuse import Gallery, Options
from biofuse.index import parameters as index_parameters
from biofuse.index import screen
from biofuse.storage import parameters as storage_parameters
from tests import toys


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    monkeypatch.setattr(storage_parameters, "SEGMENT_TEMPLATES", 16)
    monkeypatch.setattr(index_parameters, "ALWAYS_FITTED_BELOW", 0)


def enroll(gallery, names, traits=("a",), matcher="screened"):
    samples = {name: {t: toys.sample(name, t, 0) for t in traits} for name in names}
    return gallery.enroll(samples, matchers=[matcher], check=False)


def answer(gallery, name, traits=("a",), **options):
    found = gallery.identify({t: toys.sample(name, t) for t in traits}, Options(**options))
    return found.as_dict() | {"seconds": None, "stages": None, "time": None}


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "changes_kept"), [(0, 1000), (1, 1000), (2, 5)])
def test_an_index_that_follows_changes_answers_like_one_just_loaded(
    gallery, monkeypatch, seed, changes_kept
):
    monkeypatch.setattr(storage_parameters, "CHANGES_KEPT", changes_kept)
    rng, everyone = np.random.default_rng(seed), toys.people(150)
    enrolled = set(everyone[:80])
    enroll(gallery, everyone[:80])
    with Gallery(gallery.path) as other:
        for _ in range(15):
            writer = (gallery, other)[rng.integers(2)]
            start = rng.integers(150)
            names = everyone[start : start + rng.choice([1, 3, 25])]
            if rng.random() < 0.5:
                enroll(writer, names)
                enrolled |= set(names)
            else:
                writer.remove(*names)
                enrolled -= set(names)
            with Gallery(gallery.path) as fresh:
                for name in (names[0], rng.choice(everyone)):
                    for options in ({}, {"method": "exhaustive", "top": 150}):
                        followed = answer(gallery, name, **options)
                        assert followed == answer(fresh, name, **options)
                        assert followed["person"] == (name if name in enrolled else None)
            assert {one["person"] for one in followed["candidates"]} == enrolled


def test_a_short_run_keeps_few_segments_and_answers_alike(gallery, monkeypatch):
    enroll(gallery, toys.people(200))
    gallery.remove("p0150")
    names = ("p0001", "p0150", "p0151", "stranger")
    expected = [answer(gallery, name) for name in names]
    assert [one["person"] for one in expected] == ["p0001", None, "p0151", None]
    monkeypatch.setattr("biofuse.index.shards.is_short_run", lambda: True)
    monkeypatch.setattr(index_parameters, "TEMPLATES_KEPT_IN_SHORT_RUN", 100)
    with Gallery(gallery.path) as short:
        assert [answer(short, name) for name in names] == expected
        snapshot = short._state.snapshot()
        kept = [
            screen._SKETCHES in s.held for s in snapshot.members(snapshot.modalities[0]).segments
        ]
        assert sum(kept) == 2 < len(kept)


def test_one_write_packs_few_sketches_and_fits_nothing(gallery, monkeypatch, calls):
    enroll(gallery, toys.people(300))
    assert answer(gallery, "p0001")["person"] == "p0001"
    before = query(gallery.path, "SELECT id, slots FROM segments"), gallery.info().modalities[0]
    packed, pack = [], toys.VectorScreen.pack
    monkeypatch.setattr(toys.VectorScreen, "pack", lambda s, x: packed.append(len(x)) or pack(s, x))
    monkeypatch.setattr("biofuse.index.update.fit", None)
    calls.clear()
    enroll(gallery, ["new"])
    gallery.remove("p0100")
    assert calls["score"] == 0
    assert [answer(gallery, name)["person"] for name in ("new", "p0100")] == ["new", None]
    # Beside the reference sample, which in so small a gallery is everyone.
    assert sum(count for count in packed if count < 300) <= 16
    assert len(set(before[0]) - set(query(gallery.path, "SELECT id, slots FROM segments"))) == 1


def test_the_models_are_fitted_again_once_the_gallery_has_grown(gallery):
    enroll(gallery, toys.people(200))
    pairs = [gallery.info().modalities[0].impostor_pairs]
    for names in (toys.people(20, first=200), toys.people(20, first=220)):
        enroll(gallery, names)
        pairs.append(gallery.info().modalities[0].impostor_pairs)
    assert pairs[0] == pairs[1] != pairs[2]


@pytest.mark.slow
def test_erasure_leaves_no_byte_and_does_not_rewrite_the_file(gallery):
    rng = np.random.default_rng(0)
    names = [f"{rng.bytes(rng.integers(4, 30)).hex()}-name" for _ in range(600)]
    for start in range(0, 600, 150):
        enroll(gallery, names[start : start + 150])
    gone = []
    for count in (1, 1, 40, 200, 1):
        before, new = gallery.path.read_bytes(), rng.choice(names, count, replace=False).tolist()
        names = [name for name in names if name not in new]
        gone += gallery.remove(*new)
        after = gallery.path.read_bytes()
        if len(gone) <= 2:
            changed = np.frombuffer(before, "u1") != np.frombuffer(after, "u1")[: len(before)]
            assert changed.mean() < 0.01
        for name in gone:
            vector, file = toys.vector(name, "a").tobytes(), toys.sample(name, "a", 0).data
            traces = (name.encode(), vector[:16], vector[-16:], hashlib.sha256(file).digest())
            assert not any(trace in after for trace in traces)
    assert toys.vector(names[0], "a").tobytes() in after
    assert [file.name for file in gallery.path.parent.iterdir()] == [gallery.path.name]


@pytest.mark.slow
def test_the_space_of_the_erased_is_used_again(gallery):
    enroll(gallery, toys.people(200))
    size = gallery.path.stat().st_size
    for turn in range(1, 6):
        gallery.remove(*toys.people(200, first=200 * turn - 200))
        enroll(gallery, toys.people(200, first=200 * turn))
    assert gallery.path.stat().st_size < 1.5 * size


def test_only_so_many_templates_stay_loaded(gallery, monkeypatch, calls):
    monkeypatch.setattr(index_parameters, "MOST_LOADED", 20)
    enroll(gallery, toys.people(200))

    def loads(name):
        calls.clear()
        assert answer(gallery, name)["person"] == name
        return calls["load"]

    loads("p0000")
    cached = loads("p0000")
    for name in toys.people(30, first=100):
        loads(name)
    assert loads("p0000") > cached == 1


@pytest.mark.slow
@pytest.mark.parametrize("traits", ["a", "ab"])
def test_listing_only_the_best_screened_decides_like_listing_everyone(gallery, monkeypatch, traits):
    enroll(gallery, toys.people(500), traits)
    probes = toys.people(40, first=480)
    everyone = [answer(gallery, name, traits) for name in probes]
    monkeypatch.setattr(index_parameters, "LISTED", 8)
    listed = [answer(gallery, name, traits) for name in probes]
    assert [one["person"] for one in everyone] == probes[:20] + 20 * [None]
    for key in ("person", "cause", "scores_possible"):
        assert [one[key] for one in listed] == [one[key] for one in everyone]
    for key in ("stranger_chance", "posterior"):
        assert [a[key] for a in listed[:20]] == pytest.approx([a[key] for a in everyone[:20]], 0.01)


def test_a_conflict_is_found_among_the_listed(gallery, monkeypatch):
    enroll(gallery, toys.people(300), "ab")
    monkeypatch.setattr(index_parameters, "LISTED", 8)
    mixed = gallery.identify({"a": toys.sample("p0001", "a"), "b": toys.sample("p0200", "b")})
    assert mixed.cause == "conflict"
    assert {one.person for one in mixed.candidates[:2]} == {"p0001", "p0200"}


def test_a_batch_and_duplicates_find_everyone_among_the_listed(gallery, monkeypatch, tmp_path):
    enroll(gallery, toys.people(200))
    gallery.enroll({"twin": {"a": toys.sample("p0007", "a", 5, noise=0.1)}})
    monkeypatch.setattr(index_parameters, "LISTED", 8)
    names = toys.people(40, first=180)
    answers = gallery.identify_all(toys.write(tmp_path / "probes", names, "a", samples=[1]))
    assert [one.person for one in answers] == names[:20] + 20 * [None]
    assert [(pair.first, pair.second) for pair in gallery.duplicates()] == [("p0007", "twin")]


def test_pivot_scores_wait_for_the_first_method_that_reads_them(gallery, monkeypatch, calls):
    monkeypatch.setattr(index_parameters, "FEWEST_SAMPLED", 100)
    enroll(gallery, toys.people(800))
    ((scored,),) = query(gallery.path, "SELECT count(*) FROM vectors")
    assert scored < 200
    for most in (800 * 16, 800):
        calls.clear()
        with Gallery(gallery.path) as fresh:
            found = answer(fresh, "p0500", method="pi-phi-nbs-nbf")
        assert (found["person"], found["warnings"]) == ("p0500", ())
        assert calls["score"] < most
        assert query(gallery.path, "SELECT count(*) FROM vectors") == [(800,)]


@pytest.mark.slow
def test_format_1_answers_alike_before_and_after_it_is_packed_into_segments(fixtures, tmp_path):
    def candidates():
        with Gallery(path) as gallery:
            probe = {"right_index": fixtures / "prints/probes/ada/right_index.png"}
            found = gallery.identify(probe, Options(penetration=0.2, top=1))
            return found.person, found.candidates[0].scores, found.warnings, found.screened > 0

    path = shutil.copy(fixtures / "gallery-format-1.db", tmp_path)
    before = candidates()
    with Gallery(path) as gallery:
        gallery.remove("cy")
    assert len(query(path, "SELECT id FROM segments")) == 3
    assert candidates() == before
    assert before[0] == "ada"
