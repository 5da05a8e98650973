from __future__ import annotations

from pathlib import Path

import click

from biofuse import Gallery, cluster
from biofuse.cli import options
from biofuse.cli.output import say, say_json, say_table
from biofuse.gallery.duplicates import MISS_BUDGET
from biofuse.gallery.options import DEFAULT_FPIR
from biofuse.text import plural


@click.command("duplicates")
@options.gallery
@click.option(
    "--fpir",
    default=DEFAULT_FPIR,
    show_default=True,
    metavar="X",
    help="The chance of even one false pair in the whole gallery.",
)
@click.option(
    "--miss-budget",
    default=MISS_BUDGET,
    show_default=True,
    metavar="X",
    help="The share of pairs that may be lost by giving up early.",
)
@options.scheduler
@options.as_json
def command(
    gallery: Path, fpir: float, miss_budget: float, scheduler: str | None, as_json: bool
) -> None:
    """Find people who are enrolled twice, under different names."""
    with Gallery(gallery) as opened, cluster.connected(scheduler) as executor:
        pairs = opened.duplicates(fpir=fpir, miss_budget=miss_budget, executor=executor)
    if as_json:
        for pair in pairs:
            say_json(pair.as_dict())
        return
    say_table(
        [
            [
                pair.first,
                pair.second,
                ", ".join(f"{name} {score:.4g}" for name, score in pair.scores.items()),
            ]
            for pair in pairs
        ]
    )
    say(f"Found {plural(len(pairs), 'pair')} of names for one person.")
