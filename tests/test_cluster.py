"""On a real scheduler with two worker processes, started as the docs say."""

import json
import shutil
import sqlite3
import threading
import time
from contextlib import ExitStack, closing

import pytest
from PIL import Image

from biofuse import BiofuseError, Gallery
from biofuse.samples.synthetic import SyntheticFinger
from tests import toys
from tests.clusters import started

pytestmark = pytest.mark.slow

PATTERN = ["--pattern", "{person}_{sample}.png"]


@pytest.fixture(scope="module")
def prints(tmp_path_factory):
    """p00 is also enrolled as twin."""
    folder = tmp_path_factory.mktemp("prints")
    for name, seed, numbers in [*((f"p{n:02}", n, (0, 1)) for n in range(50)), ("twin", 0, (2,))]:
        finger = SyntheticFinger(seed)
        for sample, number in enumerate(numbers):
            Image.fromarray(finger.impression(number)).save(folder / f"{name}_{sample}.png")
    return folder


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster"), workers=2) as running:
        yield running


def both(cli, cluster, arguments):
    """What a command gives locally and on the cluster; `arguments` takes which."""
    results = [
        cli(*arguments("local")),
        cli(*arguments("remote"), "--scheduler", cluster[0].scheduler.address),
    ]
    assert results[0].exit_code == results[1].exit_code != 2, results[1].stderr
    return results


def templates(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(
            "SELECT data, scores FROM templates JOIN vectors ON template = id"
        ).fetchall()


def test_every_command_gives_the_local_results(cli, cluster, prints, tmp_path):
    both(
        cli,
        cluster,
        lambda w: ["enroll", tmp_path / f"{w}.db", prints, "--pattern", "{person}_0.png"],
    )
    assert templates(tmp_path / "local.db") == templates(tmp_path / "remote.db")
    gallery = tmp_path / "local.db"

    found = both(
        cli,
        cluster,
        lambda _: ["identify", gallery, prints, "--pattern", "{person}_1.png", "--json"],
    )
    local, remote = (
        [
            json.loads(line) | {"seconds": 0, "stages": 0, "time": 0}
            for line in r.stdout.splitlines()
        ]
        for r in found
    )
    assert local == remote
    assert len(local) == 50

    local, remote = both(cli, cluster, lambda _: ["duplicates", gallery])
    assert local.stdout == remote.stdout
    assert local.stdout.split()[:2] == ["p00", "twin"]

    few = tmp_path / "few"
    shutil.copytree(prints, few, ignore=shutil.ignore_patterns("p[2-4]*", "twin*"))
    options = [*PATTERN, "--splits", 2, "--cost", "fingerprint/fingerprint=1e-4"]
    both(cli, cluster, lambda w: ["evaluate", few, *options, "--out", tmp_path / w])
    local, remote = (
        json.loads((tmp_path / w / "results.json").read_text()) for w in ("local", "remote")
    )
    assert (local["methods"], local["pivot_draws"]) == (remote["methods"], remote["pivot_draws"])


def test_a_worker_may_be_killed_midway(cli, cluster, prints, tmp_path):
    client, workers = cluster
    cli("enroll", tmp_path / "local.db", prints, *PATTERN)

    def kill_when_busy():
        for _ in range(3000):
            if all(len(tasks) for tasks in client.processing().values()):
                return workers[0].kill()
            time.sleep(0.01)
        return None

    killer = threading.Thread(target=kill_when_busy)
    killer.start()
    result = cli(
        "enroll", tmp_path / "remote.db", prints, *PATTERN, "--scheduler", client.scheduler.address
    )
    assert workers[0].poll() is not None
    killer.join()
    assert result.exit_code == 0
    assert templates(tmp_path / "local.db") == templates(tmp_path / "remote.db")


def test_a_gallery_is_not_ready_until_its_scheduler_is_back(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("biofuse.cluster._CONNECT_SECONDS", 2)
    folder = tmp_path_factory.mktemp
    with ExitStack() as stack:
        with started(folder("first"), workers=1) as (client, _):
            address = client.scheduler.address
            gallery = stack.enter_context(
                Gallery(folder("gallery") / "g.db", create=True, scheduler=address)
            )
            people = {name: toys.sample(name, number=0) for name in toys.people(30)}
            gallery.enroll(people, matchers=["graded"], check=False)
            assert gallery.identify(toys.sample("p0001"))
        with pytest.raises(BiofuseError):
            gallery.check_ready()
        with started(folder("second"), workers=1, port=address.rpartition(":")[2]):
            gallery.check_ready()
            assert gallery.identify(toys.sample("p0002")).person == "p0002"
