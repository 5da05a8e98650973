from __future__ import annotations

from pathlib import Path

import click

from biofuse import Options
from biofuse.cli import options
from biofuse.cli.answers import show_all
from biofuse.cli.output import complain
from biofuse.finding import passing_gallery


@click.command("find")
@options.folder
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@options.pattern
@options.matchers
@options.trait
@options.all_faces
@options.dpi
@options.fpir
@options.top
@options.list_passed_over
@options.as_json
@options.as_csv
def command(
    folder: Path,
    inputs: tuple[str, ...],
    pattern: str | None,
    matchers: tuple[str, ...],
    trait: str | None,
    all_faces: bool,
    dpi: float | None,
    fpir: float | None,
    top: int,
    list_passed_over: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Say who in a folder each claimant is, with no gallery. Nothing is kept.

    FOLDER and --pattern are as for enroll, and INPUT is as for identify.
    """
    chosen = Options(fpir=fpir, top=top)
    with passing_gallery(folder, pattern, matchers, dpi) as (gallery, left_out):
        for warning in left_out:
            complain(f"Warning: {warning}")
        answers = gallery.identify_all(inputs, chosen, dpi=dpi, trait=trait, all_faces=all_faces)
        show_all(answers, as_json=as_json, as_csv=as_csv, list_passed_over=list_passed_over)
