"""The commands for several sites: settings, changes and sync."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from biofuse.cli import options
from biofuse.cli.keys import KEY_FILE, given_key, open_gallery, read_key
from biofuse.cli.output import INCOMPLETE, complain, report_emptied, say, say_either
from biofuse.errors import InputError
from biofuse.records.sync.deliveries import Sync
from biofuse.text import plural

_changes_key = click.option(
    "--changes-key-file",
    "key",
    type=KEY_FILE,
    callback=lambda _, __, path: read_key(path) if path else os.environ.get("BIOFUSE_CHANGES_KEY"),
    metavar="FILE",
    help="The other file's key.  [default: BIOFUSE_CHANGES_KEY, or else the gallery's]",
)


@click.command("settings")
@options.gallery
@click.option("--site", metavar="NAME", help="What other sites call this one.")
@click.option(
    "--keep-images/--no-keep-images", default=None, help="Store the originals from now on, or not."
)
@click.option("--create", is_flag=True, help="Start an empty gallery if there is none.")
@options.as_json
def settings(
    gallery: Path, site: str | None, keep_images: bool | None, create: bool, as_json: bool
) -> None:
    """Show or change a gallery's settings."""
    with open_gallery(gallery, create=create) as opened:
        if site is not None or keep_images is not None:
            opened.configure(site=site, keep_images=keep_images)
        info = opened.info()
    words = (
        f"Site {info.site or 'not yet known'}. Images are {'' if info.keep_images else 'not '}kept."
    )
    say_either(as_json, {"site": info.site, "keep_images": info.keep_images}, words)


@click.command("changes")
@options.gallery
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--since", metavar="MARK", help="As the last delivery printed it.  [default: all]")
@_changes_key
@click.option("--plain", is_flag=True, help="Do not encrypt the file.")
@options.as_json
def changes(
    gallery: Path, file: Path, since: str | None, key: str | None, plain: bool, as_json: bool
) -> None:
    """Write what is new into an encrypted file, for `biofuse sync` at another site."""
    with open_gallery(gallery) as opened:
        report = opened.changes(file, since=since, key=key, plain=plain)
    people, form = plural(report.people, "person", "people"), "not " * plain
    say_either(
        as_json,
        report.as_dict(),
        f"Wrote {people} and any erasures to {file}: {file.stat().st_size / 1e6:.1f} MB, "
        f"{form}encrypted.",
        f"Next time, add --since {report.mark}",
    )


@click.command("sync")
@options.gallery
@click.argument("other", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@_changes_key
@options.as_json
def sync(gallery: Path, other: Path, dry_run: bool, key: str | None, as_json: bool) -> None:
    """Bring in the changes of OTHER, which is a gallery or a file from `biofuse changes`.

    It first names everyone who loses their record or a sample. OTHER is only read. New people are
    searched for, and duplicates are queued for review. The exit status is 1 if something has not
    arrived.
    """
    is_new = not gallery.exists()
    # A mistyped name must not turn an encrypted delivery into a plain file.
    if is_new and (dry_run or (key and not given_key())):
        raise InputError(f"no gallery at {gallery}; start one with `biofuse settings --create`")
    with open_gallery(gallery, create=is_new) as opened:
        name_losses = partial(_name_losses, complain if as_json else say)
        report = opened.sync(other, key=key, dry_run=dry_run, confirm=name_losses)
        report_emptied(opened)
    if dry_run:
        name_losses(report)
    if is_new:
        complain(f"There was no gallery at {gallery}, so one was made.")
    for line in (*report.gaps, *report.warnings):
        complain(f"Warning: {line}")
    say_either(as_json, report.as_dict(), *_in_words(report, other, dry_run))
    if report.gaps:
        raise click.exceptions.Exit(INCOMPLETE)


def _name_losses(say: Callable[[str], None], plan: Sync) -> None:
    for names, fate in (
        (plan.erased_people, "to be erased, as another site has done"),
        (plan.losing_samples, "to lose samples that another site has removed"),
    ):
        if names:
            say(f"{plural(len(names), 'person', 'people')} {fate}: {', '.join(names)}")


def _in_words(report: Sync, other: Path, dry_run: bool) -> list[str]:
    queued = {
        "possible duplicate": report.duplicates,
        "lost value": report.lost_values,
        "undone merge": report.unmerged,
    }
    listed = ", ".join(plural(count, noun) for noun, count in queued.items() if count)
    return [
        f"{'A sync from' if dry_run else 'From'} {report.site or other}"
        f"{' would leave' if dry_run else ''}: {plural(report.added, 'person', 'people')} added, "
        f"{report.changed:,} changed, {report.merged:,} merged and {report.erased:,} erased.",
        f"Samples: {report.samples:,} added and {report.removed_samples:,} removed. "
        f"Pairs settled: {report.settled:,}.",
        *[f"For `biofuse review`: {listed}."] * bool(listed),
        *["Nothing was changed, and nobody was searched for."] * dry_run,
    ]


COMMANDS = (settings, changes, sync)
