from __future__ import annotations

from pathlib import Path

import click

from biofuse.cli import options
from biofuse.cli.keys import open_gallery
from biofuse.cli.output import INCOMPLETE, complain, say_either
from biofuse.samples.names import person_name
from biofuse.text import plural


@click.command("remove")
@options.gallery
@click.argument("people", nargs=-1, required=True, metavar="PERSON...")
@click.option("--trait", metavar="TRAIT", help="Erase only one person's samples of this trait.")
@click.option("--sample", type=int, metavar="ID", help="Erase only this sample; `show` has its id.")
@options.as_json
def command(
    gallery: Path, people: tuple[str, ...], trait: str | None, sample: int | None, as_json: bool
) -> None:
    """Erase people's names, fields, templates and scores for good."""
    if trait is not None or sample is not None:
        if len(people) > 1:
            raise click.UsageError("--trait and --sample take one PERSON.")
        with open_gallery(gallery) as opened:
            erased = opened.records.remove(people[0], trait=trait, sample=sample)
        words = f"Removed {plural(len(erased), 'sample')} of {people[0]}."
        say_either(as_json, {"person": people[0], "removed_samples": len(erased)}, words)
        return
    with open_gallery(gallery) as opened:
        removed = opened.remove(*people)
        for name in opened.uncalibrated():
            complain(f"Warning: {name} cannot identify until `biofuse calibrate` has run")
    unknown = [person for person in people if person_name(person) not in removed]
    for person in unknown:
        complain(f"{person} is not in the gallery; `biofuse info --people` lists who is")
    words = f"Removed {plural(len(removed), 'person', 'people')}."
    say_either(as_json, {"removed": removed, "unknown": unknown}, words)
    if unknown:
        raise click.exceptions.Exit(INCOMPLETE)
