"""The gallery that a command works on: a file, or with --server the one that a service holds."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from biofuse import InputError
from biofuse.cli.output import complain

if TYPE_CHECKING:
    from biofuse.server.client import ServedGallery

_GALLERY_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def split_arguments(
    arguments: tuple[str, ...], server: str | None, *names: str
) -> tuple[Path, tuple[str, ...]]:
    """The gallery, and the arguments with these names. Only a name that ends in ... may repeat.

    With --server the gallery is left out. One that is given all the same is not used.
    """
    named = server is None or (
        len(arguments) > len(names) and arguments[0].lower().endswith(_GALLERY_SUFFIXES)
    )
    wanted = ("GALLERY",) * named + names
    if len(arguments) < len(wanted):
        raise click.UsageError(f"Missing argument '{wanted[len(arguments)]}'.")
    if len(arguments) > len(wanted) and not names[-1].endswith("..."):
        raise click.UsageError(f"Got unexpected extra argument ({arguments[len(wanted)]})")
    if named and server is not None:
        complain(f"Note: {arguments[0]} is not opened; the service answers from its own gallery")
    return Path(arguments[0] if named else ""), arguments[named:]


@contextmanager
def served(url: str, **local_options: object) -> Iterator[ServedGallery]:
    """`local_options` are those that need the gallery's file, with the values that were given."""
    # They import `requests`, which other commands need not pay for.
    from biofuse.server.client import ServedGallery
    from biofuse.server.connection import Connection

    for name, value in local_options.items():
        if value:
            raise InputError(f"--{name.replace('_', '-')} cannot be used with --server")
    with closing(Connection(url, os.environ.get("BIOFUSE_TOKEN"))) as connection:
        if connection.unencrypted:
            complain(f"Warning: samples travel to {connection.url} unencrypted; prefer https")
        yield ServedGallery(connection)
