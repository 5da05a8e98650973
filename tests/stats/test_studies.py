"""The FNMR at a fixed FMR, and rates by group."""

import json

import numpy as np
import pytest
from pyeer.eer_info import get_eer_stats

from biofuse import InputError, read_scores, stats
from biofuse.samples.groups import read_groups
from tools.benchmarks.statistics import studies


@pytest.mark.slow
@pytest.mark.parametrize("effect", [0, 0.2])
def test_the_interval_covers_the_fnmr_at_the_true_threshold(effect):
    ours, ignoring_the_threshold = studies.coverage(60, 0.01, effect, runs=200)
    assert ours >= 0.93
    assert ours >= ignoring_the_threshold


@pytest.mark.slow
def test_equal_groups_are_seldom_called_different():
    assert max(studies.rejections(30, 2, 0.2, runs=200)) <= 0.07


def test_an_fmr_that_the_data_cannot_show_has_no_upper_limit():
    point = stats.at_fmr(studies.scores(20, 0, np.random.default_rng(0)), 1e-5)
    assert (point.supported, point.fnmr.high) == (False, 1)


@pytest.mark.parametrize(
    "name", ["bssr1-set1/face-C.csv", "bob/scores-dev.csv", "bob/dev-4col.txt"]
)
def test_it_agrees_with_pyeer(data, name):
    table = read_scores(data / "scores" / name)
    scores = stats.Scores.by_people(table.values, *table.people()[1:])
    theirs = get_eer_stats(scores.genuine, scores.impostor)
    for fmr in (0.01, 0.001):
        point = stats.at_fmr(scores, fmr)
        assert point.fnmr.estimate == pytest.approx(theirs.fnmr[theirs.fmr <= fmr].min())
        assert scores.false_matches(point.threshold).estimate <= fmr


def test_the_command_finds_a_group_that_fares_worse(cli, tmp_path):
    matrix = np.random.default_rng(0).normal(size=(125, 125)) + np.diag([6] * 60 + [2] * 65)
    np.save(tmp_path / "s.npy", -matrix)
    ids, sites = read_scores(tmp_path / "s.npy").probes.ids, ["A"] * 60 + ["b"] * 60 + ["c"] * 4
    rows = "".join(f"{id_};x;{site}\n" for id_, site in zip(ids, sites, strict=False))
    (tmp_path / "p.csv").write_text(f"Our people\n\nid;name;Home Site\n{rows}")
    common = ["stats", "rates", tmp_path / "s.npy", "--distance", "--fmr", 0.01, "--fmr", 0.1]
    common += ["--people", tmp_path / "p.csv", "--by", "home_site"]
    result = json.loads(cli(*common, "--json").stdout)
    groups, first = result["groups"], result["at_fmr"][0]
    assert (result["threshold"], result["fnmr"]["high"]) == (
        first["threshold"],
        first["fnmr"]["high"],
    )
    assert result["threshold"] == pytest.approx(-2.33, abs=0.1)
    assert groups["A"]["fnmr"]["high"] < groups["b"]["fnmr"]["low"]
    assert [own["too_small"] for own in groups.values()] == [False, False, True]
    tests = result["group_tests"]
    assert tests["fnmr"]["p_value"] < 0.001 < 0.05 < tests["fmr"]["p_value"]
    assert "no home_site for 1 person" in result["warnings"][0]
    assert "FNMR: the groups differ" in cli(*common, "--plot", tmp_path / "g.png").stdout
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


def test_a_table_of_people_as_a_spreadsheet_saves_it(tmp_path):
    def read(text, people=("007", "Ann", "bob")):
        (tmp_path / "p.csv").write_text(text)
        return read_groups(tmp_path / "p.csv", "sex", people)

    assert read("id,SEX\n7,f\nann,F\nbob,\nother,m") == {"007": "f", "Ann": "f"}
    for text, words in [
        ("id,sex\nAnn,f\nAnn,m", "both f and m"),
        ("id,age\nAnn,3", "no column sex"),
        ("id,sex\nx,f", "ids such as 007"),
    ]:
        with pytest.raises(InputError, match=words):
            read(text)
