"""The key of an encrypted gallery. It is never an argument, which other users could see."""

from __future__ import annotations

from pathlib import Path

import click

from biofuse import Gallery, InputError
from biofuse.cli.output import complain
from biofuse.storage import connection

_KEY = "biofuse.key"
_LONGEST_FILE = 4096
KEY_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def read_key(path: Path) -> str:
    """Its one line, without the spaces or the line break around it."""
    with path.open("rb") as file:
        data = file.read(_LONGEST_FILE + 1)
    key = data.decode("utf-8-sig", errors="surrogateescape").strip()
    if not (key and key.isprintable()) or len(data) > _LONGEST_FILE:
        raise InputError(f"{path} must hold the key as one line of UTF-8 text")
    return key


def _keep(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path:
        context.meta[_KEY] = path


key_file = click.option(
    "--key-file",
    type=KEY_FILE,
    expose_value=False,
    callback=_keep,
    metavar="FILE",
    help="The key of an encrypted gallery.  [default: BIOFUSE_KEY]",
)


def given_key() -> str | None:
    path = click.get_current_context().meta.get(_KEY)
    return read_key(path) if path else connection.given_key(None)


def open_gallery(
    path: Path,
    *,
    create: bool = False,
    scheduler: str | None = None,
) -> Gallery:
    gallery = Gallery(path, create=create, scheduler=scheduler, key=(key := given_key()))
    if key and path.exists() and not gallery.encrypted:
        complain(
            f"Warning: a key was given, but {path} is not encrypted; `biofuse encrypt` does that"
        )
    return gallery
