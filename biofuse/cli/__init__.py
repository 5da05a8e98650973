"""The command line: each command parses, calls the API and prints."""

from __future__ import annotations

import errno
import gc
import os
import sys
import warnings
from typing import Any

import click

from biofuse.cli import (
    audit,
    calibrate,
    compare,
    copies,
    demo,
    drop,
    duplicates,
    enroll,
    evaluate,
    find,
    identify,
    info,
    plugins,
    quality,
    records,
    reextract,
    remove,
    review,
    serve,
    sites,
    stats,
    tokens,
    verify,
)
from biofuse.cli.output import COULD_NOT_RUN, INTERRUPTED, complain
from biofuse.cli.tuning import OWN_PROCESS, tune_process
from biofuse.cli.verbosity import add_verbose_option
from biofuse.errors import BiofuseError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BiofuseError as error:
            complain(f"Error: {error}")
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            complain(f"Error: {error.filename or 'system'}: {error.strerror or error}")
        except KeyboardInterrupt:
            complain("Interrupted. Finished work is kept; run the command again to go on.")
            raise click.exceptions.Exit(INTERRUPTED) from None
        raise click.exceptions.Exit(COULD_NOT_RUN)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="biofuse-id")
def main() -> None:
    """Identify people from fingerprints and faces, with as few matcher scores as possible.

    Exit status: 0 done; 1 ran, but something did not match or was skipped; 2 could not run.
    """


for _command in (
    *(module.command for module in (demo, enroll, calibrate, identify, verify)),
    *(module.command for module in (find, quality, compare)),
    *records.COMMANDS,
    *(module.command for module in (remove, duplicates, review, audit, tokens, serve)),
    *copies.COMMANDS,
    *sites.COMMANDS,
    *(module.command for module in (drop, info, reextract, plugins, stats, evaluate)),
):
    main.add_command(_command)
add_verbose_option(main)


def run() -> None:
    """The program. Whatever C or Java prints to standard output goes to standard error."""
    warnings.filterwarnings("ignore", module="PIL")
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace")
    os.dup2(2, 1)
    tune_process()
    try:
        main(prog_name="biofuse", obj=OWN_PROCESS)
    finally:
        gc.freeze()  # Collecting at exit would take longer than a search.
