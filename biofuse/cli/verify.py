from __future__ import annotations

import click

from biofuse import Options
from biofuse.cli import options
from biofuse.cli.answers import show_all
from biofuse.cli.keys import open_gallery
from biofuse.cli.target import served, split_arguments
from biofuse.cli.tuning import expect_attempts


@click.command("verify")
@options.arguments("PERSON INPUT...")
@options.pattern
@options.trait
@options.all_faces
@options.dpi
@options.fpir
@options.threshold
@options.require
@options.list_passed_over
@options.as_json
@options.as_csv
@options.server
def command(
    arguments: tuple[str, ...],
    pattern: str | None,
    trait: str | None,
    all_faces: bool,
    dpi: float | None,
    fpir: float | None,
    threshold: float | None,
    require: tuple[str, ...],
    list_passed_over: bool,
    as_json: bool,
    as_csv: bool,
    server: str | None,
) -> None:
    """Say whether each claimant is PERSON.

    INPUT is as for identify. Only PERSON can match, so --fpir is the 1:1 false-match rate.
    A sample that does not support them is searched for, and is a conflict if it is someone else's.
    """
    gallery, (person, *inputs) = split_arguments(arguments, server, "PERSON", "INPUT...")
    chosen = Options(fpir=fpir, threshold=threshold, require=require)
    with open_gallery(gallery) if server is None else served(server) as opened:
        answers = opened.identify_all(
            inputs,
            chosen,
            pattern=pattern,
            dpi=dpi,
            trait=trait,
            all_faces=all_faces,
            claimed=person,
        )
        expect_attempts(answers.attempts)
        show_all(answers, as_json=as_json, as_csv=as_csv, list_passed_over=list_passed_over)
