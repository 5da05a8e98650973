from __future__ import annotations

from pathlib import Path

import click

from biofuse.cli import options
from biofuse.cli.enroll import conclude
from biofuse.cli.keys import open_gallery


@click.command("reextract")
@options.gallery
@click.option(
    "--from",
    "moved_to",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Look here, by content, for files that have moved.",
)
@click.option("--drop-missing", is_flag=True, help="Give up the samples that cannot be redone.")
@click.option(
    "--matcher",
    "matchers",
    multiple=True,
    metavar="NAME",
    help="Add this matcher or refiner, as [TRAIT=]NAME[:KEY=VALUE,...]. May be repeated.",
)
@options.as_json
def command(
    gallery: Path,
    moved_to: Path | None,
    drop_missing: bool,
    matchers: tuple[str, ...],
    as_json: bool,
) -> None:
    """Make templates again from their source files, after a matcher or model has changed."""
    with open_gallery(gallery) as opened:
        report = opened.reextract(moved_to=moved_to, drop_missing=drop_missing, matchers=matchers)
    conclude(report, "Re-extracted", False, as_json)
