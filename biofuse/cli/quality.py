from __future__ import annotations

import click

from biofuse import assess_quality
from biofuse.cli import options
from biofuse.cli.output import INCOMPLETE, say, say_json


@click.command("quality")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--matcher",
    "matchers",
    multiple=True,
    metavar="NAME",
    help="Ask this matcher. May be repeated.  [default: sourceafis, then face]",
)
@options.dpi
@options.as_json
def command(
    files: tuple[str, ...], matchers: tuple[str, ...], dpi: float | None, as_json: bool
) -> None:
    """Say what each file shows, and how well it is likely to match, from 0 to 100.

    Below 35 a sample is poor, and should be taken again. The exit status is 1 if a file cannot be
    used at all.
    """
    unusable = False
    for file in files:
        result = assess_quality(file, matchers=matchers, dpi=dpi)
        unusable |= result.kind is None or result.quality == 0
        if as_json:
            say_json(result.as_dict())
            continue
        value = "" if result.quality is None else f", quality {result.quality}"
        advice = f" ({result.advice})" if result.advice else ""
        say(f"{file}: {result.kind or 'unusable'}{value}{advice}")
    if unusable:
        raise click.exceptions.Exit(INCOMPLETE)
