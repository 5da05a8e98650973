"""Programs as a matcher, on real processes."""

import io
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import biofuse
from biofuse import Gallery, MatcherError, Sample
from biofuse.matchers import approvals
from biofuse.matchers.registry import Spec
from biofuse.matchers.runner import Runner
from biofuse_command.matcher import Command
from tools.benchmarks import nbis


@pytest.fixture
def program(tmp_path):
    def write(name, script):
        (path := tmp_path / f"my {name}").write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return f"'{path}'"

    return write


@pytest.fixture
def settings(program):
    extract = program("extract", 'head -c 3 "$1" > "$2.txt"')
    score = program("score", 'echo loading; cmp -s "$1" "$2" && echo 90 || echo 1')
    return (
        f"command:extract={extract} {{image}} {{out}},output={{out}}.txt,"
        f"score={score} {{probe}} {{template}},slope=0.5,intercept=-10"
    )


def test_a_program_runs_by_its_full_path_on_every_system(gallery, tmp_path):
    (script := tmp_path / "my score.py").write_text(
        "import sys\nfirst, second = (open(name).read(3) for name in sys.argv[1:])\n"
        "print(90 if first == second else 1)"
    )
    score = f"'{sys.executable}' -S '{script}' {{probe}} {{template}}"
    gallery.enroll({"ann": b"ann one"}, matchers=[f"command:score={score},slope=0.5,intercept=-10"])
    assert [gallery.identify(data).person for data in (b"ann two", b"cyd")] == ["ann", None]


@pytest.mark.posix("shell scripts")
def test_settings_alone_make_a_matcher_and_names_stay_text(gallery, settings, tmp_path):
    people = {
        name: Sample(f"{name} one".encode(), f"$(touch {tmp_path}/ran); -x.`y`")
        for name in ("ann", "bob")
    }
    assert gallery.enroll(people, matchers=[settings]).added == 2
    assert [gallery.identify(data).person for data in (b"bob two", b"cyd")] == ["bob", None]
    assert not (tmp_path / "ran").exists()


@pytest.mark.posix("shell scripts")
def test_a_gallery_from_elsewhere_starts_nothing_until_it_is_allowed(
    cli, gallery, settings, tmp_path, monkeypatch
):
    gallery.enroll({"ann": b"ann one"}, matchers=[settings])
    monkeypatch.setattr(approvals, "_IN_THIS_PROCESS", set())
    with Gallery(gallery.path) as later:
        assert later.identify(b"ann two")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another machine"))
    with Gallery(gallery.path) as elsewhere:
        with pytest.raises(MatcherError, match="plugins allow"):
            elsewhere.identify(b"ann two")
        assert "my extract" in cli("plugins", "allow", gallery.path, "--yes").stdout
        assert elsewhere.identify(b"ann two")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("exec sleep 60", "timeout of 0.2 s"),
        ("echo no licence >&2; exit 3", "status 3: no licence"),
        ("echo done", "no number"),
    ],
)
@pytest.mark.posix("shell scripts")
def test_a_call_that_fails_says_why(program, script, words):
    matcher = Command(score=program("score", script) + " {probe} {template}", timeout="0.2")
    with pytest.raises(MatcherError, match=words):
        matcher.score(b"a", b"b")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "needs score="),
        ({"score": "./cmp {probe} {template}"}, "full path"),
        ({"score": "cmp {probe} {template}", "time": "1"}, "no setting time"),
        ({"score": "cmp {probe} {template}", "output": "/etc/passwd"}, "any ending"),
    ],
)
def test_wrong_settings_are_named(given, words):
    with pytest.raises(biofuse.BiofuseError, match=words):
        Command(**given)


@pytest.fixture
def like_nbis(tmp_path, monkeypatch):
    """The recipe's settings, on a mindtct that keeps its image and a bozorth3 that overflows."""
    scripts = {"mindtct": 'cp "$1" "$2.xyt"', "bozorth3": 'cmp -s "$1" "$2" && echo 4000 || echo 3'}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return nbis.MATCHER


