"""Whatever the sites do, and in whatever order they sync, they end in one state."""

import itertools
import random
import secrets

import pytest

from biofuse.storage import times
from tests import toys
from tests.sites.registries import enroll, found, holds, shared


def settle(sites, rng):
    pairs = list(itertools.permutations(sites, 2))
    for _ in range(3):
        rng.shuffle(pairs)
        for one, other in pairs:
            one.sync(other.path)


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 10, 30])
def test_random_histories_converge_and_the_erased_stay_erased(site, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(secrets, "token_bytes", random.Random(-seed).randbytes)
    sites = [site(f"site{n}") for n in range(3 + seed % 3)]
    clocks, now = [rng.randrange(-(10**8), 10**8) for _ in sites], times.now
    origins, erased, deliveries, marks = {}, set(), [], {}
    for step in range(70):
        at = rng.randrange(len(sites))
        monkeypatch.setattr(times, "now", lambda at=at: now() + clocks[at])
        here, action = sites[at], rng.random()
        records = rng.sample(every := list(here.records.page(limit=None)), min(len(every), 2))
        if action < 0.2 or len(records) < 2:
            name = f"<person {step}>"
            id_ = enroll(here, name, check=False, fields={name: {"born": f"<born {step}>"}})
            origins[here.records.show(id_).uid] = step
        elif action < 0.35:
            changes = {rng.choice(["born", "Born", "town"]): rng.choice([None, f"value {step}"])}
            here.records.update(records[0].id, changes=changes)
        elif action < 0.42:
            here.records.rename(records[0].id, f"renamed {step}")
        elif action < 0.52:
            here.records.merge(records[0].id, records[1].id)
        elif action < 0.57 and len(records[0].samples) > 1:
            here.records.remove(records[0].id, sample=rng.choice(records[0].samples).id)
        elif action < 0.63:
            erased.add(records[0].uid)
            here.remove(records[0].id)
        elif action < 0.73:
            deliveries.append(tmp_path / f"{step}.changes")
            marks[at] = here.changes(deliveries[-1], since=marks.get(at), plain=True).mark
        elif action < 0.85 and deliveries:
            here.sync(rng.choice(deliveries))
        else:
            here.sync(rng.choice([one for one in sites if one is not here]).path)
    for delivery in deliveries:
        rng.choice(sites).sync(delivery)
    settle(sites, rng)
    state = shared(sites[0])
    for one in sites:
        for delivery in deliveries:
            one.sync(delivery)
        assert shared(one) == state
        assert not erased & state.keys()
        assert one.audit.verify().intact
        for step in (origins[uid] for uid in erased):
            name = f"<person {step}>"
            traces = name.encode(), f"<born {step}>".encode(), toys.vector(name, "a").tobytes()
            assert not any(holds(one, trace) for trace in traces)
            assert found(one, name) is None
    assert state


@pytest.fixture
def pair(site):
    north, south = site("north"), site("south")
    enroll(north, "ann", fields={"ann": {"born": "1980"}})
    enroll(north, "anna", "ann", number=1, fields={"anna": {"town": "Oslo"}})
    south.sync(north.path)
    return north, south


def test_a_pair_that_is_merged_in_opposite_directions_is_one_record(pair):
    north, south = pair
    north.records.merge("ann", "anna")
    south.records.merge("anna", "ann")
    settle(pair, random.Random(0))
    ((name, fields, samples),) = shared(north).values()
    assert shared(north) == shared(south)
    assert (name[:3], fields, len(samples)) == ("ann", {"born": "1980", "town": "Oslo"}, 4)


@pytest.mark.parametrize("erased", ["ann", "anna"])
def test_a_merge_that_meets_an_erasure_keeps_nothing_of_the_erased(pair, erased):
    north, south = pair
    north.records.merge("ann", "anna")
    south.remove(erased)
    settle(pair, random.Random(0))
    assert shared(north) == shared(south)
    template = toys.vector("ann", "a", int(erased == "anna")).tobytes()
    for one in pair:
        assert not holds(one, template)
        assert not holds(one, b"Oslo" if erased == "anna" else b'"1980"')
    assert "unmerged" in [entry.cause for entry in north.review.pending()]
