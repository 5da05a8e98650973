from __future__ import annotations

from pathlib import Path

import click

from biofuse.cli import options
from biofuse.cli.enroll import conclude
from biofuse.cli.keys import open_gallery


@click.command("calibrate")
@options.gallery
@options.folder
@options.pattern
@options.dpi
@options.list_passed_over
@options.as_json
def command(
    gallery: Path,
    folder: Path,
    pattern: str | None,
    dpi: float | None,
    list_passed_over: bool,
    as_json: bool,
) -> None:
    """Refine a gallery's calibration from further labelled samples.

    FOLDER is read like an enrollment folder. It holds new samples of enrolled people, or two or
    more samples of other people. Their templates are kept in the gallery, but never searched.
    """
    with open_gallery(gallery) as opened:
        report = opened.calibrate(folder, pattern=pattern, dpi=dpi)
    conclude(report, "Calibrated with", list_passed_over, as_json)
