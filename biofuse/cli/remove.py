from __future__ import annotations

from pathlib import Path

import click

from biofuse import Gallery
from biofuse.cli import options
from biofuse.cli.output import INCOMPLETE, complain, say
from biofuse.samples.names import person_name
from biofuse.text import plural


@click.command("remove")
@options.gallery
@click.argument("people", nargs=-1, required=True, metavar="PERSON...")
def command(gallery: Path, people: tuple[str, ...]) -> None:
    """Erase people's names, templates and scores for good."""
    with Gallery(gallery) as opened:
        removed = opened.remove(*people)
        for name in opened.uncalibrated():
            complain(f"Warning: {name} cannot identify until `biofuse calibrate` has run")
    unknown = [person for person in people if person_name(person) not in removed]
    for person in unknown:
        complain(f"{person} is not in the gallery; `biofuse info --people` lists who is")
    say(f"Removed {plural(len(removed), 'person', 'people')}.")
    if unknown:
        raise click.exceptions.Exit(INCOMPLETE)
