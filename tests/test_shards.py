"""One gallery's index on three workers."""

import os
import signal

import pytest

from biofuse import BiofuseError, Gallery, Options, cluster
from tests import toys
from tests.clusters import started

pytestmark = pytest.mark.slow


def enroll(gallery, names, matcher="screened"):
    gallery.enroll({name: toys.sample(name, number=0) for name in names}, matchers=[matcher])


def answers(gallery):
    return [
        gallery.identify(toys.sample(name), options).as_dict()
        | {"seconds": 0, "stages": 0, "time": 0}
        for name in ("p0001", "p0450", "p0899", "new", "stranger")
        for options in (Options(), Options(method="exhaustive"))
    ]


def sketches_held(dask_worker):
    parts = [getattr(value, "content", None) for value in dask_worker.data.values()]
    parts = [part for part in parts if type(part).__name__ == "Part"]
    return sum(len(part.ids) for part in parts if part._pack.__module__.endswith("screen"))


def die_at_the_next_screen():
    toys.VectorScreen.values = lambda *_: os.kill(os.getpid(), signal.SIGKILL)


def test_workers_share_the_index_and_may_be_lost(gallery, tmp_path, monkeypatch):
    enroll(gallery, toys.people(900))
    with (
        started(tmp_path, workers=3) as (client, processes),
        Gallery(gallery.path, scheduler=client.scheduler.address) as spread,
    ):
        local = answers(gallery)
        assert [one["person"] for one in local[::2]] == ["p0001", "p0450", "p0899", None, None]
        assert answers(spread) == local
        held = client.run(sketches_held)
        assert sum(held.values()) == 900
        assert all(270 <= count <= 330 for count in held.values())

        # A change sends one small segment, and a removal none.
        sent, place = [], cluster.Cluster.place
        monkeypatch.setattr(
            cluster.Cluster, "place", lambda *a: sent.append(len(a[1].ids)) or place(*a)
        )
        gallery.remove("p0450")
        enroll(gallery, ["new"])
        local = answers(gallery)
        assert [one["person"] for one in local[::2]] == ["p0001", None, "p0899", "new", None]
        assert answers(spread) == local
        assert sent == [1, 1]

        client.run(die_at_the_next_screen, workers=[min(held)])
        assert answers(spread) == local
        assert sum(process.wait(5) if process.poll() else 0 for process in processes) == -9
        assert all(410 <= count <= 490 for count in client.run(sketches_held).values())

        client.run(die_at_the_next_screen)
        failed = spread.identify(toys.sample("stranger"))
        assert (failed.decision, "could not be searched" in failed.reason) == ("failed", True)
        failed = spread.identify(toys.sample("stranger"))
        assert (failed.decision, "no worker" in failed.reason) == ("failed", True)

        monkeypatch.setattr(cluster, "_WORKER_SECONDS", 0.5)
        with pytest.raises(BiofuseError, match="no worker"):
            enroll(spread, ["late"])


def test_vectors_on_workers_give_the_answers_and_pairs_of_one_machine(gallery, tmp_path):
    enroll(gallery, toys.people(1200), "indexed")
    gallery.enroll({"twin": toys.sample("p0450", number=2)}, check=False)
    with (
        started(tmp_path, workers=2) as (client, _),
        Gallery(gallery.path, scheduler=client.scheduler.address) as spread,
    ):
        assert answers(spread) == answers(gallery)
        pairs = spread.duplicates(again=True)
        assert ("p0450", "twin") in [(pair.first, pair.second) for pair in pairs]
        assert pairs == gallery.duplicates(again=True)
