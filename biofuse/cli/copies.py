"""The commands that write a whole gallery anew: backup, export, encrypt and decrypt."""

from __future__ import annotations

import os
from pathlib import Path

import click

from biofuse import Gallery, InputError
from biofuse.cli import options
from biofuse.cli.keys import KEY_FILE, given_key, open_gallery, read_key
from biofuse.cli.output import INCOMPLETE, complain, say, say_json, say_table
from biofuse.records.export import FORMATS
from biofuse.text import plural


@click.command("backup")
@options.gallery
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(gallery: Path, file: Path, force: bool) -> None:
    """Copy a gallery, also while it is in use, and check every record.

    The copy has the same key. If a record is damaged, it is named and no copy is made.
    """
    with open_gallery(gallery) as opened:
        opened.backup(file, overwrite=force)
        say(f"Checked every record, and wrote {file}.")
        if problem := opened.audit.verify().problem:
            complain(f"Warning: the audit trail is broken: {problem}")
            raise click.exceptions.Exit(INCOMPLETE)


@click.command("export")
@options.gallery
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    default="iso",
    show_default=True,
    help="Fingerprints as ISO 19794-2, as ANSI 378, or whole with their ridge maps.",
)
@options.as_json
def export(gallery: Path, folder: Path, format: str, as_json: bool) -> None:
    """Write everyone's record and templates, unencrypted, into a new folder.

    `biofuse enroll NEW DIR/manifest.csv` reads them back. Templates that have no standard format,
    such as faces', are written as .bft files, which only biofuse reads.
    """
    with open_gallery(gallery) as opened:
        report = opened.export(folder, format=format)
    if as_json:
        say_json(report.as_dict())
        return
    people = plural(report.people, "person", "people")
    say(f"Exported {plural(report.samples, 'sample')} of {people}; see {folder / 'manifest.csv'}.")
    say_table([[suffix, f"{count:,}"] for suffix, count in report.files.items()], "  ")


@click.command("encrypt")
@options.gallery
@click.option(
    "--new-key-file",
    type=KEY_FILE,
    metavar="FILE",
    help="Change an encrypted gallery's key to this one.  [default: BIOFUSE_NEW_KEY]",
)
def encrypt(gallery: Path, new_key_file: Path | None) -> None:
    """Encrypt a gallery, or change its key. Without the key, nobody can open it again."""
    key = given_key()
    new_key = read_key(new_key_file) if new_key_file else os.environ.get("BIOFUSE_NEW_KEY")
    with Gallery(gallery, key=key) as opened:
        if (changing := opened.encrypted) and not new_key:
            raise InputError(f"{gallery} is encrypted already; --new-key-file changes its key")
        if not (chosen := new_key or key):
            raise InputError("give the key in BIOFUSE_KEY, or with --key-file")
        opened.encrypt(chosen)
    say(f"Changed the key of {gallery}." if changing else f"Encrypted {gallery}.")
    say(
        "Earlier backups are as they were. A service that is running needs a restart with this key."
    )


@click.command("decrypt")
@options.gallery
def decrypt(gallery: Path) -> None:
    """Store an encrypted gallery as a plain file again."""
    with Gallery(gallery, key=given_key()) as opened:
        opened.decrypt()
    say(f"Decrypted {gallery}.")


COMMANDS = (backup, export, encrypt, decrypt)
