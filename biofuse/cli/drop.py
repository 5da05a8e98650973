from __future__ import annotations

from pathlib import Path

import click

from biofuse.cli import options
from biofuse.cli.keys import open_gallery
from biofuse.cli.output import report_emptied, say_either


@click.command("drop")
@options.gallery
@click.argument("name")
@click.option("--with-samples", is_flag=True, help="Also erase samples that no other matcher has.")
@options.as_json
def command(gallery: Path, name: str, with_samples: bool, as_json: bool) -> None:
    """Take a matcher out of a gallery, and erase its templates.

    NAME is a modality as `biofuse info` lists it, or a matcher's name for every trait.
    """
    with open_gallery(gallery) as opened:
        dropped = opened.drop(name, with_samples=with_samples)
        report_emptied(opened)
    say_either(as_json, {"dropped": dropped}, f"Dropped {', '.join(dropped)}.")
