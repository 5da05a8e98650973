from __future__ import annotations

from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

import click

from biofuse import InputError
from biofuse.cli import options
from biofuse.cli.output import complain, say, say_json, say_table
from biofuse.cli.stats import sources
from biofuse.cli.stats.sources import spread
from biofuse.scores.files import read_any


@click.command("compare")
@click.argument("files", nargs=-1, required=True, type=sources.file, metavar="FILE...")
@click.option(
    "--threshold",
    "thresholds",
    type=float,
    multiple=True,
    metavar="T",
    help="One for all files, or one for each in order.  [default: each one's equal error rate]",
)
@click.option(
    "--paired/--independent",
    default=None,
    help="Whether an id is the same person in every file.  [default: paired if files share ids]",
)
@click.option("--bootstrap", is_flag=True, help="Take a difference's interval from replicates.")
@sources.distance
@sources.missing
@sources.level
@sources.replicates
@sources.seed
@options.as_json
def command(
    files: tuple[Path, ...],
    thresholds: tuple[float, ...],
    paired: bool | None,
    bootstrap: bool,
    distance: bool,
    missing: float | None,
    level: float,
    replicates: int,
    seed: int,
    as_json: bool,
) -> None:
    """Test whether error rates differ: two by their difference, and more by an F test."""
    from biofuse import stats
    from biofuse.stats.curves import equal_error

    if len(files) < 2 or len(thresholds) not in (0, 1, len(files)):
        raise InputError("give two or more files, and one --threshold for all or one for each")
    read = [
        sources.source(file, read_any(file, distance=distance, missing=missing), distances=distance)
        for file in files
    ]
    scores = [source.scores for source in read]
    names = [set(one.whose.names.tolist()) for one in scores if one.whose]
    shared = len(names) == len(files) and any(a & b for a, b in combinations(names, 2))
    if paired and not shared:
        raise InputError("--paired needs person ids in every file, and some in common")
    paired = shared if paired is None else paired
    given = [sources.similarity(t, distances=distance) for t in thresholds] * len(files)
    at = given[: len(files)] or [equal_error(one)[1] for one in scores]
    result: dict[str, Any] = {
        "files": list(map(str, files)),
        "thresholds": [-t if distance else t for t in at],
        "paired": paired,
        "level": level,
        "warnings": [warning for source in read for warning in source.warnings],
    }
    for name, decide in (
        ("fmr", stats.Scores.false_matches),
        ("fnmr", stats.Scores.false_non_matches),
    ):
        groups = list(map(decide, scores, at))
        common: dict[str, Any] = {"paired": paired, "replicates": replicates, "rng": seed}
        result[name] = {"rates": [asdict(stats.rate(group, level=level)) for group in groups]}
        if len(groups) == 2:
            difference = stats.difference(
                groups[0], groups[1], bootstrap=bootstrap, level=level, **common
            )
            result[name] |= {"difference": asdict(difference), "p_value": difference.p_value}
        else:
            result[name] |= asdict(stats.f_test(groups, **common))
    if not thresholds:
        _share_uncertainty(result["fmr"], result["fnmr"])
    for warning in result["warnings"]:
        complain(f"Warning: {warning}")
    if as_json:
        say_json(result)
    else:
        _show(result)


def _share_uncertainty(*tests: dict[str, Any]) -> None:
    """At thresholds that make the two rates equal, each is as uncertain as the less certain one."""
    p_value = max(test["p_value"] for test in tests)
    differences = [test["difference"] for test in tests if "difference" in test]
    if differences:
        widest = {
            "se": max(one["se"] for one in differences),
            "low": min(one["low"] for one in differences),
            "high": max(one["high"] for one in differences),
        }
        for one in differences:
            one |= widest | {"p_value": p_value}
    for test in tests:
        test["p_value"] = p_value


def _show(result: dict[str, Any]) -> None:
    columns = (
        result["files"],
        result["thresholds"],
        result["fmr"]["rates"],
        result["fnmr"]["rates"],
    )
    rows = [
        [file, sources.exact(t), spread(fmr), spread(fnmr)]
        for file, t, fmr, fnmr in zip(*columns, strict=True)
    ]
    say_table([["file", "threshold", "FMR", "FNMR"], *rows])
    say("Compared as " + ("paired: an id is one person." if result["paired"] else "independent."))
    for name in ("fmr", "fnmr"):
        test = result[name]
        finding = (
            f"first minus second {spread(test['difference'])}"
            if "difference" in test
            else f"F = {test['statistic']:.3g}"
        )
        verdict = "they differ" if test["p_value"] < 1 - result["level"] else "no clear difference"
        say(f"{name.upper()}: {finding}, p = {test['p_value']:.2g}: {verdict}.")
