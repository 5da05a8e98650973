from __future__ import annotations

import inspect
import shlex
from pathlib import Path

import click

from biofuse import check_matcher
from biofuse.cli import options
from biofuse.cli.output import INCOMPLETE, say, say_json, say_table
from biofuse.matchers.registry import registry
from biofuse.matchers.scaffold import write_plugin


@click.group("plugins", invoke_without_command=True, subcommand_metavar="[COMMAND] [ARGS]...")
@click.pass_context
def command(context: click.Context) -> None:
    """List, check and write matcher plugins."""
    if context.invoked_subcommand is None:
        context.invoke(list_plugins)


@command.command("list")
@options.as_json
def list_plugins(as_json: bool) -> None:
    """Show each matcher, and why any plugin cannot load. No matcher is started."""
    rows = [
        {
            "name": name,
            "kind": m.kind,
            "about": inspect.cleandoc(m.__doc__ or "").partition("\n")[0],
        }
        for name, m in sorted(registry().matchers.items())
    ]
    broken = [{"name": name, "error": why} for name, why in sorted(registry().broken.items())]
    if as_json:
        for row in rows + broken:
            say_json(row)
        return
    table = [["name", "kind", "about"], *(list(row.values()) for row in rows)]
    say_table(table + [[row["name"], "-", f"CANNOT LOAD: {row['error']}"] for row in broken])


@command.command("check")
@click.argument("name")
@options.folder
@options.pattern
@options.dpi
def check(name: str, folder: Path, pattern: str | None, dpi: float | None) -> None:
    """Test that a matcher keeps the contract.

    FOLDER is read like an enrollment folder, and should have two samples of a few people.
    """
    report = check_matcher(name, folder, pattern=pattern, dpi=dpi)
    say_table([[c.outcome.replace("failed", "FAILED"), c.name, c.detail] for c in report.checks])
    if report.failures:
        raise click.exceptions.Exit(INCOMPLETE)


@command.command("new")
@click.argument("name", type=click.Path(path_type=Path))
def new(name: Path) -> None:
    """Write a working plugin package, with a test, into a new folder NAME."""
    write_plugin(name)
    say(f"Wrote {name}. To install and test it:")
    say(f"  cd {shlex.quote(str(name))} && pip install -e '.[test]' && pytest")
