"""What a shell script needs: one walk-in, a search with no gallery, JSON and sheets."""

import csv
import io
import json
from datetime import datetime, timezone

import pytest

import biofuse
from tests import toys
from tests.servers import TOKEN, served

pytestmark = pytest.mark.usefixtures("known_tail")


def sheet(result):
    return list(csv.DictReader(io.StringIO(result.stdout.removeprefix("\ufeff"))))


@pytest.fixture
def folder(tmp_path):
    return toys.write(tmp_path / "in", toys.people(12))


@pytest.fixture
def held(gallery, folder):
    gallery.enroll(folder, matchers=["graded"])
    return gallery


@pytest.mark.parametrize("remote", [False, True])
def test_a_walk_in_with_a_poor_sample(cli, held, tmp_path, monkeypatch, remote):
    for name, length in (("good", 0.9), ("faint", 0.04)):
        (tmp_path / f"{name}.vec").write_bytes(toys.encoded(length * toys.vector(name)))
    monkeypatch.setenv("BIOFUSE_TOKEN", TOKEN)
    files = [tmp_path / "good.vec", f"b={tmp_path / 'faint.vec'}"]
    with served(held) as client:
        target = ["--server", client.base_url] if remote else [held.path]
        command = ["enroll", *target, "--person", "Ann Lee", *files, "--min-quality", 35]
        assert (cli(*command, "--strict").exit_code, "Ann Lee" in held) == (1, False)
        result = cli(*command)
    assert (result.exit_code, "quality 4 is below the 35" in result.stderr) == (1, True)
    assert [one.quality for one in held.records.show("Ann Lee").samples] == [90]


def test_find_needs_no_gallery_and_says_what_it_left_out(cli, folder, tmp_path):
    (folder / "broken.vec").write_text("junk")
    answer = biofuse.find(folder, toys.sample("p0003"), matchers=["toy"])
    assert (answer.person, "broken.vec was not searched" in answer.warnings[0]) == ("p0003", True)
    probes = toys.write(tmp_path / "probes", ["p0004", "stranger"], samples=[1])
    rows = sheet(cli("find", folder, probes, "--matcher", "toy", "--csv"))
    assert [row["person"] for row in rows] == ["p0004", ""]


@pytest.mark.parametrize("matcher", ["toy", "distance"])
def test_compare_matches_exactly_from_its_threshold(matcher):
    results = [
        biofuse.compare(
            toys.sample("a", noise=0), toys.sample("a", noise=n / 4), matchers=[matcher]
        )
        for n in range(1, 24)
    ]
    sign = 1 if matcher == "toy" else -1
    passed = [sign * (one.scores[matcher] - one.thresholds[matcher]) >= 0 for one in results]
    assert passed == list(map(bool, results))
    assert len(set(passed)) == 2


def test_a_row_names_its_files_and_its_time(cli, held, tmp_path):
    day = toys.write(tmp_path / "scans", ["monday"], samples=(1, 2))
    rows = sheet(cli("identify", held.path, day, "--csv"))
    assert [row["files"] for row in rows] == [str(day / f"monday/{n}.vec") for n in (1, 2)]
    when = datetime.fromisoformat(rows[0]["time"].replace("Z", "+00:00"))
    assert abs((datetime.now(timezone.utc) - when).total_seconds()) < 600


def test_every_list_is_a_sheet_whose_text_stays_text(cli, held, folder):
    held.records.update("p0001", name="=1+1", changes={"born": "1990"})
    first = sheet(cli("people", held.path, "--csv"))[0]
    assert (first["name"], first["fields.born"]) == ("'=1+1", "1990")
    assert len(sheet(cli("audit", held.path, "--csv"))) == len(list(held.audit.entries()))
    assert len(sheet(cli("quality", folder, "--matcher", "graded", "--csv"))) == 12
    for command in ("review", "duplicates", "tokens"):
        assert len(cli(command, held.path, "--csv").stdout.splitlines()) == 1
    assert "fingerprint" in [row["name"] for row in sheet(cli("plugins", "list", "--csv"))]
    assert cli("people", held.path, "--csv", "--json").exit_code == 2


def test_every_report_is_json(cli, held, tmp_path, monkeypatch):
    def report(*arguments):
        return json.loads(cli(*arguments, "--json").stdout)

    assert report("backup", held.path, tmp_path / "copy.db")["backup"].endswith("copy.db")
    assert report("remove", held.path, "p0001", "x") == {"removed": ["p0001"], "unknown": ["x"]}
    assert report("restore", held.path, tmp_path / "copy.db", "--yes")["people"] == 11
    assert report("drop", held.path, "graded", "--with-samples") == {"dropped": ["sample/graded"]}
    monkeypatch.setenv("BIOFUSE_KEY", "a long enough key for it")
    assert report("encrypt", held.path)["encrypted"]
    assert not report("decrypt", held.path)["encrypted"]
