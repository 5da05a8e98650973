"""The commands that write a whole gallery anew: backup, restore, export, encrypt and decrypt."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import click

import biofuse
from biofuse import Gallery, InputError
from biofuse.cli import options
from biofuse.cli.keys import KEY_FILE, given_key, open_gallery, read_key
from biofuse.cli.output import (
    INCOMPLETE,
    complain,
    report_emptied,
    say,
    say_either,
    say_json,
    say_table,
)
from biofuse.records.export import FORMATS
from biofuse.records.restoring import Restoration
from biofuse.text import plural


@click.command("backup")
@options.gallery
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@options.as_json
def backup(gallery: Path, file: Path, force: bool, as_json: bool) -> None:
    """Copy a gallery, also while it is in use, and check every record.

    The copy has the same key. If a record is damaged, it is named and no copy is made.
    """
    with open_gallery(gallery) as opened:
        opened.backup(file, overwrite=force)
        say_either(as_json, {"backup": str(file)}, f"Checked every record, and wrote {file}.")
        if problem := opened.audit.verify().problem:
            complain(f"Warning: the audit trail is broken: {problem}")
            raise click.exceptions.Exit(INCOMPLETE)


@click.command("restore")
@options.gallery
@click.argument("backup", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option(
    "--backup-key-file",
    type=KEY_FILE,
    metavar="FILE",
    help="The backup's key, if it is an earlier one.",
)
@options.as_json
def restore(
    gallery: Path, backup: Path, yes: bool, backup_key_file: Path | None, as_json: bool
) -> None:
    """Put a backup in a gallery's place, also while a service runs, or if the gallery is lost.

    Today's tokens, erasures, encryption and audit trail are kept. It first says what will be lost.
    """

    def confirm(plan: Restoration) -> None:
        _show_losses(plan, complain if as_json else say)
        try:
            agreed = yes or click.confirm(f"Restore {gallery}?", err=True)
        except click.Abort:
            agreed = False
        if not agreed:
            raise InputError("nothing was restored; answer yes, or give --yes")

    earlier = read_key(backup_key_file) if backup_key_file else None
    done = biofuse.restore(gallery, backup, key=given_key(), backup_key=earlier, confirm=confirm)
    words = f"Restored {gallery}, with {plural(done.people, 'person', 'people')}."
    say_either(as_json, asdict(done), words)


def _show_losses(plan: Restoration, say: Callable[[str], None]) -> None:
    for names, fate in (
        (plan.lost_people, "enrolled since will be lost"),
        (plan.erased_people, "erased since the backup will stay erased"),
        (plan.losing_samples, "will lose samples that were enrolled or removed since"),
        (plan.emptied, "will be left with no sample, and wait for review"),
    ):
        if names:
            say(f"{plural(len(names), 'person', 'people')} {fate}: {', '.join(names)}")
    if plan.lost_changes:
        counts = ", ".join(f"{action} ({count:,})" for action, count in plan.lost_changes.items())
        say(f"These changes since the backup will be lost: {counts}.")
    if plan.not_carried:
        parts = ", ".join(plan.not_carried)
        say(f"The gallery is damaged or gone, so its {parts} cannot be carried over.")
        for part, fate in (("tokens", "A token that was revoked"), ("erasures", "Someone erased")):
            if part in plan.not_carried:
                say(f"{fate} since the backup may be back.")
    elif not (plan.lost_people or plan.losing_samples or plan.lost_changes):
        say("No change will be lost.")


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
        report_emptied(opened, "and so no row in the export")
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
@options.as_json
def encrypt(gallery: Path, new_key_file: Path | None, as_json: bool) -> None:
    """Encrypt a gallery, or change its key. Without the key, nobody can open it again."""
    key = given_key()
    with Gallery(gallery, key=key) as opened:
        changing = opened.encrypted
        new_key = os.environ.get("BIOFUSE_NEW_KEY") if changing or not key else None
        new_key = read_key(new_key_file) if new_key_file else new_key
        if changing and not new_key:
            raise InputError(f"{gallery} is encrypted already; --new-key-file changes its key")
        if not (chosen := new_key or key):
            raise InputError("give the key in BIOFUSE_KEY, or with --key-file")
        opened.encrypt(chosen)
    say_either(
        as_json,
        {"encrypted": True, "changed_key": changing},
        f"Changed the key of {gallery}." if changing else f"Encrypted {gallery}.",
        "Earlier backups are as they were. A running service needs a restart with this key.",
    )


@click.command("decrypt")
@options.gallery
@options.as_json
def decrypt(gallery: Path, as_json: bool) -> None:
    """Store an encrypted gallery as a plain file again."""
    with Gallery(gallery, key=given_key()) as opened:
        opened.decrypt()
    say_either(as_json, {"encrypted": False}, f"Decrypted {gallery}.")


COMMANDS = (backup, restore, export, encrypt, decrypt)
