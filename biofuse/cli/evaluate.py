from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from biofuse import InputError, Options, cluster
from biofuse.cli import options
from biofuse.cli.output import complain, say, say_table
from biofuse.cli.stats import sources
from biofuse.evaluation.presets import PRESETS
from biofuse.evaluation.protocol import Settings
from biofuse.scores.bssr1 import matcher_folders


def _costs(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    seconds = click.FloatRange(1e-12, 1e4)
    return {text.rpartition("=")[0]: seconds(text.rpartition("=")[2]) for text in texts}


@click.command("evaluate")
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@click.option(
    "--scores",
    multiple=True,
    type=sources.file,
    help="In place of FOLDER: one modality's scores. May be repeated.",
)
@click.option(
    "--gallery-scores",
    multiple=True,
    type=sources.file,
    help="Scores between templates, for an index; one for each --scores.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where the report goes.",
)
@options.pattern
@options.matchers
@options.dpi
@sources.distance
@sources.missing
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    help="One of the paper's protocols, on your copy of its data in FOLDER.",
)
@options.fpir
@click.option(
    "--penetration",
    type=float,
    metavar="PCT",
    help="The budget of the paper's methods.  [default: 35]",
)
@click.option(
    "--pivots", type=click.IntRange(2, 1024), metavar="N", help="[default: by the gallery's size]"
)
@click.option("--splits", type=click.IntRange(1, 100), metavar="N", help="[default: 5]")
@click.option(
    "--people",
    type=click.IntRange(5),
    metavar="N",
    help="Use at most this many.  [default: 1,000, or 5,000 with --scores]",
)
@click.option(
    "--cost",
    "costs",
    multiple=True,
    callback=_costs,
    metavar="MODALITY=SECONDS",
    help="A score's cost, as an earlier results.json has it.",
)
@sources.seed
@options.scheduler
def command(
    folder: Path | None,
    scores: tuple[Path, ...],
    gallery_scores: tuple[Path, ...],
    out: Path,
    pattern: str | None,
    matchers: tuple[str, ...],
    dpi: float | None,
    distance: bool,
    missing: float | None,
    preset: str | None,
    fpir: float | None,
    penetration: float | None,
    pivots: int | None,
    splits: int | None,
    people: int | None,
    costs: dict[str, float],
    seed: int,
    scheduler: str | None,
) -> None:
    """Measure accuracy and speed on your data, and write a report.

    FOLDER is read like an enrollment folder, and needs two or more samples of a trait for most
    people. In score files, equal ids are mates. A stopped run resumes when it is run again.
    """
    from biofuse.evaluation.experiment import Experiment  # It imports scipy and matplotlib.

    if (folder is None) == (not scores):
        raise InputError("give a FOLDER of samples, or --scores files, but not both")
    share = None if penetration is None else penetration / 100
    Options(fpir=fpir, penetration=share)
    chosen = PRESETS[preset] if preset else None
    given: dict[str, Any] = {
        "fpir": fpir,
        "penetration": share,
        "pivots": pivots,
        "splits": splits,
        "seed": seed,
    }
    settings = replace(
        chosen.settings if chosen else Settings(),
        **{k: v for k, v in given.items() if v is not None},
    )
    if folder and chosen and not chosen.pattern:
        scores, folder = tuple(matcher_folders(folder)), None
        if not scores:
            raise InputError(
                "for this preset, FOLDER is the set's own, which holds sets/ and sims/"
            )
    with cluster.connected(scheduler) as executor:
        experiment = Experiment(
            out=out,
            settings=settings,
            preset=chosen,
            most_people=people,
            costs=costs,
            executor=executor,
        )
        if folder:
            matchers = matchers or (chosen.matchers if chosen else ())
            results = experiment.on_images(folder, pattern, matchers, dpi)
        else:
            results = experiment.on_scores(
                scores, gallery_scores, distance=distance, missing=missing
            )
    for failure in results["failed_files"]:
        complain(f"Failed: {failure}")
    if results["reused"]:
        say(f"Reused {results['reused']:,} templates and scores of a stopped run in {out}.")
    for sentence in results["verdict"]["sentences"]:
        say(sentence)
    if results["paper"]:
        rows = [
            [r["figure"], f"{r['paper']:g}", "-" if r["ours"] is None else f"{r['ours']:.4g}"]
            for r in results["paper"]
        ]
        say_table([["", "paper", "this run"], *rows], "  ")
    say(f"To deploy: {' && '.join(results['verdict']['commands'])}")
    say(f"The report is {out / 'report.html'}")
