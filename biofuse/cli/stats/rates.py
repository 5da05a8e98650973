from __future__ import annotations

import csv
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from biofuse import InputError
from biofuse.cli import options
from biofuse.cli.output import check_output, complain, say, say_json, say_table
from biofuse.cli.stats import sources
from biofuse.cli.stats.sources import share
from biofuse.scores.files import read_any, read_lists
from biofuse.text import plural

if TYPE_CHECKING:
    from biofuse.stats import Curve

_SHOWN = {"fnmr": ["rho"], "fmr": ["eta", "omega1", "omega2", "omega3", "xi1", "xi2"]}


@click.command("rates")
@click.argument("file", type=sources.file, required=False)
@click.option("--genuine", type=sources.file, help="In place of FILE: genuine scores, one a line.")
@click.option("--impostor", type=sources.file, help="And impostor scores, one a line.")
@click.option("--mates", type=sources.file, help="True `probe template` pairs, if ids differ.")
@click.option(
    "--threshold", type=float, metavar="T", help="[default: that of the equal error rate]"
)
@sources.distance
@sources.missing
@click.option(
    "--interval",
    default="default",
    metavar="NAME",
    help="default, wilson, normal, binomial, or a bootstrap: iid, subsets, two-instance, person.",
)
@click.option("--symmetric", is_flag=True, help="Pool the correlations that differ only by role.")
@click.option("--eer", is_flag=True, help="Also give the equal error rate.")
@click.option("--curve", type=click.Path(path_type=Path), help="Write the DET curve here, as CSV.")
@sources.level
@sources.replicates
@sources.seed
@options.as_json
def command(
    file: Path | None,
    genuine: Path | None,
    impostor: Path | None,
    mates: Path | None,
    threshold: float | None,
    distance: bool,
    missing: float | None,
    interval: str,
    symmetric: bool,
    eer: bool,
    curve: Path | None,
    level: float,
    replicates: int,
    seed: int,
    as_json: bool,
) -> None:
    """FMR and FNMR at a threshold. A score equal to the threshold is a match."""
    from biofuse import stats

    check_output(curve, b"threshold,fmr,")
    if file and not (genuine or impostor):
        read = read_any(file, distance=distance, missing=missing, mates=mates)
    elif genuine and impostor and not file:
        read = read_lists(genuine, impostor, distance=distance, missing=missing)
    else:
        raise InputError("give one score FILE, or both --genuine and --impostor")
    source = sources.source(file or genuine, read, distances=distance)
    sign = -1 if distance else 1
    result: dict[str, Any] = {"interval": interval, "level": level, "missing": source.missing}
    if eer or curve or threshold is None:
        det = stats.det_curve(source.scores, level=level, replicates=replicates, rng=seed)
        result["eer"] = asdict(det.eer) | {"threshold": sign * det.eer_threshold}
        threshold = sign * det.eer_threshold if threshold is None else threshold
        if curve:
            _write_curve(curve, det, sign)
    at = sources.similarity(threshold, distances=distance)
    for name, decisions in (
        ("fmr", source.scores.false_matches(at)),
        ("fnmr", source.scores.false_non_matches(at)),
    ):
        rate = stats.rate(decisions, method=interval, level=level, replicates=replicates, rng=seed)
        result[name] = asdict(rate)
        if source.scores.whose:
            found = asdict(stats.correlations(decisions, symmetric=symmetric))
            result[name]["correlations"] = {key: found[key] for key in _SHOWN[name]}
    warnings = source.warnings
    if source.scores.whose and (people := result["fnmr"]["people"]) < 25:
        warnings.append(
            f"genuine scores are of {plural(people, 'person', 'people')}; "
            "intervals may be too narrow"
        )
    if {result["fmr"]["estimate"], result["fnmr"]["estimate"]} == {0, 1}:
        warnings.append("every score is on one side of --threshold; leave it out to get the EER's")
    for warning in warnings:
        complain(f"Warning: {warning}")
    result |= {"threshold": threshold, "warnings": warnings}
    if as_json:
        say_json(result)
    else:
        _show(result, anonymous=source.scores.whose is None)


def _show(result: dict[str, Any], *, anonymous: bool) -> None:
    say(f"At threshold {result['threshold']:g}:")
    rows = [["", "estimate", f"{100 * result['level']:g}% interval", "s.e.", "errors", "people"]]
    for name in ("fmr", "fnmr", "eer"):
        if rate := result.get(name):
            errors = f"{rate['errors']:,} of {rate['decisions']:,}"
            rows.append(
                [
                    name.upper(),
                    share(rate["estimate"]),
                    f"{share(rate['low'])} to {share(rate['high'])}",
                    share(rate["se"]),
                    f"(at {rate['threshold']:g})" if name == "eer" else errors,
                    "unknown" if anonymous else f"{rate['people']:,}",
                ]
            )
    say_table(rows, "  ")
    if not anonymous:
        found = result["fnmr"]["correlations"] | result["fmr"]["correlations"]
        say("Correlations: " + ", ".join(f"{name} {value:.2g}" for name, value in found.items()))


def _write_curve(path: Path, curve: Curve, sign: int) -> None:
    columns = (sign * curve.thresholds, curve.fmr, curve.fnmr, curve.low, curve.high)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["threshold", "fmr", "fnmr", "fnmr_low", "fnmr_high"])
        writer.writerows(zip(*(column.tolist() for column in columns), strict=True))
