import json

import numpy as np
import pytest


@pytest.fixture
def files(tmp_path):
    def write(name, shift, sign=1, prefix="p"):
        noise = np.random.default_rng(0).normal(size=(40, 40)) + shift * np.eye(40)
        rows = [
            f"{prefix}{i},{prefix}{k},{sign * noise[i, k]}" for i in range(40) for k in range(40)
        ]
        (tmp_path / name).write_text("\n".join(["probe,template,score", *rows]))
        return tmp_path / name

    return write


def answer(cli, *arguments):
    result = cli("stats", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_the_standard_error_is_analytic_whichever_interval(cli, files):
    plain, boot = (
        answer(cli, "rates", files("a.csv", 2), "--threshold", 1, "--interval", m)
        for m in ("default", "iid")
    )
    assert plain["fmr"]["se"] == boot["fmr"]["se"]
    assert (
        plain["fmr"]["low"] < plain["fmr"]["estimate"] < plain["fmr"]["high"] != boot["fmr"]["high"]
    )
    assert (plain["fnmr"]["decisions"], plain["fmr"]["decisions"], plain["warnings"]) == (
        40,
        1560,
        [],
    )


def test_distances_are_flagged_until_declared(cli, files):
    path = files("d.csv", 2, sign=-1)
    assert "add --distance" in cli("stats", "rates", path, "--threshold", -1).stderr
    declared = answer(cli, "rates", path, "--threshold", -1, "--distance")
    assert declared["fmr"] == answer(cli, "rates", files("a.csv", 2), "--threshold", 1)["fmr"]


def test_files_without_ids_get_a_warning(cli, tmp_path):
    (tmp_path / "labelled").write_text("1 0.9\n1 0.4\n-1 0.5\n-1 0.1\n")
    (tmp_path / "true").write_text("0,9\n0,4\n")
    (tmp_path / "false").write_text("score\na b 0.5\na c 0.1\n")
    for source in (
        [tmp_path / "labelled"],
        ["--genuine", tmp_path / "true", "--impostor", tmp_path / "false"],
    ):
        result = answer(cli, "rates", *source, "--threshold", 0.5)
        assert (result["fmr"]["estimate"], result["fnmr"]["estimate"]) == (0.5, 0.5)
        assert "no person ids" in result["warnings"][0]


def test_without_a_threshold_it_gives_the_eer_and_can_write_the_curve(cli, files, tmp_path):
    result = cli("stats", "rates", files("a.csv", 2), "--curve", tmp_path / "det.csv")
    assert "EER" in result.stdout
    assert (tmp_path / "det.csv").read_text().startswith("threshold,fmr,fnmr,fnmr_low,fnmr_high")


def test_compare_pairs_files_that_share_people(cli, files):
    a, b, c = files("a.csv", 3), files("b.csv", 0.5), files("c.csv", 3, prefix="q")
    two = answer(cli, "compare", a, b, "--threshold", 1)
    assert (two["paired"], two["fmr"]["p_value"]) == (True, 1)
    assert two["fnmr"]["difference"]["high"] < 0
    assert not answer(cli, "compare", a, c)["paired"]
    assert "F = " in cli("stats", "compare", a, b, c).stdout


def test_plan(cli, files):
    plans = answer(cli, "plan", "--rate", 0.02, "--margin", 0.005, "--rho", 0.3, "--attempts", 5)[
        "plans"
    ]
    assert plans == [{"people": 1326, "attempts": 5}]
    piloted = cli(
        "stats",
        "plan",
        "--kind",
        "fmr",
        "--margin",
        0.01,
        "--pilot",
        files("a.csv", 2),
        "--threshold",
        1,
    )
    assert "people  attempts each" in piloted.stdout
    assert cli("stats", "plan", "--rate", 2, "--margin", 0.01).exit_code == 2


def test_options_that_would_mislead_or_destroy_are_refused(cli, files):
    a, other = files("a.csv", 2), files("b.csv", 2, prefix="q")
    before = a.read_text()
    for arguments in (
        ["rates", a, "--curve", a],
        ["compare", a, other, "--paired"],
        ["plan", "--kind", "fmr", "--rate", 0.1, "--margin", 0.01, "--rho", 0.3],
    ):
        assert cli("stats", *arguments).exit_code == 2
    assert a.read_text() == before


@pytest.mark.parametrize(
    ("genuine", "impostor", "threshold"),
    [
        ([1] * 90 + [0] * 10, [1] * 30 + [0] * 970, "2"),
        ([100] * 100, [100] * 30 + [7] * 970, "101"),
        ([0.12345678] * 100, [0.12345671] * 30 + [0] * 970, "0.12345678"),
    ],
)
def test_the_printed_threshold_gives_the_printed_rates(cli, tmp_path, genuine, impostor, threshold):
    np.savetxt(tmp_path / "true", genuine, fmt="%.8g")
    np.savetxt(tmp_path / "false", impostor, fmt="%.8g")
    source = ["rates", "--genuine", tmp_path / "true", "--impostor", tmp_path / "false"]
    assert cli("stats", *source, "--fmr", 0.01).stdout.startswith(f"At threshold {threshold}:")
    found, again = (
        answer(cli, *source, *own) for own in [("--fmr", 0.01), ("--threshold", threshold)]
    )
    assert found["fmr"]["errors"] == again["fmr"]["errors"] == 0
    assert found["fnmr"]["errors"] == again["fnmr"]["errors"]
