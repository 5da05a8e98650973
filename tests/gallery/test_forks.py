"""Each case runs in a process of its own, in which nothing has started yet."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")]

PRELUDE = """
import multiprocessing, os, signal, sys, threading, warnings
import biofuse
warnings.simplefilter("ignore", DeprecationWarning)
prints, path = sys.argv[1:]
probe = f"{prints}/probes/ben/left_index.png"

def forked(call):
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            print(call(), flush=True)
        except biofuse.BiofuseError as error:
            print("spawn" if "spawn" in str(error) else error, flush=True)
        gallery.close()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0

def identify(_=None):
    return biofuse.Gallery(path).identify(probe).person
"""


def printed(script, fixtures, tmp_path):
    command = [sys.executable, "-c", PRELUDE + dedent(script), fixtures / "prints", tmp_path / "g"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_a_fork_works_before_the_matchers_start_and_is_refused_after(fixtures, tmp_path):
    script = """
    gallery = biofuse.Gallery(path, create=True)
    assert gallery.count() == 0
    forked(lambda: gallery.enroll({"ben": probe}) and gallery.identify(probe).person)
    print(gallery.identify(probe).person, flush=True)
    forked(lambda: biofuse.Gallery(path).people())
    forked(lambda: gallery.identify(probe))
    forked(lambda: gallery.remove("ben"))
    forked(identify)
    forked(lambda: biofuse.Gallery(path + "2", create=True).enroll(f"{prints}/enroll"))
    forked(lambda: biofuse.assess_quality(probe))
    forked(lambda: biofuse.compare(probe, probe))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        error = pool.apply_async(identify, error_callback=lambda e: print(str(e).count("spawn")))
        error.wait(60)
    print(identify())
    """
    expected = ["ben", "ben", "['ben']", *["spawn"] * 6, "1", "ben"]
    assert printed(script, fixtures, tmp_path) == expected


def test_a_fork_during_another_threads_transaction(fixtures, tmp_path):
    script = """
    gallery = biofuse.Gallery(path, create=True)
    store, inside, done = gallery._state.store, threading.Event(), threading.Event()
    def write():
        with store.recording() as db:
            biofuse.storage.audit.record(db, "backup", "kept")
            inside.set()
            done.wait()
    (thread := threading.Thread(target=write)).start()
    inside.wait()
    forked(gallery.people)
    done.set()
    thread.join()
    print([entry.result for entry in gallery.audit.entries()])
    """
    assert printed(script, fixtures, tmp_path) == ["spawn", "['kept']"]
