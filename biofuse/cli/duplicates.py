from __future__ import annotations

from pathlib import Path

import click

from biofuse.cli import options
from biofuse.cli.keys import open_gallery
from biofuse.cli.output import INCOMPLETE, complain, say, say_json, say_table
from biofuse.enroll.parameters import DUPLICATES_MISS_BUDGET
from biofuse.enroll.results import Duplicates
from biofuse.text import plural


@click.command("duplicates")
@options.gallery
@click.option(
    "--fpir",
    type=float,
    metavar="X",
    help="The chance of even one false pair in the whole gallery. By default each person is "
    "searched for as by identify, at 0.001.",
)
@click.option(
    "--miss-budget",
    default=DUPLICATES_MISS_BUDGET,
    show_default=True,
    metavar="X",
    help="The share of pairs that may be lost by giving up early.",
)
@click.option("--again", is_flag=True, help="Search for everyone, whatever earlier runs have done.")
@options.scheduler
@options.as_list("first", "second")
def command(
    gallery: Path,
    fpir: float | None,
    miss_budget: float,
    again: bool,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Find people who are enrolled twice, under different names.

    An interrupted run goes on where it stopped, and a later one searches only for those who are
    new or have changed. Each lists every pair.
    """
    with open_gallery(gallery, scheduler=scheduler) as opened:
        pairs = opened.duplicates(fpir=fpir, miss_budget=miss_budget, again=again)
    for warning in pairs.warnings:
        complain(f"Warning: {warning}")
    if as_json:
        for pair in pairs:
            say_json(pair.as_dict())
    else:
        _show(pairs)
    if pairs.failed:
        raise click.exceptions.Exit(INCOMPLETE)


def _show(pairs: Duplicates) -> None:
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
    if pairs:
        say("`biofuse review` merges a pair, or marks it as different people.")
