from __future__ import annotations

from functools import partial
from pathlib import Path

import click

from biofuse import assess_samples, workers
from biofuse.cli import options
from biofuse.cli.output import INCOMPLETE, say, say_json
from biofuse.matchers.kinds import default_matchers
from biofuse.matchers.registry import Spec, registry
from biofuse.samples.folders import files_in


@click.command("quality")
@click.argument("files", nargs=-1, required=True, metavar="FILE|FOLDER...")
@click.option(
    "--matcher",
    "matchers",
    multiple=True,
    metavar="NAME",
    help="Ask this matcher. May be repeated.  [default: fingerprint, then face]",
)
@options.trait
@options.dpi
@options.as_list("file", "kind", "trait", "quality", "advice")
def command(
    files: tuple[str, ...],
    matchers: tuple[str, ...],
    trait: str | None,
    dpi: float | None,
    as_json: bool,
) -> None:
    """Say what each file shows, and how well it is likely to match, from 0 to 100.

    Below 35 a sample is poor, and should be taken again. The exit status is 1 if a file cannot be
    used at all. A file that holds several samples gives a line for each.
    """
    unusable = False
    suffixes = registry().suffixes(
        registry().find(spec.name) for spec in [*map(Spec.parse, matchers), *default_matchers()]
    )
    listed = [files_in(Path(text), suffixes) if Path(text).is_dir() else [text] for text in files]
    assess = partial(assess_samples, matchers=matchers, dpi=dpi, trait=trait)
    jobs = ((None, [workers.POOL.submit(assess, file)]) for own in listed for file in own)
    for result in (one for _, (own,) in workers.in_order(jobs) for one in own):
        unusable |= result.kind is None or result.quality == 0
        if as_json:
            say_json(result.as_dict())
            continue
        value = "" if result.quality is None else f", quality {result.quality}"
        advice = f" ({result.advice})" if result.advice else ""
        shown = (result.trait or result.kind) if result.kind else "unusable"
        say(f"{result.file}: {shown}{value}{advice}")
    if unusable:
        raise click.exceptions.Exit(INCOMPLETE)
