"""What keeps a new process's first answer quick."""

import gc
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jpype
import numba
import pytest

import biofuse
from biofuse import Sample
from biofuse_fingerprint.java import jars, jvm
from biofuse_sourceafis.matcher import SourceAfis

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="uses XDG")]


def test_the_class_archive_is_made_once_and_never_changes_an_answer(fixtures, tmp_path):
    environment = os.environ | {
        "XDG_CACHE_HOME": str(tmp_path),
        jars.FOLDER_VARIABLE: str(jars.classpath()[0].parent),
        "JAVA_TOOL_OPTIONS": "-XX:+PrintCommandLineFlags",
    }
    gallery = shutil.copy(fixtures / "gallery-format-1.db", tmp_path)
    probe = f"right_index={fixtures / 'prints/probes/ada/right_index.png'}"

    def identify(*more):
        command = [sys.executable, "-X", "importtime", "-m", "biofuse", "identify", gallery, probe]
        run = subprocess.run(
            [*command, "--json", *more], env=environment, capture_output=True, text=True
        )
        answer = json.loads(run.stdout)
        assert (run.returncode, answer["person"]) == (0, "ada")
        return answer["candidates"][0]["scores"], run.stderr

    first, _ = identify("--penetration", "20")
    (archive,) = (tmp_path / "biofuse/classes").iterdir()
    assert archive.stat().st_size > 10**7
    scores, errors = identify()
    assert (scores, archive.name in errors, "TieredStopAtLevel=1" in errors) == (first, True, True)
    scores, errors = identify("--penetration", "20")
    assert (scores, "TieredStopAtLevel" in errors) == (first, False)
    assert "numba" in errors
    assert not [name for name in ("asyncio", "matplotlib") if name in errors]
    damaged = bytearray(archive.read_bytes())
    damaged[5_000_000:6_000_000] = bytes(1_000_000)
    archive.unlink()
    archive.write_bytes(damaged)
    assert identify()[0] == first


@pytest.mark.slow
def test_templates_that_were_let_go_do_not_fill_javas_heap(fixtures):
    matcher = SourceAfis()
    data = matcher.extract(Sample.read(fixtures / "prints/enroll/ada/left_index.png")).data
    assert not [one for one in gc.callbacks if "jpype" in repr(one)]
    runtime, before = jvm.java_class("java.lang.Runtime").getRuntime(), jvm.HEAP._used()
    for _ in range(12):
        # An array this large goes straight to the old generation, where cached templates end.
        assert len(jpype.JArray(jpype.JByte)(jvm._YOUNG_BYTES))
        assert matcher.load(data).java
    assert runtime.totalMemory() - runtime.freeMemory() < 2 * before + 5 * jvm._YOUNG_BYTES


def test_compiled_code_is_kept_by_its_source_and_needs_no_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    for text in ("", "CHANGED = 1"):
        (source := tmp_path / "constants.py").write_text(text)
        biofuse.compiler([source])
    assert len(list(tmp_path.glob("__pycache__/kernels-*"))) == 2
    shutil.rmtree(tmp_path / "__pycache__")
    (tmp_path / "__pycache__").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    assert biofuse.compiler([source])(lambda x: x + 1)(1) == 2


def test_threads_that_need_java_at_the_same_moment_all_get_it():
    script = """
from concurrent.futures import ThreadPoolExecutor
from biofuse_fingerprint.java import jvm
print(len(list(ThreadPoolExecutor(8).map(lambda _: jvm.sourceafis("FingerprintImage"), range(8)))))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "8\n"


def test_threads_that_import_loops_at_once_each_keep_their_cache_folder(tmp_path, monkeypatch):
    def folder_in_use(**_):
        time.sleep(0.002)
        return lambda function: numba.config.CACHE_DIR

    def folders(number):
        (source := tmp_path / f"{number}.py").write_text(str(number))
        return {biofuse.compiler([source])(folder_in_use) for _ in range(10)}

    usual = numba.config.CACHE_DIR
    monkeypatch.setattr(numba, "njit", folder_in_use)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(folders, range(4)))
    assert found == [folders(number) for number in range(4)]
    assert (len(set().union(*found)), numba.config.CACHE_DIR) == (4, usual)