@pytest.mark.posix("shell scripts")
def test_mindtct_is_given_grey_at_500_dpi(like_nbis):
    colour = np.random.default_rng(0).integers(256, size=(200, 300, 3), dtype=np.uint8)
    given = Runner(Spec.parse(like_nbis)).matcher.extract(Sample.of(colour, dpi=1000))
    image = Image.open(io.BytesIO(given))
    assert (image.mode, image.size, round(image.info["dpi"][0])) == ("L", (150, 100), 500)


@pytest.mark.posix("shell scripts")
def test_the_overflow_of_bozorth3_is_neither_a_match_nor_a_stranger(gallery, like_nbis):
    images = {f"p{number}": np.full((8, 8), 20 + number, np.uint8) for number in range(4)}
    gallery.enroll(images, matchers=[like_nbis])
    assert gallery.identify(images["p2"]).cause == "uncertain"


@pytest.mark.posix("shell scripts")
def test_a_program_is_given_no_secret(program, monkeypatch):
    for name in ("KEY", "NEW_KEY", "CHANGES_KEY", "TOKEN"):
        monkeypatch.setenv(f"BIOFUSE_{name}", "swordfish")
    monkeypatch.setenv("LICENCE_KEY", "its own")
    matcher = Command(extract=program("env", "env") + " {image}", score="cmp {probe} {template}")
    seen = matcher.extract(Sample(b"a"))
    assert (b"swordfish" in seen, b"its own" in seen) == (False, True)


@pytest.fixture
def lingering(program, tmp_path):
    """A program whose child holds a named pipe open. Reading it ends when that child has died."""
    os.mkfifo(pipe := tmp_path / "pipe")
    # It first fills its output, so it goes on only once biofuse has noted it and is reading.
    script = f"head -c 1000000 /dev/zero; sleep 60 > {pipe} & wait"
    return program("score", script) + " {probe} {template}", pipe


@pytest.mark.slow
@pytest.mark.posix("shell scripts")
def test_a_timeout_ends_the_programs_children(lingering):
    command, pipe = lingering
    with subprocess.Popen(["cat", pipe]) as reader:
        with pytest.raises(MatcherError, match="timeout"):
            Command(score=command, timeout="2").score(b"a", b"b")
        assert reader.wait(30) == 0


@pytest.mark.parametrize("ending", [signal.SIGTERM, getattr(signal, "SIGKILL", 9)])
@pytest.mark.posix("shell scripts")
def test_a_killed_process_leaves_no_file_and_no_program(lingering, tmp_path, ending):
    (temporary := tmp_path / "temporary").mkdir()
    command, pipe = lingering
    code = f"from biofuse_command.matcher import Command; Command({command!r}).score(b'a', b'b')"
    own = os.environ | {"TMPDIR": str(temporary)}
    with (
        subprocess.Popen([sys.executable, "-c", code], env=own, stderr=subprocess.PIPE) as process,
        pipe.open() as child,
    ):
        assert sorted(file.name for file in temporary.glob("*/*")) == ["probe", "template"]
        process.send_signal(ending)
        assert (process.communicate(timeout=30)[1], child.read()) == (b"", "")
    assert not list(temporary.iterdir())


def test_the_real_nbis_where_it_is_installed_or_else_the_error(gallery, fixtures):
    if not (shutil.which("mindtct") and shutil.which("bozorth3")):
        with pytest.raises(MatcherError, match="cannot run"):
            gallery.enroll(fixtures / "prints/enroll", matchers=[nbis.MATCHER])
        return
    gallery.enroll(fixtures / "prints/enroll", matchers=[nbis.MATCHER])
    answers = gallery.identify_all(fixtures / "prints/probes")
    assert [answer.person for answer in answers] == ["ada", "ben", None]
