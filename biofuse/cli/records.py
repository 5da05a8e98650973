"""The commands that show and correct people's records."""

from __future__ import annotations

from pathlib import Path

import click

from biofuse import InputError
from biofuse.cli import options
from biofuse.cli.keys import open_gallery
from biofuse.cli.output import say, say_json, say_table
from biofuse.records.people import Record
from biofuse.samples.names import distinct_fields
from biofuse.text import plural


@click.command("people")
@options.gallery
@click.argument("words", nargs=-1)
@options.page(None)
@options.as_list("id", "name")
def people(
    gallery: Path, words: tuple[str, ...], offset: int, limit: int | None, as_json: bool
) -> None:
    """List people by name, or those with WORDS in their name or fields, in any case or accents."""
    with open_gallery(gallery) as opened:
        page = opened.records.page(" ".join(words), offset=offset, limit=limit)
    if as_json:
        for record in page:
            say_json(record.as_dict())
        return
    say_table(
        [
            [
                f"#{one.id}",
                one.name,
                plural(len(one.samples), "sample")
                + ", only to calibrate" * ({s.enrolled or s.held for s in one.samples} == {False}),
                "; ".join(f"{name}: {value}" for name, value in one.fields.items()),
            ]
            for one in page
        ]
    )
    shown = f"{len(page.items):,} of " * (len(page.items) < page.total)
    say(f"{shown}{plural(page.total, 'person', 'people')}.")


@click.command("show")
@options.gallery
@click.argument("person")
@options.as_json
def show(gallery: Path, person: str, as_json: bool) -> None:
    """Show a person's record.

    Here and in the commands that correct one, PERSON is a name, a uid, or an id such as '#12'.
    """
    with open_gallery(gallery) as opened:
        _show(opened.records.show(person), as_json)


@click.command("rename")
@options.gallery
@click.argument("old")
@click.argument("new")
@options.as_json
def rename(gallery: Path, old: str, new: str, as_json: bool) -> None:
    """Change a person's name. Their id stays."""
    with open_gallery(gallery) as opened:
        _show(opened.records.rename(old, new), as_json)


@click.command("set")
@options.gallery
@click.argument("person")
@click.argument("pairs", nargs=-1, metavar="[FIELD=VALUE]...")
@click.option("--clear", is_flag=True, help="First remove all of their fields.")
@options.as_json
def set_fields(
    gallery: Path, person: str, pairs: tuple[str, ...], clear: bool, as_json: bool
) -> None:
    """Change a person's fields. An empty VALUE removes one."""
    if not (pairs or clear) or not all("=" in pair for pair in pairs):
        raise InputError("write each field as FIELD=VALUE, and quote one that has spaces")
    changes = distinct_fields(pair.partition("=")[::2] for pair in pairs)
    with open_gallery(gallery) as opened:
        _show(opened.records.update(person, changes=changes, clear=clear), as_json)


@click.command("merge")
@options.gallery
@click.argument("keep")
@click.argument("other")
@options.as_json
def merge(gallery: Path, keep: str, other: str, as_json: bool) -> None:
    """Join two records of one person. It cannot be undone.

    KEEP gains the samples and fields of OTHER, whose name is erased.
    """
    with open_gallery(gallery) as opened:
        _show(opened.records.merge(keep, other), as_json)


def _show(record: Record, as_json: bool) -> None:
    if as_json:
        say_json(record.as_dict())
        return
    say(f"{record.name} (#{record.id})")
    shown = ("uid", "site", "created", "changed")
    times = [[name, getattr(record, name) or "not recorded"] for name in shown]
    times += [["in review", ", ".join(record.suspected)]] * bool(record.suspected)
    say_table([*times, *map(list, record.fields.items())], "  ")
    rows = [
        [
            str(one.id),
            one.trait + ("" if one.enrolled else " (held)" if one.held else " (calibration)"),
            "-" if one.quality is None else str(one.quality),
            (one.created or "-")[:10],
            one.file or "-",
        ]
        for one in record.samples
    ]
    say_table([["sample", "trait", "quality", "stored", "file"], *rows], "  ")


COMMANDS = (people, show, rename, set_fields, merge)
