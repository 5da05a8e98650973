"""Programs as a matcher, on real processes."""

import shutil

import pytest

import biofuse
from biofuse import Gallery, MatcherError, Sample
from biofuse.matchers import approvals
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


def test_settings_alone_make_a_matcher_and_names_stay_text(gallery, settings, tmp_path):
    people = {
        name: Sample(f"{name} one".encode(), f"$(touch {tmp_path}/ran); -x.`y`")
        for name in ("ann", "bob")
    }
    assert gallery.enroll(people, matchers=[settings]).added == 2
    assert [gallery.identify(data).person for data in (b"bob two", b"cyd")] == ["bob", None]
    assert not (tmp_path / "ran").exists()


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


def test_the_real_nbis_where_it_is_installed_or_else_the_error(gallery, fixtures):
    if not (shutil.which("mindtct") and shutil.which("bozorth3")):
        with pytest.raises(MatcherError, match="cannot run"):
            gallery.enroll(fixtures / "prints/enroll", matchers=[nbis.MATCHER])
        return
    gallery.enroll(fixtures / "prints/enroll", matchers=[nbis.MATCHER])
    answers = gallery.identify_all(fixtures / "prints/probes")
    assert [answer.person for answer in answers] == ["ada", "ben", None]
