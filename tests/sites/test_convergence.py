"""Whatever the sites do, and in whatever order they sync, they end in one state.

`BIOFUSE_SEEDS=500 pytest tests/sites/test_convergence.py` tries so many random histories.
"""

import itertools
import os
import random
import secrets
from contextlib import suppress

import pytest

import biofuse
from biofuse.storage import people, times, uids
from tests import toys
from tests.sites.registries import enroll, found, holds, shared

SEEDS = range(int(os.environ.get("BIOFUSE_SEEDS", 6)))


def settle(sites, rng):
    pairs = list(itertools.permutations(sites, 2))
    for _ in range(3):
        rng.shuffle(pairs)
        for one, other in pairs:
            one.sync(other.path)


def living(gallery):
    """Each record's name by uid. A merged record has those of everyone in it."""
    records = gallery.records.page(limit=None)
    with gallery._state.store.reading() as db:
        return {
            uid: one.name
            for one in records
            for uid, _, erased in uids.of_person(db, one.id)
            if not erased
        }


def holdings(gallery):
    """Of each record: its name, its uids, and the keys of its samples."""
    records = gallery.records.page(limit=None)
    with gallery._state.store.reading() as db:
        return [
            (
                one.name,
                {uid for uid, _, erased in uids.of_person(db, one.id) if not erased},
                {sample.key for sample in people.samples_of(db, one.id)},
            )
            for one in records
        ]


def losers(before, after):
    """The names of the records that are gone, or that have lost a sample."""
    return {
        name
        for name, own, samples in before
        for heirs in [[kept for _, others, kept in after if own & others]]
        if not heirs or samples - set().union(*heirs)
    }


class History:
    """What users do at random, and whom they have erased by it."""

    def __init__(self, sites, folder, rng):
        self.sites, self.folder, self.rng = sites, folder, rng
        #: By uid, the step at which each person was enrolled.
        self.origins = {}
        self.erased = set()
        #: Those whose only record a restore gave up, after naming them.
        self.given_up = set()
        self.deliveries, self.marks, self.backups = [], {}, {one: [] for one in sites}

    def act(self, here, step):
        every = list(here.records.page(limit=None))
        self.here, self.step, self.chosen = here, step, self.rng.sample(every, min(len(every), 2))
        weights = {
            self.enroll: 15,
            self.correct: 8,
            self.rename: 4,
            self.merge: 8,
            self.remove_sample: 10,
            self.retake: 6,
            self.erase: 6,
            self.deliver: 7,
            self.receive: 8,
            self.sync: 14,
            self.back_up: 7,
            self.restore: 7,
            self.reextract: 3,
            self.drop: 3,
        }
        (action,) = self.rng.choices(list(weights), list(weights.values()))
        (action if len(every) > 1 else self.enroll)()

    def enroll(self):
        name = f"<person {self.step}>"
        fields = {name: {"born": f"<born {self.step}>"}}
        id_ = enroll(self.here, name, check=False, fields=fields, keep_images=True)
        self.origins[self.here.records.show(id_).uid] = self.step

    def correct(self):
        title, value = self.rng.choice(["born", "Born", "town"]), f"value {self.step}"
        self.here.records.update(self.chosen[0].id, changes={title: self.rng.choice([None, value])})

    def rename(self):
        self.here.records.rename(self.chosen[0].id, f"renamed {self.step}")

    def merge(self):
        self.here.records.merge(*(one.id for one in self.chosen))

    def remove_sample(self):
        if len(samples := self.chosen[0].samples) > 1:
            self.here.records.remove(self.chosen[0].id, sample=self.rng.choice(samples).id)

    def retake(self):
        record = self.chosen[0]
        enroll(self.here, record.id, "retake", "a", self.step, check=False, keep_images=True)
        for old in record.samples[:2]:
            self.here.records.remove(record.id, sample=old.id)

    def erase(self):
        before = living(self.here)
        self.here.remove(self.chosen[0].id)
        gone = before.keys() - living(self.here).keys()
        assert self.chosen[0].uid in gone
        self.erased |= gone

    def deliver(self):
        self.deliveries.append(path := self.folder / f"{self.step}.changes")
        since = self.marks.get(self.here)
        self.marks[self.here] = self.here.changes(path, since=since, plain=True).mark

    def receive(self):
        if self.deliveries:
            self.bring_in(self.rng.choice(self.deliveries))

    def sync(self):
        self.bring_in(self.rng.choice([one for one in self.sites if one is not self.here]).path)

    def bring_in(self, path):
        before, held, plans = living(self.here), holdings(self.here), []
        self.here.sync(path, confirm=plans.append)
        assert before.keys() - living(self.here).keys() <= self.erased
        named = {*plans[0].erased_people, *plans[0].losing_samples}
        assert losers(held, holdings(self.here)) <= named

    def back_up(self):
        self.backups[self.here].append(path := self.folder / f"{self.step}.backup")
        self.here.backup(path)

    def restore(self):
        if not self.backups[self.here]:
            return
        before, held = living(self.here), holdings(self.here)
        report = biofuse.restore(self.here.path, self.rng.choice(self.backups[self.here]))
        self.marks.pop(self.here, None)
        assert losers(held, holdings(self.here)) <= {*report.lost_people, *report.losing_samples}
        lost = before.keys() - living(self.here).keys()
        elsewhere = set().union(*map(living, self.sites))
        self.given_up |= lost - elsewhere

    def reextract(self):
        # It is refused where nobody has a sample.
        if any(one.samples for one in self.here.records.page(limit=None)):
            self.here.reextract(matchers=[self.rng.choice(["toy", "graded"])])

    def drop(self):
        with suppress(biofuse.InputError):
            name = self.rng.choice(["toy", "graded", "a/toy"])
            self.here.drop(name, with_samples=self.rng.random() < 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_random_histories_converge_and_only_the_erased_are_missing(
    site, tmp_path, monkeypatch, seed
):
    rng = random.Random(seed)
    monkeypatch.setattr(secrets, "token_bytes", random.Random(-seed).randbytes)
    sites = [site(f"site{n}") for n in range(2 + seed % 3)]
    clocks, now = [rng.randrange(-(10**8), 10**8) for _ in sites], times.now
    history = History(sites, tmp_path, rng)
    for step in range(70):
        at = rng.randrange(len(sites))
        monkeypatch.setattr(times, "now", lambda at=at: now() + clocks[at])
        history.act(sites[at], step)
    settle(sites, rng)
    state = shared(sites[0])
    for one in sites:
        assert shared(one) == state
        missing = history.origins.keys() - living(one).keys()
        assert missing - history.given_up == history.erased - history.given_up
        assert missing >= history.erased
        waiting = {entry.person_id for entry in one.review.pending() if entry.cause == "no_samples"}
        assert waiting == {own.id for own in one.records.page(limit=None) if not own.samples}
        assert one.audit.verify().intact
        for step in (history.origins[uid] for uid in history.erased):
            name = f"<person {step}>"
            traces = name.encode(), f"<born {step}>".encode(), toys.vector(name, "a").tobytes()
            assert not any(holds(one, trace) for trace in traces)
            assert found(one, name) is None
    # An old delivery may hold what a restore or a merge gave up. Once that is in, it tells nothing.
    for delivery in history.deliveries:
        rng.choice(sites).sync(delivery)
    settle(sites, rng)
    state = shared(sites[0])
    for one in sites:
        for delivery in history.deliveries:
            one.sync(delivery)
        assert shared(one) == state
        assert not history.erased & living(one).keys()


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
