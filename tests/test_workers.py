"""How many threads compute, and how many networks they keep."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import biofuse
from biofuse import workers


@pytest.mark.slow
@pytest.mark.parametrize(("setting", "count"), [("3", 3), ("", 1), ("many", 1)])
def test_the_setting_comes_before_a_containers_quota(setting, count):
    # loky reads the quota from these files, as cgroup v2 writes it.
    code = """if True:
        import builtins, io, os
        quota, exists, opening = "/sys/fs/cgroup/cpu.max", os.path.exists, open
        os.path.exists = lambda path: path == quota or exists(path)
        builtins.open = lambda path, *rest, **named: (
            io.StringIO("100000 100000") if path == quota else opening(path, *rest, **named)
        )
        import biofuse
        print(biofuse.thread_count())
    """
    own = os.environ | {"BIOFUSE_THREADS": setting}
    done = subprocess.run([sys.executable, "-c", code], env=own, capture_output=True, text=True)
    assert (done.stdout, "is ignored" in done.stderr) == (f"{count}\n", setting == "many")


def test_many_threads_share_few_instances_and_never_one_at_once(monkeypatch):
    monkeypatch.setattr(workers, "CORES", 2)
    pool, pair = biofuse.InstancePool(threading.Lock), threading.Barrier(2)

    def use(_):
        with pool.one() as lock:
            assert lock.acquire(blocking=False)
            pair.wait(30)
            lock.release()
            return id(lock)

    with ThreadPoolExecutor(16) as threads:
        assert len(set(threads.map(use, range(64)))) == 2


def test_work_is_shared_out_only_to_idle_cores(monkeypatch):
    monkeypatch.setattr(workers, "CORES", 2)
    helpers, submit, done = [], workers.POOL.submit, []
    monkeypatch.setattr(workers.POOL, "submit", lambda task: helpers.append(task) or submit(task))
    with workers.keeping_a_core_busy():
        with ThreadPoolExecutor(1) as other_thread:
            other_thread.submit(workers.share_out, done.append, 4).result()
        assert (done, len(helpers)) == ([0, 1, 2, 3], 0)
        workers.share_out(done.append, 4)
    assert (len(done), len(helpers)) == (8, 1)
