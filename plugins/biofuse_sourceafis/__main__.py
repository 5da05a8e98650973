"""Fill a folder with SourceAFIS's jars, to carry to a machine with no network."""

from pathlib import Path

import click

from biofuse import MatcherError
from biofuse_fingerprint.java import jars


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    try:
        jars.fetch(folder)
    except MatcherError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Copy {folder} to the other machine, and set {jars.FOLDER_VARIABLE} to it there.")


if __name__ == "__main__":
    main()
