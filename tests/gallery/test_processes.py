"""Long runs of ready templates, which worker processes check and sketch."""

import os

import numpy as np
import pytest

from biofuse import Gallery, Sample, workers
from biofuse.enroll import parameters, processes
from biofuse.errors import MatcherError
from biofuse.storage import templates
from biofuse_fingerprint.learned import Fingerprint
from tests import toys

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def short_runs_count(monkeypatch):
    monkeypatch.setattr(workers, "CORES", 2)
    monkeypatch.setattr(parameters, "FEWEST_FOR_PROCESSES", 4)
    monkeypatch.setattr(parameters, "TASKS_A_BATCH", 3)


@pytest.fixture
def folder(tmp_path, fixtures):
    matcher, folder = Fingerprint(), tmp_path / "templates"
    folder.mkdir()
    for number, image in enumerate(sorted((fixtures / "prints/enroll").rglob("*.png"))):
        (folder / f"p{number}.cbor").write_bytes(matcher.dump(matcher.extract(Sample.read(image))))
    (folder / "cut.cbor").write_bytes((folder / "p0.cbor").read_bytes()[:40])
    return folder


def stored(path, folder):
    with Gallery(path, create=True) as gallery:
        result = gallery.enroll(folder, pattern="{person}.cbor", check=False)
        with gallery._state.store.reading() as db:
            ids = np.arange(1, result.added + 1)
            rows = templates.read(db, ids), templates.read_sketches(db, ids).cut()
        return gallery.people(), result.failures, *rows


def test_they_store_what_threads_do(tmp_path, folder, monkeypatch):
    with monkeypatch.context() as patch:
        # Only another process still has a matcher that works.
        patch.setattr(Fingerprint, "extract", None)
        names, failures, data, sketches = by_processes = stored(tmp_path / "a.db", folder)
    monkeypatch.setattr(workers, "CORES", 1)
    assert by_processes == stored(tmp_path / "b.db", folder)
    assert len(failures) == 1
    assert len(names) == len(data) == len(list(folder.iterdir())) - 1
    assert all(sketches)


def test_a_scripts_own_matcher_stays_in_its_process(gallery, tmp_path, calls):
    (folder := tmp_path / "toys").mkdir()
    for name in toys.people(8):
        (folder / f"{name}.png").write_bytes(toys.sample(name, "a").data)
    result = gallery.enroll(folder, pattern="{person}.png", matchers=["indexed"], check=False)
    assert result.added == calls["extract"] == 8


def test_a_worker_that_dies_is_reported_and_the_run_can_be_repeated(gallery, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(processes, "_call_each", lambda calls: os._exit(1))
        with pytest.raises(MatcherError, match="a worker process has died"):
            gallery.enroll(folder, pattern="{person}.cbor", check=False)
    assert gallery.enroll(folder, pattern="{person}.cbor", check=False).added
