"""The command line with --server, against the real service and mock ones on loopback."""

import json
import os
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from biofuse import Gallery
from biofuse.server.connection import Connection
from tests import toys
from tests.servers import TOKEN

NAMES = ["Zoë 100%", "a#c" if os.name == "nt" else "a?b#c", *toys.people(20)]


@pytest.fixture
def enrolled(gallery, tmp_path, monkeypatch):
    monkeypatch.setenv("BIOFUSE_TOKEN", TOKEN)
    gallery.enroll(toys.write(tmp_path / "in", NAMES, "ab"), matchers=["toy"])
    return toys.write(tmp_path / "probes", [*NAMES[:3], "stranger"], "ab", samples=[1])


@pytest.fixture
def mock():
    """A server that gives `reply` to everything, and counts its requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.server.requests += 1
            status, body = self.server.reply
            self.send_response(status)
            self.send_header("Location", f"{self.server.url}/elsewhere")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def parsed(text):
    """The service names a Windows file with forward slashes."""
    return json.loads(text.replace(r"\\", "/") if os.name == "nt" else text)


def answers(result):
    lines = [
        parsed(line) | {"seconds": 0, "stages": 0, "time": 0} for line in result.stdout.splitlines()
    ]
    return result.exit_code, lines


@pytest.mark.slow
def test_identify_and_verify_print_what_they_print_locally(cli, gallery, enrolled, serve):
    url = serve().base_url
    (enrolled / "p0000/a/1.vec").write_text("junk")
    bare, named = enrolled / NAMES[0] / "a/1.vec", f"b={enrolled / NAMES[1] / 'b/1.vec'}"
    for command, *rest in (
        ["identify", enrolled],
        ["identify", bare, named, "--top", 1, "--fpir", 0.01, "--prior", 0.5],
        ["identify", enrolled, "--penetration", 50, "--require", "a"],
        ["identify", enrolled, "--method", "ub", "--threshold", 0.9],
        ["identify", enrolled, "--exhaustive"],
        ["verify", NAMES[0], enrolled],
        ["verify", NAMES[1], named],
    ):
        local = answers(cli(command, gallery.path, *rest, "--json"))
        assert local[1]
        assert answers(cli(command, "--server", url, *rest, "--json")) == local
    assert f"MATCH {NAMES[0]}" in cli("identify", "--server", url, enrolled).stdout


def test_enroll_reports_what_it_reports_locally(cli, gallery, enrolled, serve, tmp_path):
    folder = toys.write(tmp_path / "more", ["Åsa", "p0001", "q"], "ab")
    toys.write(folder, ["many"], "a", samples=range(70))
    for trait in "ab":
        (folder / "q" / trait / "0.vec").write_text(f"junk {trait}")
    copy = shutil.copy(gallery.path, tmp_path / "copy.db")
    local = cli("enroll", copy, folder, "--json")
    remote = cli("enroll", folder, "--server", serve().base_url, "--json")
    assert (remote.exit_code, parsed(remote.stdout)) == (1, parsed(local.stdout))
    with Gallery(copy) as expected:
        assert gallery.people() == expected.people()
        assert gallery.info().templates == expected.info().templates == 116


def test_a_gallery_that_is_named_all_the_same_is_not_opened(cli, enrolled, serve, tmp_path):
    result = cli("identify", tmp_path / "x.db", enrolled, "--server", serve().base_url)
    assert ("3 matched" in result.stdout, "is not opened" in result.stderr) == (True, True)


def test_the_token_comes_from_the_environment(cli, enrolled, serve, monkeypatch):
    arguments = ["identify", "--server", serve(token="sécret").base_url, enrolled]
    for token, status in (("", 2), ("wrong", 2), ("sécret\n", 1)):
        monkeypatch.setenv("BIOFUSE_TOKEN", token)
        result = cli(*arguments)
        assert (result.exit_code, "BIOFUSE_TOKEN" in result.stderr) == (status, status == 2)


def test_an_attempt_that_is_too_large_fails_and_the_rest_go_on(cli, enrolled, serve, tmp_path):
    (tmp_path / "large.vec").write_bytes(bytes(5_000_000))
    url = serve(upload_bytes=2**20).base_url
    result = cli("identify", "--server", url, tmp_path / "large.vec", enrolled, "--json")
    assert [(a["cause"], a["person"]) for a in answers(result)[1][:2]] == [
        ("unreadable", None),
        (None, NAMES[0]),
    ]


def test_what_cannot_be_asked_is_an_error_that_says_why(cli, enrolled, serve):
    url = serve().base_url
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for arguments, cause in (
            (["identify", "--server", f"127.0.0.1:{unheard.getsockname()[1]}"], "no connection"),
            (["identify", "--server", f"{url}/docs"], "that `biofuse serve` prints"),
            (["identify", "--server", "ftp://127.0.0.1"], "write --server as"),
            (["identify", "--server", ""], "write --server as"),
            (["verify", "--server", url, "nobody"], "nobody is not enrolled"),
            (["verify", "--server", url], "Missing argument 'INPUT...'"),
            (["enroll", "--server", url, "--matcher", "toy"], "--matcher cannot"),
            (["enroll", "--server", url, "--dry-run"], "--dry-run cannot"),
        ):
            result = cli(*arguments, enrolled)
            assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("reply", [(307, b""), (200, b"<html>"), (200, b"{}"), (502, b"[]")])
@pytest.mark.parametrize("command", ["identify", "enroll"])
def test_another_kind_of_server_is_named_and_no_redirect_is_followed(
    cli, enrolled, mock, reply, command
):
    mock.reply = reply
    result = cli(command, "--server", mock.url, enrolled)
    assert (result.exit_code, mock.requests) == (2, 1)
    assert "that `biofuse serve` prints" in result.stderr


@pytest.mark.slow
def test_a_busy_service_is_asked_again_and_no_proxy_is_used(
    cli, enrolled, mock, serve, monkeypatch
):
    mock.reply = (503, b'{"detail": "the server is busy"}')
    monkeypatch.setattr("biofuse.server.parameters.BUSY_SECONDS", 0.5)
    assert "busy" in cli("identify", "--server", mock.url, enrolled).stderr
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", mock.url)
    assert "3 matched" in cli("identify", "--server", serve().base_url, enrolled).stdout
    assert mock.requests == 2


def test_plain_http_to_another_machine_is_known_to_be_unencrypted():
    urls = ("http://server.invalid", "https://server.invalid", "localhost:8000", "http://[::1]:1")
    assert [Connection(url, None).unencrypted for url in urls] == [True, False, False, False]
