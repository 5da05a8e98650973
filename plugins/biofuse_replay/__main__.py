"""Write a score file's ids as samples: FOLDER/templates to enroll, and FOLDER/probes."""

from pathlib import Path
from urllib.parse import quote

import click

from biofuse import BiofuseError, read_scores
from biofuse_replay.recording import PROBE, TEMPLATE, Recording


def _file_name(id_: str) -> str:
    """Safe on any system, and never `..` or hidden."""
    name = quote(id_, safe=" #")
    return "%2E" + name[1:] if name.startswith(".") else name


@click.command(help=__doc__)
@click.argument("scores", type=click.Path(path_type=Path))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--trait", default="sample", show_default=True, help="The trait that was scored.")
@click.option("--all-probes", is_flag=True, help="Also write those that stand in for the index.")
def main(scores: Path, folder: Path, trait: str, all_probes: bool) -> None:
    try:
        table = read_scores(scores)
    except BiofuseError as error:
        raise click.ClickException(str(error)) from None
    reserved = set() if all_probes else set(Recording(table).stand_ins.values())
    for role, side in ((TEMPLATE, table.templates), (PROBE, table.probes)):
        for id_, person in zip(side.ids, side.people, strict=True):
            if role == TEMPLATE or id_ not in reserved:
                own = folder / f"{role}s" / _file_name(person) / _file_name(trait)
                own.mkdir(parents=True, exist_ok=True)
                (own / f"{role}-{_file_name(id_)}.id").write_text(f"{role} {id_}\n", "utf-8")
    click.echo(f"Wrote {folder / 'templates'} and {folder / 'probes'}.")


if __name__ == "__main__":
    main()
